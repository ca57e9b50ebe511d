"""Clauses: the pieces of a text at whose edges a span may start or end, and their places in the text.

Stored segmentation runs depend on these rules and columns: a change moves their answers.
"""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.data.prose import paragraph_breaks

CLAUSE, SENTENCE, PARAGRAPH, DOCUMENT = range(4)
"""The values of the column `opens`: the largest part of the text that a clause is the first of."""
MOST_WORDS = 40
"""A longer stretch without a mark is cut into equal pieces."""

LAYOUT_WIDTH = 43
"""The columns of `layout`."""

_SENTENCE_END = re.compile(r"""(?<![.!?…])[.!?…]++["')\]]*+(?:\s++|(?<=[a-z].)(?=[A-Z][a-z]))|[。！？]++[」』）]*+""")
_CLAUSE_END = re.compile(r"""[,;:]["')]*+\s++|[，；：]|(?<=\w)\s++(?=(?:because|but)\s)""")
_WORD = re.compile(r"\S{1,200}")


def split_clauses(text: str) -> list[tuple[int, int, int]]:
    """Each clause's start and end, and what it opens. Together they hold all but whitespace."""
    cuts = {end.end(): CLAUSE for end in _CLAUSE_END.finditer(text)}
    cuts |= {end.end(): SENTENCE for end in _SENTENCE_END.finditer(text)}
    cuts |= dict.fromkeys([0, *paragraph_breaks(text), len(text)], PARAGRAPH)
    clauses: list[tuple[int, int, int]] = []
    for start, end in pairwise(sorted(cuts)):
        words = [word.span() for word in _WORD.finditer(text, start, end)]
        pieces = -(-len(words) // MOST_WORDS)
        for piece in range(pieces):
            first, last = len(words) * piece // pieces, len(words) * (piece + 1) // pieces - 1
            clauses.append((words[first][0], words[last][1], CLAUSE if piece else cuts[start] if clauses else DOCUMENT))
    return clauses


def parts(opens: np.ndarray, level: int) -> np.ndarray:
    """(N,) the number of each clause's sentence, paragraph or document, from 0 and across documents."""
    return np.cumsum((opens >= level) | (np.arange(len(opens)) == 0)) - 1


def layout(corpus: Corpus) -> np.ndarray:
    """(N, F) each clause's size, its punctuation and its place in its sentence, paragraph and document, all near 1."""
    opens, texts = corpus.units["opens"].to_numpy(), corpus.unit_texts()
    size = pd.Series([len("".join(text.split())) for text in texts], dtype=float)
    closes, columns = np.append(opens[1:], DOCUMENT), [np.log1p(size) - 3.5]
    for level in (SENTENCE, PARAGRAPH, DOCUMENT):
        within = size.groupby(parts(opens, level))
        whole, before = within.transform("sum"), within.cumsum() - size
        columns += [
            opens >= level,
            closes >= level,
            before / whole.clip(1),
            np.log1p(whole).clip(0, 9) - 3 - 1.5 * level,
        ]
        columns += [np.log1p(amount).clip(0, 9) / 4 for amount in (before, whole - before - size)]
    for part, within_level in ((SENTENCE, PARAGRAPH), (SENTENCE, DOCUMENT), (PARAGRAPH, DOCUMENT)):
        number = pd.Series(parts(opens, part))
        within = number.groupby(parts(opens, within_level))
        for distance in (number - within.transform("min"), within.transform("max") - number):
            columns += [distance == 0, distance == 1, distance.clip(0, 10) / 5]
    columns += [
        [bool(re.search(mark, text)) for text in texts] for mark in (r"\?", "!", '"', r"\d", r"^\W*[a-z]", ",$")
    ]
    return np.column_stack([np.asarray(column, dtype=np.float32) for column in columns])
