"""The `stack` command."""

from dataclasses import replace
from typing import Any

from readability_lightning.data.tables import PathLike
from readability_lightning.kinds import scorer_of
from readability_lightning.kinds.stack.training import train
from readability_lightning.runs.folder import Run
from readability_lightning.runs.lineage import open_parent
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.scoring.inputs import check_given


def stack(run: PathLike, *, out: PathLike, data: dict[str, Any] | None = None, device: str | None = None) -> Run:
    """Train XGBoost on a run's out-of-fold predictions, with that run's folds.

    Args:
        run: A finished run with two or more folds.
        out: The folder to write or continue.
        data: Where the run's data is now, if it has moved: --data.path, --data.essays.
        device: A torch device such as cpu or cuda:1. By default, a GPU if there is one.
    """
    parent, given = scorer_of(open_parent(run, Run(out)), device), data or {}
    check_given(parent.task, given)
    settings = replace(parent.data_settings, **given).with_absolute_paths()
    return train(parent, settings, TrainingData.of_parent(parent.task, parent.run, settings), Run(out))
