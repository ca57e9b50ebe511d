"""A text's length and structure, and whether they bear on its rating, as an essay's do."""

import re

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.data.prose import paragraph_breaks, unwrapped

LEAST_LENGTH = 150
"""In characters. A model of single sentences reads a longer text in pieces, whatever their lengths say."""
LEAST_RANGE = 1.6
"""The 90th percentile of length ÷ the 10th. Excerpts that were cut to one size stay below it."""
LEAST_CORRELATION, LEAST_Z = 0.15, 2.5


def length_matters(corpus: Corpus, true: np.ndarray) -> bool:
    """Whether these are *essays*: whole texts whose lengths differ, and correlate with a target beyond chance."""
    if "start" in corpus.units:
        return False
    lengths = pd.Series(corpus.lengths())
    short, usual, long = lengths.quantile([0.1, 0.5, 0.9])
    if usual < LEAST_LENGTH or long < LEAST_RANGE * short:
        return False
    labels = pd.DataFrame(true)
    correlations = labels.assign(length=lengths).corr("spearman")["length"].drop("length").abs().to_numpy()
    return bool(((correlations >= LEAST_CORRELATION) & (correlations * np.sqrt(labels.count()) >= LEAST_Z)).any())


def plain_signs(corpus: Corpus, essays: bool) -> pd.DataFrame:
    """By what is measured, lengths from which a reader can tell which end of a scale is which."""
    lengths = corpus.lengths()
    words = np.array([len(text.split()) for text in corpus.unit_texts()]).clip(1)
    return pd.DataFrame({"words": (lengths + 1) / words} | ({"texts": lengths} if essays else {}))


def paragraphs(corpus: Corpus) -> np.ndarray:
    """(N,) in each row's document."""
    texts = corpus.with_breaks or corpus.texts
    return np.array([1 + len(paragraph_breaks(texts[document])) for document in corpus.units["document"]])


def structure(corpus: Corpus) -> np.ndarray:
    """(N, 5) logarithms of the numbers of characters, words, distinct words, sentences and paragraphs.

    Stored networks and probes depend on these columns.
    """
    rows = []
    for text in map(unwrapped, corpus.unit_texts()):
        words = re.findall(r"\w+", text.casefold())
        rows.append([len(text), len(words), len(set(words)), len(re.findall(r"[.!?…。！？]+", text))])
    return np.log1p(np.column_stack([np.reshape(rows, (-1, 4)), paragraphs(corpus)]))
