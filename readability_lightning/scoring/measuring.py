"""Measuring a run on labelled rows. `evaluate`, `test` and `validate` differ only in the rows and the folds."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from readability_lightning.core.bootstrap import resampled
from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require
from readability_lightning.core.resampling import interval
from readability_lightning.data.folds import Fold, validation_rows
from readability_lightning.data.labels import check_missing_codes
from readability_lightning.data.linking import find_groups
from readability_lightning.runs.folder import Run
from readability_lightning.runs.indexes import resembling_rows
from readability_lightning.scoring.evidence import SMALL_GROUP, assess, check_breakdown, subgroups_in
from readability_lightning.scoring.raters import Breakdown
from readability_lightning.scoring.scorer import Scorer

log = logging.getLogger(__name__)

Predict = Callable[[Corpus], np.ndarray]
"""From a screened corpus to (N, K) predictions, with NaN in rows that got none."""


def measure_unseen(scorer: Scorer, corpus: Corpus, predict: Predict, asked: Breakdown | None = None) -> dict[str, Any]:
    """Leave out the texts whose labels trained or validated the run or an ancestor, and their near-duplicates.

    Validation rows are measured only if there are no others, and are then counted as `validated_on`.
    """
    run, labelled, counted = scorer.run, corpus.labelled, scorer.task.counted(corpus)
    check_missing_codes(corpus)
    check_breakdown(scorer.target, corpus.take(labelled), asked or Breakdown())
    if corpus.objection:
        log.warning("%s", corpus.objection)
    trained, validated = _seen_rows(run, corpus)
    require(
        (labelled & ~trained).any(),
        f"{corpus.source} has no labelled row that the model did not train on ({(labelled & trained & counted).sum()} "
        "that it did, counting near-duplicates).\nUse other rows, train with --data.holdout, or read the out-of-fold "
        f"score in {run.path / 'metrics.json'}.",
    )
    seen = trained | validated if (labelled & ~trained & ~validated).any() else trained
    measured = np.zeros(len(corpus), dtype=bool)
    result, measured[~seen] = _measure(scorer, corpus.take(~seen), predict, asked)
    left_out = {
        "unlabelled": ~labelled,
        "trained_on": labelled & trained,
        "validated_on": labelled & seen & ~trained,
        "unscorable": labelled & ~seen & ~measured,
    }
    counts = {reason: int((rows & counted).sum()) for reason, rows in left_out.items()}
    return result | {"validated_on": int((validated & measured & counted).sum()), "left_out": counts}


def measure_validation(scorer: Scorer, corpus: Corpus, predict: Predict, fold: Fold) -> dict[str, Any]:
    """The rows that validated this fold, without unlabelled spans, which training left out too."""
    saved = scorer.run.folds
    rows = pd.Index(corpus.text_hashes).isin(saved["text_hash"][validation_rows(saved["fold"].to_numpy(), fold)])
    require(rows.any(), f"{corpus.source} has none of the validation rows of fold {fold}.")
    result, _ = _measure(scorer, corpus.take(rows & corpus.labelled), predict)
    return result | {"validated_on": result["rows"]}


def _seen_rows(run: Run, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the rows like a text that the run trained on, and of those like one that only validated it."""
    trained, validated = (resembling_rows(corpus, hashes, run.path) for hashes in run.seen())
    return trained, validated & ~trained


def _measure(
    scorer: Scorer, corpus: Corpus, predict: Predict, asked: Breakdown | None = None
) -> tuple[dict[str, Any], np.ndarray]:
    """The metrics, and a mask of the rows that they cover.

    Rows without a label are scored too, as `score` would: a span is context for its neighbours.
    """
    target, corpus = scorer.target, scorer.screen(corpus)
    require(
        (corpus.labelled & corpus.usable).any(),
        f"No row of {corpus.source} can be scored: {next(iter(corpus.units['problem'][corpus.labelled]), 'no label')}.",
    )
    predicted = target.bounded(predict(corpus))
    measured = corpus.labelled & ~np.isnan(predicted[:, 0])
    corpus, predicted = corpus.take(measured), predicted[measured]
    true, groups = target.parse(corpus), find_groups(corpus).linked
    if result := scorer.measure(corpus, predicted, groups):
        return result | _of_documents(scorer, corpus, predicted, groups, result, asked or Breakdown()), measured
    result = {
        **target.metrics(true, predicted, corpus.kinds),
        **assess(target, corpus, true, predicted, target.ratings(predicted), groups, asked or Breakdown()),
        "interval_95": interval(resampled(target, true, predicted, groups)),
        "baseline": target.headline(true, np.broadcast_to(scorer.run.manifest.training_mean, true.shape)),
        "rows": len(corpus),
    }
    return result, measured


def _of_documents(
    scorer: Scorer, corpus: Corpus, predicted: np.ndarray, groups: np.ndarray, own: dict[str, Any], asked: Breakdown
) -> dict[str, Any]:
    """The rest of a result for a task that has its `own` metrics, of which the first is the headline."""
    task, counted = scorer.task, scorer.task.counted(corpus)

    def among(rows: np.ndarray) -> dict[str, Any]:
        size = int(counted[rows].sum())
        found = task.measure(corpus.take(rows), scorer.target, predicted[rows], groups[rows])
        return found | {"rows": size, "small": size < SMALL_GROUP}

    by = {column: {name: among(rows) for name, rows in subgroups_in(corpus, column).items()} for column in asked.by}
    return {"interval_95": own[f"{next(iter(own))}_95"], "rows": int(counted.sum())} | ({"by": by} if by else {})
