"""Training a stack: each fold's trees learn from the parents' out-of-fold predictions for the other folds."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require, some
from readability_lightning.core.settings import DataSettings
from readability_lightning.data.folds import Fold
from readability_lightning.kinds.stack import StackKind
from readability_lightning.kinds.stack.inputs import ByParent, StackDetails, text_counts, tree_inputs
from readability_lightning.learners.trees import Trees
from readability_lightning.learners.weights import weights_for_fold
from readability_lightning.runs import lineage
from readability_lightning.runs.building import Work, building
from readability_lightning.runs.folder import Run
from readability_lightning.runs.importances import write_importances
from readability_lightning.runs.out_of_fold import side_by_side, with_other_splits
from readability_lightning.runs.planning import plan_folds
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.scoring.scorer import Outputs, Scorer


def train(parents: Sequence[Scorer], settings: DataSettings, data: TrainingData, out: Run, counts: bool = False) -> Run:
    """The first parent has the most folds. `data` holds its rows, and `settings` say where they were read from."""
    runs = [parent.run for parent in parents]
    predicted, folds = side_by_side(runs)[2], _folds(runs)
    for parent in parents:
        parent.import_libraries()  # on macOS, torch crashes if XGBoost loads first
    weights = {str(fold): _weights(runs, data, predicted, fold) for fold in folds} if len(runs) > 1 else None
    details = StackDetails(data.kinds, weights, counts, data.language if counts else None)
    plan = plan_folds(
        StackKind.name,
        out,
        {"task": data.task.name, "data": asdict(settings.with_absolute_paths())},
        data,
        folds,
        parents=runs,
        stage={"counts": True} if counts else {},
        details=details,
        against={str(run.path): run for run in runs},
    )
    with building(plan) as work:
        if not out.finished:
            lineage.embed(out, runs)
            _fit_trees(work, parents, predicted, data, details)
    return out


def _folds(runs: Sequence[Run]) -> list[Fold]:
    """Those that any of the runs has."""
    first, others = runs[0], with_other_splits(runs, allow_fewer=True)
    require(
        not others,
        f"{first.path} and {some(run.path for run in others)} have different folds, so each would leak labels into "
        f"the other's.\nTo share folds, train with --data.folds_file {first.path / 'folds.csv'}.",
    )
    folds = sorted({fold for run in runs for fold in run.numbered_folds})
    for run in runs:
        require(
            run.numbered_folds and len(folds) >= 2,
            f"A stack learns from some folds and is scored on another, but {run.path} has models for the folds "
            f"{run.numbered_folds} only.\nUse a `cv` or `probe` run, or a blend of such runs on the same folds.",
        )
    return list(folds)


def _weights(runs: Sequence[Run], data: TrainingData, predicted: np.ndarray, fold: Fold) -> list[float]:
    able = np.array([fold in run.models for run in runs])
    return list(weights_for_fold(data.target, data.true, predicted, able, data.folds != fold).tolist())


def _out_of_fold(work: Work, parents: Sequence[Scorer], predicted: np.ndarray, corpus: Corpus, fold: Fold) -> ByParent:
    """`corpus` and `predicted` (parents, N, K) have this fold's rows alone."""

    def with_tokens(parent: Scorer) -> dict[str, np.ndarray]:
        return parent.bounded(parent.out_of_fold_with_tokens(corpus, fold))._asdict()

    return {
        index: Outputs(**work.once(f"parent-{index}-{fold}", partial(with_tokens, parent)))
        if parent.task.summarises_tokens
        else Outputs(predicted[index], predicted[index, :, :0])
        for index, parent in enumerate(parents)
        if fold in parent.run.models
    }


def _fit_trees(
    work: Work, parents: Sequence[Scorer], predicted: np.ndarray, data: TrainingData, details: StackDetails
) -> None:
    run, target, inputs = work.run, data.target, []
    by_fold = [np.flatnonzero(data.folds == fold) for fold in run.models]
    for fold, rows in zip(run.models, by_fold, strict=True):
        corpus = data.corpus.take(rows)
        by_parent = _out_of_fold(work, parents, predicted[:, rows], corpus, fold)
        inputs.append(tree_inputs(data.task, target, details, corpus, text_counts(corpus, details), fold, by_parent))
    values = np.concatenate([start.values for start, _ in inputs])
    features, rows = pd.concat([table for _, table in inputs], ignore_index=True), np.concatenate(by_fold)
    true, folds, groups, ids = data.true[rows], data.folds[rows], data.split.groups[rows], data.ids[rows]
    for fold in work.pending:
        fit = folds != fold
        trees, _ = Trees.fit(target, features[fit], values[fit], true[fit], groups[fit])
        trees.save(run.fold(fold).path)
        corrected = trees.predict(features[~fit], values[~fit])
        work.finish_fold(fold, ids[~fit], corrected, rounds=trees.rounds)
    gains = [Trees.load(target, run.fold(fold).path).gains() for fold in run.models]
    write_importances(run, list(features), gains)
