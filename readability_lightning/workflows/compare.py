"""The `compare` command."""

import logging
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from readability_lightning.core import bootstrap
from readability_lightning.core.errors import UserError, first_line, require, some
from readability_lightning.core.resampling import interval
from readability_lightning.data.tables import PathLike
from readability_lightning.kinds import kind_of, load
from readability_lightning.runs.folder import Run
from readability_lightning.runs.out_of_fold import side_by_side
from readability_lightning.runs.training_data import reread
from readability_lightning.scoring.inputs import check_given
from readability_lightning.tasks import get_task

log = logging.getLogger(__name__)

TIMED_DOCUMENTS = 32


def compare(runs: Sequence[PathLike], *, data: dict[str, Any] | None = None) -> dict[str, Any]:
    """Rank runs by their out-of-fold score on the rows that all of them validated.

    Args:
        runs: Finished runs of one task and target.
        data: Where the runs' data is now, if it has moved: --data.path. Scoring is timed on some of its texts.
    """
    opened = [Run.open(run) for run in ([runs] if isinstance(runs, str | os.PathLike) else runs)]
    require(opened, "Name the runs to compare.")
    for run in opened:
        run.refuse_if_exported()
        run.verify((".csv",))
        require(run.metrics["rows"], f"{run.path} validated no rows, so it has no score to rank. Use `evaluate`.")
    target, true, predicted = side_by_side(opened)
    shared = ~np.isnan(predicted).any((0, 2))
    require(
        shared.any(),
        f"No row was validated by all of {some(run.path for run in opened)}.\n"
        "Compare runs that share a fold, or `evaluate` each on the same new rows.",
    )
    true, predicted, groups = true[shared], predicted[:, shared], opened[0].folds["group"].to_numpy()[shared]
    scores = [target.headline(true, values) for values in predicted]
    order, speeds = np.argsort(scores, kind="stable").tolist(), _speeds(opened, data or {})
    ranking = []
    for at in order:
        behind, bounds = bootstrap.gain(target, true, predicted[at], predicted[order[0]], groups)
        ranking.append(
            {
                "run": str(opened[at].path),
                "kind": opened[at].kind,
                target.metric: scores[at],
                "interval_95": interval(bootstrap.resampled(target, true, predicted[at], groups)),
                **{name: value for name, value in opened[at].metrics.items() if name == "f1"},
                "behind_best": behind,
                "behind_best_95": bounds,
                "training_seconds": opened[at].manifest.total_seconds,
                "texts_per_second": speeds[at],
                "caveats": kind_of(opened[at]).score_caveats(opened[at]),
            }
        )
    return {"metric": target.metric, "rows": int(shared.sum()), "runs": ranking}


def _speeds(runs: list[Run], given: dict[str, Any]) -> list[float | None]:
    """Each run's documents a second, once it is loaded, on the same few of the first run's training documents."""
    task = get_task(runs[0].manifest.task)
    check_given(task, given)
    try:
        corpus = reread(task, runs[0], replace(runs[0].data_settings(task), **given)).corpus
    except UserError as error:
        log.warning("%s Scoring is not timed.", first_line(error))
        return [None] * len(runs)
    documents = list(corpus.documents().values())
    documents = documents[:: max(1, len(documents) // TIMED_DOCUMENTS)][:TIMED_DOCUMENTS]
    scorers, speeds = [load(run) for run in runs], list[float | None]()
    for scorer in scorers:  # on macOS, torch crashes if XGBoost loads first
        scorer.import_libraries()
    while scorers:
        scorer = scorers.pop(0)  # which frees the last one's networks
        sample = scorer.screen(corpus.take(np.concatenate(documents)))
        scorer.values(sample.take(np.arange(len(documents[0]))))
        started = time.perf_counter()
        scorer.values(sample)
        speeds.append(len(documents) / (time.perf_counter() - started))
    return speeds
