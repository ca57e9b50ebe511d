"""The `blend` command."""

from collections.abc import Sequence
from pathlib import Path

from readability_lightning.core.errors import require
from readability_lightning.data.tables import PathLike
from readability_lightning.kinds.blend.training import train
from readability_lightning.runs.folder import Run
from readability_lightning.runs.lineage import open_parent


def blend(
    runs: Sequence[PathLike],
    *,
    out: PathLike,
    weights: str | Sequence[float] | None = None,
    method: str | None = None,
    metric: str | None = None,
    trials: int = 40,
) -> Run:
    """Average runs. Unless weights are given, they are fitted, and scored on folds that did not fit them.

    Args:
        runs: Two or more finished runs of one task.
        out: The folder to write.
        weights: `equal`, or one for each run, such as 0.6,0.4.
        method: How to fit weights: exact (the default), or gp for the published Gaussian-process search.
        metric: What gp optimises, such as qwk or macro_f1. By default, the RMSE or log loss.
        trials: Weights that gp tries, beside the mean and each run alone.
    """
    require(not isinstance(runs, str | Path) and len(runs) >= 2, "A blend needs two or more runs.")
    return train([open_parent(run, Run(out)) for run in runs], Run(out), weights, method, metric, trials)
