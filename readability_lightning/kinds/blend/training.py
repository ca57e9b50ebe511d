"""Making a blend: choose its weights, and score it on folds that did not choose them."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.targets import Target
from readability_lightning.data.folds import Fold, validation_rows
from readability_lightning.kinds.blend import BlendDetails, BlendKind
from readability_lightning.learners.weights import exact_weights, mix, searched_weights
from readability_lightning.runs import lineage
from readability_lightning.runs.building import Plan, building
from readability_lightning.runs.folder import Run
from readability_lightning.runs.manifest import FORMAT
from readability_lightning.runs.out_of_fold import side_by_side, with_other_splits
from readability_lightning.runs.results import write_results
from readability_lightning.tasks import get_task

log = logging.getLogger(__name__)

UNFITTED = "Average them with --weights equal, or with given weights such as --weights 0.6,0.4."


def train(
    parents: list[Run],
    out: Run,
    weights: str | Sequence[float] | None = None,
    method: str | None = None,
    metric: str | None = None,
    trials: int = 40,
) -> Run:
    """The options are those of `rl.blend`."""
    first, (target, true, predicted) = parents[0], side_by_side(parents)
    folds, scored = first.folds["fold"].to_numpy(), ~np.isnan(predicted).any((0, 2))
    shared = [fold for fold in first.models if all(fold in parent.models for parent in parents)]
    other_splits = with_other_splits(parents)
    models = [] if other_splits else shared
    fitting = method is not None or metric is not None
    if weights is None and _can_fit(first, other_splits, len(set(models) & set(folds[scored])), fitting):
        solve, stage = _solver(target, method or "exact", metric or target.metric, trials)
    else:
        require(not fitting, "--method and --metric fit the weights. Leave out --weights.")
        given = given_weights("equal" if weights is None else weights, len(parents))
        solve, stage = (lambda *_: given), {"weights": given.tolist()}

    def weights_without(fold: Fold) -> np.ndarray:
        rows = scored & ~validation_rows(folds, fold)
        return solve(true[rows], predicted[:, rows])

    with building(_plan(parents, out, models, stage)) as work:
        if not out.finished:
            lineage.embed(out, parents)
            chosen = {fold: weights_without(fold) for fold in {"all", *models, *folds[scored].tolist()}}
            mixed = np.full(true.shape, np.nan)
            for fold in np.unique(folds[scored]):
                rows = scored & (folds == fold)
                mixed[rows] = mix(chosen[fold], predicted[:, rows])
            details = BlendDetails(chosen["all"].tolist(), {str(fold): chosen[fold].tolist() for fold in models})
            manifest = replace(work.manifest, details=asdict(details))
            against = {str(run.path): run for run in parents}
            work.manifest = write_results(out, get_task(manifest.task), manifest, true, mixed, None, against)
    return out


def _plan(parents: list[Run], out: Run, models: list[Fold], stage: dict[str, object]) -> Plan:
    """A blend has its first parent's rows and folds, and what that parent recorded about them."""
    first = parents[0]
    manifest = replace(
        first.manifest,
        format=FORMAT,
        kind=BlendKind.name,
        models=models,
        parents=lineage.describe(parents),
        stage=stage,
        details={},
        seconds=None,
        ancestor_seconds=lineage.ancestor_seconds(parents),
        checksums={},
    )
    config = {"task": manifest.task, "data": first.config["data"]}
    tables = {"folds": first.folds, "inherited": lineage.inherited(parents)}
    return Plan(out, get_task(manifest.task), manifest, config, tables, lineage.inherited_indexes(parents))


def _can_fit(first: Run, other_splits: list[Run], shared_folds: int, asked: bool) -> bool:
    """Whether weights can be fitted and scored honestly. If they cannot but were `asked` for, that is an error."""
    require(
        not other_splits,
        f"{first.path} and {some(parent.path for parent in other_splits)} have different folds, so no fold is unseen "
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
