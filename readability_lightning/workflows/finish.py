"""From finished folds to a finished run: out-of-fold predictions, metrics and the manifest."""

from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from readability_lightning.data.folds import training_rows
from readability_lightning.runs.atomic import write_csv, write_json
from readability_lightning.runs.claim import run_lock
from readability_lightning.runs.folder import read_json, read_rows
from readability_lightning.workflows.plan import Plan

LIBRARIES = ("readability-lightning", "torch", "lightning", "transformers", "tokenizers", "scikit-learn")


def finish_if_complete(plan: Plan) -> None:
    run, data = plan.run, plan.data
    with run_lock(run):
        if run.finished or run.pending():
            return
        kept, last = _out_of_fold(plan, "kept"), _out_of_fold(plan, "last")
        rows = ~np.isnan(kept[:, 0])
        units = pd.DataFrame({plan.task.id_column: data.corpus.units["id"].to_numpy(), "fold": plan.folds})
        numbers = pd.DataFrame(np.hstack([kept, data.true]), columns=data.target.columns + data.target.true_columns)
        write_csv(run.path / "oof.csv", units.join(numbers)[rows])
        write_json(run.path / "metrics.json", _metrics(plan, kept, last))
        trained = np.any([training_rows(plan.folds, fold) for fold in plan.models], axis=0)
        outcome = {
            "target": data.target.with_errors(data.true[rows], kept[rows]).to_json(),
            "training_mean": data.true[trained].mean(0).tolist(),
            "unlabelled": data.unlabelled,
            "versions": {name: version(name) for name in LIBRARIES},
        }
        write_json(run.manifest_file, run.manifest | outcome)
        run.plan_file.unlink()


def _out_of_fold(plan: Plan, which: str) -> np.ndarray:
    """(N, K), with NaN in rows that no fold validated."""
    ids = pd.Index(plan.data.corpus.units["id"])
    values = np.full(plan.data.true.shape, np.nan)
    for fold in plan.models:
        path = plan.run.fold(fold).predictions(which)
        if path.exists():
            table = read_rows(path)
            values[ids.get_indexer(table.iloc[:, 0])] = table.iloc[:, 1:].to_numpy()
    return values


def _metrics(plan: Plan, kept: np.ndarray, last: np.ndarray) -> dict[str, Any]:
    kinds = plan.data.corpus.units["kind"].to_numpy(str)

    def measure(among: np.ndarray) -> dict[str, Any]:
        rows = among & ~np.isnan(kept[:, 0])
        if not rows.any():
            return {"rows": 0}
        best, final = (plan.data.target.metrics(plan.data.true[rows], v[rows], kinds[rows]) for v in (kept, last))
        return {**best, "rows": int(rows.sum()), "last_step": final}

    folds = [{"fold": k, **measure(plan.folds == k), **read_json(plan.run.fold(k).record)} for k in plan.models]
    return {**measure(np.ones(len(kept), dtype=bool)), "folds": folds}
