"""From finished folds to a finished run: out-of-fold predictions, metrics and the manifest."""

import shutil
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from readability_lightning.core import bootstrap
from readability_lightning.core.profile import Profile
from readability_lightning.core.targets import Target
from readability_lightning.data.folds import training_rows
from readability_lightning.data.labelled import Labelled
from readability_lightning.runs.atomic import sync_folder, write_csv, write_json
from readability_lightning.runs.claim import run_lock
from readability_lightning.runs.folder import FORMAT, Run
from readability_lightning.runs.lineage import checksums
from readability_lightning.runs.out_of_fold import compared
from readability_lightning.runs.stored import read_json, read_rows

LIBRARIES = ("readability-lightning", "torch", "lightning", "transformers", "tokenizers", "scikit-learn")


def finish_if_complete(run: Run, data: Labelled, against: Mapping[str, Run] | None = None, **outcome: Any) -> None:
    """`against` names runs to compare this one with. `outcome` goes into the manifest."""
    with run_lock(run):
        if run.finished or run.pending():
            return
        kept, last = (_from_folds(run, which, data.true.shape) for which in ("kept", "last"))
        folds = run.folds["fold"].to_numpy()
        trained = np.any([training_rows(folds, fold) for fold in run.models], axis=0)
        corpus, true = data.corpus.take(trained), data.true[trained]
        means = {
            "training_mean": true.mean(0).tolist(),
            "fold_means": {str(k): data.true[training_rows(folds, k)].mean(0).tolist() for k in run.numbered_folds},
        }
        target = write_scores(run, data.target.with_training(true), data.true, kept, last, means, against or {})
        seal(
            run,
            target=target.to_json(),
            **means,
            profile=asdict(Profile.learn([corpus.texts[document] for document in corpus.documents()])),
            unlabelled=data.unlabelled,
            textless=data.textless,
            **outcome,
        )


def seal(run: Run, **outcome: Any) -> None:
    """Write the manifest, which makes the run finished."""
    versions = {name: version(name) for name in LIBRARIES}
    sealed = {"format": FORMAT, "versions": versions, "checksums": checksums(run)}
    sync_folder(run.path)
    write_json(run.manifest_file, run.manifest | outcome | sealed)
    run.plan_file.unlink()
    shutil.rmtree(run.unfinished, ignore_errors=True)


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
    run: Run,
    target: Target,
    true: np.ndarray,
    kept: np.ndarray,
    last: np.ndarray | None,
    means: Mapping[str, Any],
    against: Mapping[str, Run],
) -> Target:
    """Write oof.csv and metrics.json from (N, K) arrays over folds.csv. Returns the target with its interval.

    `means` holds the manifest's `training_mean` and `fold_means`.
    """
    kept, last = target.bounded(kept), None if last is None else target.bounded(last)
    table, scored = run.folds, ~np.isnan(kept[:, 0])
    folds, kinds = table["fold"].to_numpy(), np.array(table.get("type", [""] * len(table)), dtype=str)
    groups = table["group"].to_numpy()[scored]
    numbers = pd.DataFrame(np.hstack([kept, true]), columns=target.columns + target.true_columns)
    write_csv(run.path / "oof.csv", table.iloc[:, :2].join(numbers)[scored])

    def measure(rows: np.ndarray) -> dict[str, Any]:
        if not rows.any():
            return {"rows": 0}
        metrics = target.metrics(true[rows], kept[rows], kinds[rows]) | {"rows": int(rows.sum())}
        if last is not None and not np.isnan(last[rows]).any():
            metrics["last_step"] = target.metrics(true[rows], last[rows], kinds[rows])
        return metrics

    def record(fold: int) -> dict[str, Any]:
        return read_json(run.fold(fold).record) if run.fold(fold).finished else {}

    metrics = measure(scored)
    if scored.any():
        # As in `evaluate`, the baseline guesses the mean of the rows that the model trained on.
        guessed = np.array([means["fold_means"].get(str(k), means["training_mean"]) for k in folds[scored].tolist()])
        metrics["interval_95"] = bootstrap.interval(bootstrap.resampled(target, true[scored], kept[scored], groups))
        metrics["baseline"] = target.headline(true[scored], guessed)
        metrics["baseline_gain_95"] = bootstrap.gain(target, true[scored], guessed, kept[scored], groups)[1]
    metrics["folds"] = [
        {"fold": k, **measure(scored & (folds == k)), **record(k)} for k in np.unique(folds[scored]).tolist()
    ]
    metrics["against"] = [
        {"name": name, **result}
        for name, other in against.items()
        if (result := compared(target, table, true, kept, other))
    ]
    write_json(run.path / "metrics.json", metrics)
    return target.with_errors(true[scored], kept[scored], groups)
