"""Training a stack: each fold's trees learn from the parent's out-of-fold predictions for the other folds."""

from dataclasses import asdict
from functools import partial

import numpy as np

from readability_lightning.core.errors import require
from readability_lightning.core.settings import DataSettings
from readability_lightning.data.folds import Fold
from readability_lightning.kinds.stack import TREES, StackDetails, StackKind
from readability_lightning.learners.trees import Trees
from readability_lightning.runs import lineage
from readability_lightning.runs.atomic import replacing
from readability_lightning.runs.building import Work, building
from readability_lightning.runs.folder import Run
from readability_lightning.runs.importances import write_importances
from readability_lightning.runs.out_of_fold import aligned
from readability_lightning.runs.planning import plan_folds
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.scoring.scorer import Outputs, Scorer


def train(parent: Scorer, settings: DataSettings, data: TrainingData, out: Run) -> Run:
    """`data` holds the parent's rows and folds, and `settings` say where they were read from."""
    folds = parent.run.numbered_folds
    require(
        len(folds) >= 2,
        f"A stack learns from some folds and is scored on another, but {parent.run.path} has models for the folds "
        f"{folds} only.\nUse a `cv` or `probe` run, or a blend of such runs on the same folds.",
    )
    parent.import_libraries()  # on macOS, torch crashes if XGBoost loads first
    config, against = (
        {"task": data.task.name, "data": asdict(settings.with_absolute_paths())},
        {str(parent.run.path): parent.run},
    )
    plan = plan_folds(
        StackKind.name,
        out,
        config,
        data,
        folds,
        parents=[parent.run],
        details=StackDetails(data.kinds),
        against=against,
    )
    with building(plan) as work:
        if not out.finished:
            lineage.embed(out, [parent.run])
            _fit_trees(work, parent, data)
    return out


def _out_of_fold(work: Work, parent: Scorer, data: TrainingData) -> tuple[np.ndarray, Outputs]:
    """The rows that the parent validated, and its outputs for them."""
    run = work.run
    if not parent.task.summarises_tokens:
        values = aligned(parent.run, run.folds, parent.target.columns)
        rows = np.flatnonzero(~np.isnan(values[:, 0]))
        return rows, Outputs(values[rows], values[rows, :0])
    by_fold = [np.flatnonzero(data.folds == fold) for fold in run.models]

    def outputs(fold: Fold, rows: np.ndarray) -> dict[str, np.ndarray]:
        return parent.out_of_fold_with_tokens(data.corpus.take(rows), fold)._asdict()

    parts = [
        Outputs(**work.once(f"parent-{fold}", partial(outputs, fold, rows)))
        for fold, rows in zip(run.models, by_fold, strict=True)
    ]
    return np.concatenate(by_fold), Outputs(*map(np.concatenate, zip(*parts, strict=True)))


def _fit_trees(work: Work, parent: Scorer, data: TrainingData) -> None:
    run, (rows, outputs) = work.run, _out_of_fold(work, parent, data)
    outputs = parent.bounded(outputs)
    target, true, values = data.target, data.true[rows], outputs.values
    features = data.task.stacking_features(data.corpus.take(rows), *outputs, target.columns, data.kinds)
    folds, groups, ids = data.folds[rows], data.split.groups[rows], data.ids[rows]
    for fold in work.pending:
        fit = folds != fold
        trees = Trees.fit(target, features[fit], values[fit], true[fit], groups[fit])
        with replacing(run.fold(fold).path / TREES) as draft:
            draft.write_bytes(trees.booster.save_raw("json"))
        predicted = trees.predict(features[~fit], values[~fit])
        work.finish_fold(fold, ids[~fit], predicted, rounds=trees.booster.num_boosted_rounds())
    gains = [Trees.load(target, run.fold(fold).path / TREES).gains() for fold in run.models]
    write_importances(run, list(features), gains)
