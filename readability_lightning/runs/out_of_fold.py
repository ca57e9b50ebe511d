"""Setting one run's out-of-fold predictions beside another's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from readability_lightning.core.bootstrap import gain
from readability_lightning.core.errors import require, some
from readability_lightning.core.targets import Target
from readability_lightning.data.folds import ALWAYS_TRAIN
from readability_lightning.runs.folder import Run


def aligned(run: Run, rows: pd.DataFrame, columns: list[str]) -> np.ndarray:
    """Columns of a run's oof.csv for the rows of any run's folds.csv. NaN where it has no such id with that text."""
    own, oof = run.folds, run.oof
    hashes = own.set_index(own.columns[0])["text_hash"][oof.iloc[:, 0]]
    table = oof[columns].set_axis(pd.MultiIndex.from_arrays([oof.iloc[:, 0], hashes]))
    return table.reindex(pd.MultiIndex.from_arrays([rows.iloc[:, 0], rows["text_hash"]])).to_numpy(float)


def other_labels(run: Run, rows: pd.DataFrame, true: np.ndarray, target: Target) -> bool:
    """Whether the run has any of these rows with a label other than `true`."""
    return bool((np.abs(aligned(run, rows, target.true_columns) - true) > 1e-6).any())


def with_other_splits(runs: Sequence[Run], allow_fewer: bool = False) -> list[Run]:
    """The runs whose folds are not the first one's. With `allow_fewer`, a run may always train on its last folds."""

    def rows(run: Run, last_fold: float) -> set[tuple[object, ...]]:
        table = run.folds.iloc[:, :3]
        table = table.assign(fold=table["fold"].mask(table["fold"] > last_fold, ALWAYS_TRAIN))
        return set(table.itertuples(index=False, name=None))

    last_folds = [run.folds["fold"].max() if allow_fewer else np.inf for run in runs]
    return [run for run, last in zip(runs[1:], last_folds[1:], strict=True) if rows(run, last) != rows(runs[0], last)]


def side_by_side(runs: Sequence[Run]) -> tuple[Target, np.ndarray, np.ndarray]:
    """For the first run's rows: its target, the labels (N, K), and each run's predictions (runs, N, K), or NaN.

    Runs of different tasks, classes or labels are refused.
    """
    first, target, table = runs[0], runs[0].target, runs[0].folds
    true = aligned(first, table, target.true_columns)
    for run in runs[1:]:
        tasks, columns = (first.manifest.task, run.manifest.task), run.target.columns
        require(tasks[0] == tasks[1], f"{first.path} is a {tasks[0]} run, but {run.path} is a {tasks[1]} run.")
        require(
            columns == target.columns,
            f"{first.path} predicts {some(target.columns, 20)}, but {run.path} predicts {some(columns, 20)}.",
        )
        require(
            not other_labels(run, table, true, target),
            f"{first.path} and {run.path} have different labels for the same rows. Name runs of one target.",
        )
    return target, true, np.stack([run.target.bounded(aligned(run, table, target.columns)) for run in runs])


def gain_over(target: Target, table: pd.DataFrame, true: np.ndarray, own: np.ndarray, other: Run) -> dict[str, Any]:
    """The other run's score and the gain over it, on the rows of `table` that both predicted. Empty without any."""
    theirs = aligned(other, table, target.columns)
    rows = ~np.isnan(own[:, 0] + theirs[:, 0])
    if not rows.any():
        return {}
    fall, bounds = gain(target, true[rows], theirs[rows], own[rows], table["group"].to_numpy()[rows])
    before = target.headline(true[rows], theirs[rows])
    return {target.metric: before, "rows": int(rows.sum()), "gain": fall, "gain_95": bounds}
