"""`stack`."""

from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from readability_lightning.core.errors import require
from readability_lightning.data.folds import Fold
from readability_lightning.data.labelled import Labelled
from readability_lightning.data.tables import PathLike, locate
from readability_lightning.learners.trees import Trees
from readability_lightning.runs import lineage
from readability_lightning.runs.atomic import replacing, write_csv, write_json, write_values
from readability_lightning.runs.claim import working_on
from readability_lightning.runs.folder import Run
from readability_lightning.runs.out_of_fold import aligned
from readability_lightning.runs.steps import once
from readability_lightning.scoring.inputs import check_given
from readability_lightning.scoring.loading import load
from readability_lightning.scoring.scorer import Outputs, Scorer
from readability_lightning.scoring.stacked import TREES
from readability_lightning.workflows.finish import finish_if_complete
from readability_lightning.workflows.parents import claim_on, reread


def stack(run: PathLike, *, out: PathLike, data: dict[str, Any] | None = None, device: str | None = None) -> Run:
    """Train XGBoost on a run's out-of-fold predictions, with that run's folds.

    Args:
        run: A finished run with two or more folds.
        out: The folder to write or continue.
        data: Where the run's data is now, if it has moved: --data.path, --data.essays.
        device: A torch device such as cpu or cuda:1. By default, a GPU if there is one.
    """
    import_module("torch")  # on macOS, it crashes if XGBoost loads first
    child = Run(out)
    parent = lineage.open_parent(run, child)
    require(
        len(parent.numbered_folds) >= 2,
        f"A stack learns from some folds and is scored on another, but {parent.path} has models for the folds "
        f"{parent.numbered_folds} only.\nUse a `cv` or `probe` run, or a blend of such runs on the same folds.",
    )
    scorer, given = load(parent, device), data or {}
    check_given(scorer.task, given)
    paths = {key: str(locate(given[key]).absolute()) for key in given.keys() & scorer.task.data_settings.PATHS}
    settings = parent.config["data"] | given | paths
    labelled = reread(parent, scorer.task.data_settings(**settings))
    claim_on(child, "stack", [parent], parent.numbered_folds, settings)
    if not child.finished:
        with working_on(child.path):
            lineage.embed(child, [parent])
            _train(child, scorer, labelled)
            finish_if_complete(child, labelled, {str(parent.path): parent}, kinds=labelled.kinds)
    return child


def _out_of_fold(run: Run, parent: Scorer, data: Labelled) -> tuple[np.ndarray, Outputs]:
    """The rows that the parent validated, and its outputs for them."""
    table = run.folds
    if not parent.task.traced:
        values = aligned(parent.run, table, parent.target.columns)
        rows = np.flatnonzero(~np.isnan(values[:, 0]))
        return rows, Outputs(values[rows], values[rows, :0])
    by_fold = [np.flatnonzero(table["fold"] == fold) for fold in run.models]

    def traced(fold: Fold, rows: np.ndarray) -> dict[str, np.ndarray]:
        return parent.traced_out_of_fold(data.corpus.take(rows), fold)._asdict()

    parts = [
        Outputs(**once(run, f"outputs-{fold}", partial(traced, fold, rows)))
        for fold, rows in zip(run.models, by_fold, strict=True)
    ]
    return np.concatenate(by_fold), Outputs(*map(np.concatenate, zip(*parts, strict=True)))


def _train(run: Run, parent: Scorer, data: Labelled) -> None:
    rows, outputs = _out_of_fold(run, parent, data)
    outputs = parent.bounded(outputs)
    target, corpus, true, values = data.target, data.corpus.take(rows), data.true[rows], outputs.values
    features = parent.task.stacking_features(corpus, *outputs, target.columns, data.kinds)
    folds, groups = run.folds[["fold", "group"]].to_numpy()[rows].T
    ids = corpus.units["id"].to_numpy()
    for fold in run.pending():
        folder, fit = run.fold(fold), folds != fold
        trees = Trees.fit(target, features[fit], values[fit], true[fit], groups[fit])
        with replacing(folder.path / TREES) as draft:
            draft.write_bytes(trees.booster.save_raw("json"))
        write_values(folder.predictions("kept"), ids[~fit], trees.predict(features[~fit], values[~fit]), target.columns)
        write_json(folder.record, {"rounds": trees.booster.num_boosted_rounds()})
    gains = np.sum([Trees.load(target, run.fold(fold).path / TREES).gains() for fold in run.models], axis=0)
    importances = pd.DataFrame({"feature": features.columns, "share_of_gain": gains / (gains.sum() or 1)})
    write_csv(run.path / "importances.csv", importances.sort_values("share_of_gain", ascending=False, kind="stable"))
