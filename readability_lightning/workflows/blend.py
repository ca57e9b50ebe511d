"""`blend`."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.targets import Target
from readability_lightning.data.folds import Fold, validation_rows
from readability_lightning.data.tables import PathLike
from readability_lightning.learners.weights import exact_weights, mix, searched_weights
from readability_lightning.runs import lineage
from readability_lightning.runs.claim import working_on
from readability_lightning.runs.folder import Run
from readability_lightning.runs.out_of_fold import aligned, other_labels
from readability_lightning.workflows.finish import seal, write_scores
from readability_lightning.workflows.parents import claim_on

log = logging.getLogger(__name__)

UNFITTED = "Average them with --weights equal, or with given weights such as --weights 0.6,0.4."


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
    child = Run(out)
    parents = [lineage.open_parent(run, child) for run in runs]
    first, target = parents[0], _shared_target(parents)
    true, predicted = _out_of_fold(parents, target)
    folds, scored = first.folds["fold"].to_numpy(), ~np.isnan(predicted).any((0, 2))
    shared = [fold for fold in first.models if all(fold in parent.models for parent in parents)]
    strangers = _strangers(parents)
    models = [] if strangers else shared
    fitting = method is not None or metric is not None
    if weights is None and _can_fit(first, strangers, len(set(models) & set(folds[scored])), fitting):
        solve, stage = _solver(target, method or "exact", metric or target.metric, trials)
    else:
        require(not fitting, "--method and --metric fit the weights. Leave out --weights.")
        given = given_weights("equal" if weights is None else weights, len(parents))
        solve, stage = (lambda *_: given), {"weights": given.tolist()}
    claim_on(child, "blend", parents, models, first.config["data"], **stage)
    if child.finished:
        return child

    def weights_without(fold: Fold) -> np.ndarray:
        rows = scored & ~validation_rows(folds, fold)
        return solve(true[rows], predicted[:, rows])

    with working_on(child.path):
        lineage.embed(child, parents)
        chosen = {fold: weights_without(fold) for fold in {"all", *models, *folds[scored].tolist()}}
        mixed = np.full(true.shape, np.nan)
        for fold in np.unique(folds[scored]):
            rows = scored & (folds == fold)
            mixed[rows] = mix(chosen[fold], predicted[:, rows])
        taken_over = ("training_mean", "fold_means", "profile", "unlabelled", "textless")
        outcome = {key: first.manifest.get(key) for key in taken_over}
        against = {str(parent.path): parent for parent in parents}
        target = write_scores(child, target, true, mixed, None, outcome, against)
        seal(
            child,
            target=target.to_json(),
            weights=chosen["all"].tolist(),
            fold_weights={str(fold): chosen[fold].tolist() for fold in models},
            **outcome,
        )
    return child


def _shared_target(parents: list[Run]) -> Target:
    first, target = parents[0], parents[0].target
    for parent in parents[1:]:
        tasks = first.manifest["task"], parent.manifest["task"]
        require(tasks[0] == tasks[1], f"{first.path} is a {tasks[0]} run, but {parent.path} is a {tasks[1]} run.")
        columns = parent.target.columns
        require(
            columns == target.columns,
            f"{first.path} predicts {some(target.columns, 20)}, but {parent.path} predicts {some(columns, 20)}.",
        )
    return target


def _out_of_fold(parents: list[Run], target: Target) -> tuple[np.ndarray, np.ndarray]:
    """The labels (N, K) and each run's predictions (runs, N, K) for the first run's rows, or NaN."""
    first, table = parents[0], parents[0].folds
    true = aligned(first, table, target.true_columns)
    for parent in parents[1:]:
        require(
            not other_labels(parent, table, true, target),
            f"{first.path} and {parent.path} have different labels for the same rows. Blend runs of one target.",
        )
    return true, np.stack([parent.target.bounded(aligned(parent, table, target.columns)) for parent in parents])


def _strangers(parents: list[Run]) -> list[Run]:
    """Those that do not have the first one's split."""
    first, *others = (set(run.folds.iloc[:, :3].itertuples(index=False, name=None)) for run in parents)
    return [parent for parent, split in zip(parents[1:], others, strict=True) if split != first]


def _can_fit(first: Run, strangers: list[Run], shared_folds: int, asked: bool) -> bool:
    require(
        not strangers,
        f"{first.path} and {some(parent.path for parent in strangers)} have different folds, so no fold is unseen "
        f"by all of them, and fitted weights would have no honest score.\n{UNFITTED} To share folds, train with "
        f"--data.folds_file {first.path / 'folds.csv'}.",
    )
    if shared_folds < 2:
        reason = "Weights are fitted on some folds and scored on another, but these runs share fewer than two."
        require(not asked, f"{reason}\n{UNFITTED}")
        log.warning("%s The weights are equal.", reason)
    return shared_folds >= 2


def _solver(target: Target, method: str, metric: str, trials: int) -> tuple[Callable[..., np.ndarray], dict[str, Any]]:
    """A function from labels and predictions to weights, and its description for the manifest."""
    require(method in ("exact", "gp"), f"--method is exact or gp, not {method!r}.")
    require(
        metric in target.directions, f"--metric is one of {some(target.directions)} for these runs, not {metric!r}."
    )
    require(method == "gp" or metric == target.metric, f"The exact solver minimises {target.metric}. Add --method gp.")
    require(trials >= 1, "--trials must be 1 or more.")
    stage = {"method": method, "metric": metric, "trials": trials if method == "gp" else None}
    if method == "exact":
        return partial(exact_weights, target), stage
    require(find_spec("optuna"), "--method gp needs Optuna: pip install optuna")
    return partial(searched_weights, target, metric=metric, trials=trials), stage


def given_weights(weights: str | Sequence[float], count: int) -> np.ndarray:
    advice = f"--weights is `equal`, or {count} numbers of 0 or more, parted by commas."
    if isinstance(weights, str) and weights == "equal":
        return np.full(count, 1 / count)
    try:
        given = np.array(weights.strip("[]").split(",") if isinstance(weights, str) else weights, dtype=float)
    except ValueError:
        raise UserError(advice) from None
    require(given.shape == (count,) and (given >= 0).all() and 0 < given.sum() < np.inf, advice)
    return given / given.sum()
