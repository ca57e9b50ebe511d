"""Reading the list of what `auto` may train, and giving each candidate its recipe."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from readability_lightning.config.files import CANDIDATES, read_config
from readability_lightning.config.request import Options, Request
from readability_lightning.core.candidate import Candidate, Rules
from readability_lightning.core.errors import UserError, first_line, require
from readability_lightning.core.recipe import Recipe
from readability_lightning.core.settings import DataSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Entry(Rules):
    config: str | None = None
    """The recipe. Without one, every setting has its default."""
    settings: dict[str, object] = field(default_factory=dict)
    """Overrides of it, by dotted name."""


def read_candidates(
    file: str, request: Request, base: Recipe, options: type[Options], lenient: bool = False
) -> list[Candidate]:
    """From `file`, or else our list for the task. The request's settings win over each candidate's, as do its folds.

    `lenient` skips those of `file` that do not go with the request, as is always done in our lists.
    """
    own = CANDIDATES / f"{base.task.name}.yaml"
    path = Path(file).expanduser() if file else own if own.exists() else CANDIDATES / "any-task.yaml"
    content = read_config(path).get("candidates")
    try:
        entries = msgspec.convert(content, list[Entry])
    except msgspec.ValidationError as error:
        raise UserError(f"{path} needs a list of `candidates`: {error}") from None
    require(entries, f"{path} lists no candidate.")
    assert isinstance(content, list)
    if unknown := {key for entry in content for key in entry} - Entry.__dataclass_fields__.keys():
        raise UserError(f"{path}: a candidate has no {min(unknown)!r}.")
    split: Mapping[str, object] = {key: getattr(base.data, key) for key in DataSettings.SPLIT}
    candidates, clashes = [], set()
    for number, entry in enumerate(entries, 1):
        configs: list[str | Mapping[str, object]] = [{"task": base.task.name}, *filter(None, [entry.config])]
        try:
            recipe, _ = replace(request, configs=configs).with_defaults(entry.settings).parse(options)
        except UserError as error:
            if file and not lenient:
                raise UserError(f"{path}, candidate {number}: {error}") from None
            clashes.add(f"Skipped {entry.config}, which does not go with your settings: {first_line(error)}")
            continue
        recipe = replace(recipe, data=replace(recipe.data, **split))  # type: ignore[arg-type]
        candidates.append(Candidate(entry, recipe.starting_from(None)))
    if base.model.start_from:  # one member is warm, so that the folds can tell whether it helps
        candidates.append(Candidate(Rules(method="features", suffix="warm"), base))
    for clash in sorted(clashes):
        log.warning("%s", clash)
    return candidates
