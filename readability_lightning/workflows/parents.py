"""What the stages that build on finished runs share."""

from collections.abc import Sequence
from typing import Any

from readability_lightning.core.errors import UserError, require
from readability_lightning.core.settings import DataSettings
from readability_lightning.data.folds import Fold
from readability_lightning.data.labelled import Labelled, read_labelled
from readability_lightning.runs import lineage
from readability_lightning.runs.claim import claim, free_settings
from readability_lightning.runs.folder import Run
from readability_lightning.tasks import get_task

MOVED = "If its data has moved, name the new place with --data.path."


def reread(parent: Run, settings: DataSettings) -> Labelled:
    """The very rows that the parent was trained on."""
    target = parent.target if "target" in parent.manifest else None
    try:
        data = read_labelled(get_task(parent.manifest["task"]), settings, target)
    except UserError as error:
        raise UserError(f"{error}\nThis is the table that {parent.path} was trained on. {MOVED}") from None
    require(
        data.corpus.fingerprint() == parent.manifest["data_hash"],
        f"{data.corpus.source} is not the data that {parent.path} was trained on: it has changed, or is read with "
        f"other columns.\n{MOVED}",
    )
    return data


def claim_on(
    run: Run, kind: str, parents: Sequence[Run], models: list[Fold], data: dict[str, Any], **stage: Any
) -> None:
    """Start or continue a run that has the first parent's rows and folds, and trains no network."""
    first = parents[0].manifest
    plan = {key: first[key] for key in ("task", "data_hash", "folds_hash")}
    plan |= {"kind": kind, "models": models, "parents": lineage.describe(parents), "stage": stage}
    config, free = {"task": first["task"], "data": data}, free_settings(get_task(first["task"]))
    indexes = lineage.inherited_indexes(parents)
    claim(run, plan, config, free, indexes, folds=parents[0].folds, inherited=lineage.inherited(parents))
