"""The rule by which Kaggle's Feedback Prize of 2021 matched found spans to true ones, and its F1.

A table of spans has the columns `document`, `kind`, `first_word` and `end_word`, which is exclusive.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.resampling import Sample, interval, ratio
from readability_lightning.core.table import loose

COLUMNS = ["document", "kind", "first_word", "end_word"]


def marked_in(corpus: Corpus, types: Sequence[str]) -> Corpus:
    """The true spans of the corpus's documents, with their types spelt as in `types`."""
    assert corpus.marked is not None
    marked = corpus.marked.take(np.isin(corpus.marked.units["document"], corpus.units["document"]))
    kinds = marked.units["kind"].map(loose).map({loose(name): name for name in types})
    return replace(marked, units=marked.units.assign(kind=kinds.to_numpy(object)))


def matching_pairs(true: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """The positions `true` and `found` of spans of one document and type that share at least half the words of each.

    The greatest `overlap` comes first.
    """
    left, right = (spans[COLUMNS].assign(at=np.arange(len(spans))) for spans in (true, found))
    pairs = left.merge(right, on=["document", "kind"])
    firsts, ends = (pairs[[f"{edge}_x", f"{edge}_y"]].to_numpy(int) for edge in COLUMNS[2:])
    shares = (ends.min(1) - firsts.max(1))[:, None] / (ends - firsts)
    table = pd.DataFrame({"true": pairs["at_x"], "found": pairs["at_y"], "overlap": shares.max(1)})
    return table[shares.min(1) >= 0.5].sort_values(["overlap", "found"], ascending=[False, True])


def match(true: pd.DataFrame, found: pd.DataFrame) -> np.ndarray:
    """For each true span, the position of the found span with the greatest overlap among those that match, or -1."""
    best, matches = matching_pairs(true, found).drop_duplicates("true"), np.full(len(true), -1)
    matches[best["true"].to_numpy()] = best["found"].to_numpy()
    return matches


def span_metrics(true: pd.DataFrame, found: pd.DataFrame, types: Sequence[str], groups: np.ndarray) -> dict[str, Any]:
    """F1 is the mean over the types that have a true or a found span. `groups` has a number for each document."""
    matches, sample = match(true, found), Sample.of(groups)
    wrong = ~np.isin(np.arange(len(found)), matches)

    def count(spans: pd.DataFrame, name: str, rows: np.ndarray) -> np.ndarray:
        documents = spans["document"].to_numpy(int)[rows & (spans["kind"] == name).to_numpy(bool)]
        return sample.total(np.bincount(documents, minlength=len(groups)))

    scores, by_type = [], {}
    for name in types:
        hits, missed, false = count(true, name, matches >= 0), count(true, name, matches < 0), count(found, name, wrong)
        if hits[0] + missed[0] + false[0]:
            scores.append(f1 := ratio(2 * hits, 2 * hits + missed + false))
            counts = {"matched": int(hits[0]), "missed": int(missed[0]), "false": int(false[0])}
            by_type[name] = {"f1": float(f1[0]), "f1_95": interval(f1[1:]), **counts}
    if not scores:
        return {"f1": 0.0, "f1_95": [0.0, 0.0], "types": {}}
    mean = ratio(np.nansum(scores, axis=0), np.isfinite(scores).sum(0))
    return {"f1": float(mean[0]), "f1_95": interval(mean[1:]), "types": by_type}
