"""A run's results: its out-of-fold predictions in oof.csv, and their scores in metrics.json."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from readability_lightning.core import bootstrap
from readability_lightning.core.profile import Profile
from readability_lightning.core.resampling import interval
from readability_lightning.core.task import Task
from readability_lightning.data.folds import training_rows
from readability_lightning.data.spans.explaining import usual_types
from readability_lightning.data.structure import length_matters, plain_signs
from readability_lightning.runs.atomic import write_csv, write_json
from readability_lightning.runs.folder import Run
from readability_lightning.runs.manifest import Manifest
from readability_lightning.runs.out_of_fold import gain_over
from readability_lightning.runs.stored import read_json, read_rows
from readability_lightning.runs.training_data import TrainingData


def conclude_folds(run: Run, data: TrainingData, against: Mapping[str, Run], manifest: Manifest) -> Manifest | None:
    """Gather the folds' predictions into the run's results, and complete its manifest. None if a fold is pending."""
    if run.pending():
        return None
    kept, last = (_from_folds(run, which, data.true.shape) for which in ("kept", "last"))
    folds = run.folds["fold"].to_numpy()
    trained = np.any([training_rows(folds, fold) for fold in run.models], axis=0)
    corpus, true = data.corpus.take(trained), data.true[trained]
    documents, guess = corpus.documents(), data.target.constant_guess
    groups = run.folds["group"].to_numpy()[trained][[rows[0] for rows in documents.values()]]
    target, essays = data.target.with_training(true).with_lengths(true, corpus.lengths()), length_matters(corpus, true)
    manifest = replace(
        manifest,
        target=target.with_signs(true, plain_signs(corpus, essays)),
        essays=essays,
        usual_types=usual_types(corpus),
        training_mean=guess(true),
        fold_means={str(k): guess(data.true[training_rows(folds, k)]) for k in run.numbered_folds},
        profile=Profile.learn([corpus.texts[document] for document in documents], groups.tolist()),
        unlabelled=data.unlabelled,
        textless=data.textless,
    )
    return write_results(run, data.task, manifest, data.true, kept, last, against)


def _from_folds(run: Run, which: str, shape: tuple[int, ...]) -> np.ndarray:
    """(N, K), with NaN in rows that no fold validated."""
    ids, values = pd.Index(run.folds.iloc[:, 0]), np.full(shape, np.nan)
    for fold in run.models:
        path = run.fold(fold).predictions(which)
        if path.exists():
            table = read_rows(path)
            values[ids.get_indexer(table.iloc[:, 0])] = table.iloc[:, 1:].to_numpy()
    return values


def write_results(
    run: Run,
    task: Task,
    manifest: Manifest,
    true: np.ndarray,
    kept: np.ndarray,
    last: np.ndarray | None,
    against: Mapping[str, Run],
) -> Manifest:
    """Write oof.csv and metrics.json. Returns the manifest, with what its target learnt from the errors.

    Args:
        run: The folder, which has its folds.csv.
        task: The run's.
        manifest: It has the target and the training means.
        true: (N, K) the labels of the rows of folds.csv.
        kept: (N, K) their out-of-fold predictions, or NaN.
        last: (N, K) the predictions of the last training step, if the models have steps.
        against: By name, runs to compare this one with.
    """
    target = manifest.target
    assert target is not None
    kept, last = target.bounded(kept), None if last is None else target.bounded(last)
    table, scored = run.folds, ~np.isnan(kept[:, 0])
    folds, kinds = table["fold"].to_numpy(), np.array(table.get("type", [""] * len(table)), dtype=str)
    groups = table["group"].to_numpy()[scored]
    numbers = pd.DataFrame(np.hstack([kept, true]), columns=target.columns + target.true_columns)
    write_csv(run.path / "oof.csv", table.iloc[:, :2].join(numbers)[scored])

    def with_ratings(predicted: np.ndarray) -> Callable[[np.ndarray], dict[str, Any]]:
        rated, known = np.full(true.shape, np.nan), ~np.isnan(predicted[:, 0])
        rated[known] = target.ratings_out_of_fold(true[known], predicted[known], folds[known])
        return lambda rows: target.metrics(true[rows], predicted[rows], kinds[rows], rated[rows])

    of_kept = with_ratings(kept)
    of_last = of_kept if last is None else with_ratings(last)

    def measure(rows: np.ndarray) -> dict[str, Any]:
        if not rows.any():
            return {"rows": 0}
        metrics = of_kept(rows) | {"rows": int(rows.sum())}
        if last is not None and not np.isnan(last[rows]).any():
            metrics["last_step"] = of_last(rows)
        return metrics

    def record(fold: int) -> dict[str, Any]:
        return read_json(run.fold(fold).record) if run.fold(fold).finished else {}

    metrics, learnt = measure(scored), target
    if scored.any():
        learnt, of_documents = task.conclude(target, table[scored], kept[scored])
        metrics |= of_documents
        # As in `evaluate`, the baseline guesses the mean of the rows that the model trained on.
        guessed = np.array([manifest.baseline(k) for k in folds[scored].tolist()])
        metrics["interval_95"] = interval(bootstrap.resampled(target, true[scored], kept[scored], groups))
        metrics["baseline"] = target.headline(true[scored], guessed)
        metrics["baseline_gain_95"] = bootstrap.gain(target, true[scored], guessed, kept[scored], groups)[1]
    metrics["folds"] = [
        {"fold": k, **measure(scored & (folds == k)), **record(k)} for k in np.unique(folds[scored]).tolist()
    ]
    metrics["against"] = [
        {"name": name, **result}
        for name, other in against.items()
        if (result := gain_over(target, table, true, kept, other))
    ]
    write_json(run.path / "metrics.json", metrics)
    return replace(manifest, target=learnt.with_errors(true[scored], kept[scored], groups))
