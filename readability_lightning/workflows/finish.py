"""From finished folds to a finished run: out-of-fold predictions, metrics and the manifest."""

import shutil
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from readability_lightning.core.bootstrap import interval, resampled
from readability_lightning.core.targets import Target
from readability_lightning.data.folds import training_rows
from readability_lightning.data.labelled import Labelled
from readability_lightning.runs.atomic import write_csv, write_json
from readability_lightning.runs.claim import run_lock
from readability_lightning.runs.folder import Run, read_json, read_rows
from readability_lightning.runs.lineage import checksums

LIBRARIES = ("readability-lightning", "torch", "lightning", "transformers", "tokenizers", "scikit-learn")


def finish_if_complete(run: Run, data: Labelled, against: Mapping[str, Run] | None = None, **outcome: Any) -> None:
    """`against` names runs to compare this one with. `outcome` goes into the manifest."""
    with run_lock(run):
        if run.finished or run.pending():
            return
        kept, last = (_from_folds(run, which, data.true.shape) for which in ("kept", "last"))
        target = write_scores(run, data.target, data.true, kept, last, against or {})
        folds = run.folds["fold"].to_numpy()
        trained = np.any([training_rows(folds, fold) for fold in run.models], axis=0)
        mean = data.true[trained].mean(0).tolist()
        seal(run, target=target.to_json(), training_mean=mean, unlabelled=data.unlabelled, **outcome)


def seal(run: Run, **outcome: Any) -> None:
    """Write the manifest, which makes the run finished."""
    versions = {name: version(name) for name in LIBRARIES}
    write_json(run.manifest_file, run.manifest | outcome | {"versions": versions, "checksums": checksums(run)})
    run.plan_file.unlink()
    shutil.rmtree(run.unfinished, ignore_errors=True)


def aligned(run: Run, rows: pd.DataFrame, columns: list[str]) -> np.ndarray:
    """Columns of a run's oof.csv for the rows of any run's folds.csv. NaN where it has no such id with that text."""
    own, oof = run.folds, run.oof
    hashes = own.set_index(own.columns[0])["text_hash"][oof.iloc[:, 0]]
    table = oof[columns].set_axis(pd.MultiIndex.from_arrays([oof.iloc[:, 0], hashes]))
    return table.reindex(pd.MultiIndex.from_arrays([rows.iloc[:, 0], rows["text_hash"]])).to_numpy(float)


def _from_folds(run: Run, which: str, shape: tuple[int, ...]) -> np.ndarray:
    """(N, K), with NaN in rows that no fold validated."""
    ids, values = pd.Index(run.folds.iloc[:, 0]), np.full(shape, np.nan)
    for fold in run.models:
        path = run.fold(fold).predictions(which)
        if path.exists():
            table = read_rows(path)
            values[ids.get_indexer(table.iloc[:, 0])] = table.iloc[:, 1:].to_numpy()
    return values


def write_scores(
    run: Run, target: Target, true: np.ndarray, kept: np.ndarray, last: np.ndarray | None, against: Mapping[str, Run]
) -> Target:
    """Write oof.csv and metrics.json from (N, K) arrays over folds.csv. Returns the target with its interval."""
    table, scored = run.folds, ~np.isnan(kept[:, 0])
    folds, kinds = table["fold"].to_numpy(), np.array(table.get("type", [""] * len(table)), dtype=str)
    numbers = pd.DataFrame(np.hstack([kept, true]), columns=target.columns + target.true_columns)
    write_csv(run.path / "oof.csv", table.iloc[:, :2].join(numbers)[scored])

    def measure(rows: np.ndarray) -> dict[str, Any]:
        if not rows.any():
            return {"rows": 0}
        metrics = target.metrics(true[rows], kept[rows], kinds[rows]) | {"rows": int(rows.sum())}
        if last is not None and not np.isnan(last[rows]).any():
            metrics["last_step"] = target.metrics(true[rows], last[rows], kinds[rows])
        return metrics

    def compare(name: str, other: Run) -> dict[str, Any]:
        theirs = aligned(other, table, target.columns)
        rows = scored & ~np.isnan(theirs[:, 0])
        if not rows.any():
            return {}
        before, after = (target.headline(true[rows], values[rows]) for values in (theirs, kept))
        documents = table["group" if "group" in table else "text_hash"].to_numpy()[rows]
        gains = np.subtract(*(resampled(target, true[rows], values[rows], documents) for values in (theirs, kept)))
        return {"name": name, target.metric: before, "gain": before - after, "gain_95": interval(gains)}

    def record(fold: int) -> dict[str, Any]:
        return read_json(run.fold(fold).record) if run.fold(fold).finished else {}

    metrics = measure(scored)
    metrics["folds"] = [
        {"fold": k, **measure(scored & (folds == k)), **record(k)} for k in np.unique(folds[scored]).tolist()
    ]
    metrics["against"] = [compared for name, other in against.items() if (compared := compare(name, other))]
    write_json(run.path / "metrics.json", metrics)
    return target.with_errors(true[scored], kept[scored])
