"""Candidate spans: the runs of clauses that the tags' probabilities make plausible, and what is known about each.

Stored segmentation runs depend on these rules and features: a change moves their answers.
"""

from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd

from readability_lightning.data.clauses import DOCUMENT, PARAGRAPH, SENTENCE, parts

LEAST_CHANCE = 0.002
"""Of being exactly a true span."""


class Candidates(NamedTuple):
    """C spans."""

    spans: pd.DataFrame
    """The columns of `core.span_matching`, with types as numbers, and the rows `first` and `last` of the clauses."""
    margins: np.ndarray
    """(C,) a first guess at the log odds that each matches a true span."""
    features: np.ndarray
    """(C, F)"""

    def take(self, rows: np.ndarray) -> "Candidates":
        return Candidates(self.spans[rows], self.margins[rows], self.features[rows])


def _logit(chances: np.ndarray) -> np.ndarray:
    chances = chances.clip(0.01, 0.99)
    return np.asarray(np.log(chances / (1 - chances)))


def find_candidates(clauses: pd.DataFrame, values: np.ndarray) -> Candidates:
    """From whole documents' clauses, and the probabilities (N, K) of their tags."""
    opens, first_word, end_word = clauses[["opens", "first_word", "end_word"]].to_numpy(int).T
    documents, words = parts(opens, DOCUMENT), end_word - first_word
    typed, closes = values[:, 1::2] + values[:, 2::2], np.append(opens[1:], DOCUMENT)
    before = np.where((opens == DOCUMENT)[:, None], 0, np.roll(typed, 1, axis=0))
    after = np.where((closes == DOCUMENT)[:, None], 0, np.roll(typed, -1, axis=0))
    # A span can go on only from a clause of its own type.
    joined = np.minimum(values[:, 2::2], before)
    begins = (typed - joined) / typed.clip(1e-9)
    goes_on = np.roll(joined, -1, axis=0) / typed.clip(1e-9)

    first, kind = np.nonzero(typed * begins >= LEAST_CHANCE)
    reached, found = (typed * begins)[first, kind], [(first[:0], first[:0], first[:0], np.zeros(0))]
    for length in count():
        if not len(first):
            break
        further = goes_on[first + length, kind]
        # A very long span is unlikely to end at any one clause, so its own edges decide.
        kept = (reached * (1 - further) >= LEAST_CHANCE) | (further == 0)
        found.append((first[kept], first[kept] + length, kind[kept], (reached * (1 - further))[kept]))
        live = reached * further >= LEAST_CHANCE
        first, kind, reached = first[live], kind[live], (reached * further)[live]
    first, last, kind, exact = map(np.concatenate, zip(*found, strict=True))

    edges = {"first_word": first_word[first], "end_word": end_word[last], "first": first, "last": last}
    spans = pd.DataFrame({"document": documents[first], "kind": kind, **edges})
    mass = np.vstack([np.zeros(typed.shape[1]), np.cumsum(typed * words[:, None], axis=0)])
    own, size = (
        mass[last + 1, kind] - mass[first, kind],
        np.cumsum(words)[last] - np.cumsum(words)[first] + words[first],
    )
    in_document = pd.DataFrame(typed * words[:, None]).groupby(documents).transform("sum").to_numpy()[first, kind]
    margins, length = _logit(_chance_of_match(spans, exact)), np.log(size).clip(0, 6) - 3
    features = [
        np.ones(len(first)),
        margins,
        _logit(own / size),
        np.log(exact.clip(LEAST_CHANCE)) / 2,
        _logit(begins[first, kind]) / 2,
        _logit(goes_on[last, kind]) / 2,
        before[first, kind],
        after[last, kind],
        own / in_document.clip(1e-9),
        length,
        length**2 / 2,
        *(edge >= level for edge in (opens[first], closes[last]) for level in (SENTENCE, PARAGRAPH)),
    ]
    return Candidates(spans, margins, np.column_stack(features))


def _chance_of_match(spans: pd.DataFrame, exact: np.ndarray) -> np.ndarray:
    """For each candidate, the sum of the chances `exact` of all candidates that it would match."""
    order = np.lexsort((spans["first_word"], spans["kind"], spans["document"]))
    document, kind, first, end = spans[["document", "kind", "first_word", "end_word"]].to_numpy()[order].T
    exact, earlier, size = exact[order], np.arange(len(order)), end - first
    total = exact.copy()
    for distance in count(1):
        earlier = earlier[earlier + distance < len(order)]
        later = earlier + distance
        near = (document[later] == document[earlier]) & (kind[later] == kind[earlier])
        earlier = earlier[near & (2 * (end[earlier] - first[later]) >= size[earlier])]
        if not len(earlier):
            break
        later = earlier + distance
        matches = 2 * (np.minimum(end[earlier], end[later]) - first[later]) >= np.maximum(size[earlier], size[later])
        total[earlier] += matches * exact[later]
        total[later] += matches * exact[earlier]
    return np.asarray(total[np.argsort(order)])
