"""The `stack` command."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from readability_lightning.core.errors import require
from readability_lightning.data.tables import PathLike
from readability_lightning.kinds import scorer_of
from readability_lightning.kinds.stack.training import train
from readability_lightning.runs.folder import Run
from readability_lightning.runs.lineage import open_parent
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.scoring.inputs import check_given


def stack(
    run: Sequence[PathLike] | PathLike,
    *,
    out: PathLike,
    counts: bool = False,
    data: dict[str, Any] | None = None,
    device: str | None = None,
) -> Run:
    """Train XGBoost on the out-of-fold predictions of one or more runs, with their folds.

    Args:
        run: One or more finished runs on the same split. Together they need two or more folds.
        out: The folder to write or continue.
        counts: Also give the trees each text's counts, such as its length and its word frequencies.
        data: Where the runs' data is now, if it has moved: --data.path, --data.essays.
        device: A torch device such as cpu or cuda:1. By default, a GPU if there is one.
    """
    paths = [run] if isinstance(run, str | os.PathLike) else run
    require(paths, "Name the runs to stack.")
    parents, given = [scorer_of(open_parent(path, Run(out)), device) for path in paths], data or {}
    parents.sort(key=lambda parent: -parent.run.folds["fold"].max())
    first = parents[0]
    check_given(first.task, given)
    settings = replace(first.data_settings, **given).with_absolute_paths()
    return train(parents, settings, TrainingData.of_parent(first.task, first.run, settings), Run(out), counts)
