"""Giving a text's opening more weight than its end, where the raters did.

A passage is read as `PARTS` units of equal length, whose means are then weighted. A text that is longer than the
training texts has several passages, so its first paragraph does not decide its score.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from readability_lightning.core.corpus import Example, Result

PARTS = 16
"""Stored runs depend on this number."""
EVEN = np.ones(PARTS)
OPENING_FIRST = (np.arange(PARTS) + 0.5) ** -0.5
"""The first quarter gets 46% of the weight, and the last 14%. A free fit to CommonLit's ratings gives much the same."""


def in_parts(example: Example) -> Example:
    """Part p of row r gets the row number r × `PARTS` + p."""
    rows, ranges = [], []
    for row, (start, end) in zip(example.rows, example.ranges["text"], strict=True):
        for passage in pairwise([start, *(cut for cut in example.cuts if start < cut < end), end]):
            edges = np.ceil(np.linspace(*passage, PARTS + 1)).astype(int)
            parts = np.flatnonzero(np.diff(edges))
            rows.append(row * PARTS + parts)
            ranges.append(np.column_stack([edges[parts], edges[parts + 1]]))
    return replace(example, rows=np.concatenate(rows), ranges={"text": np.concatenate(ranges)}, features={})


def joined(parts: Result, weights: np.ndarray) -> Result:
    """From the result for examples `in_parts`, that for their rows. `weights` (PARTS,) are for each token."""
    rows, part = np.divmod(parts.rows, PARTS)
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    shares = (parts.sizes * weights[part]).astype(parts.values.dtype)[:, None]
    values = np.add.reduceat(shares * parts.values, firsts) / np.add.reduceat(shares, firsts)
    return Result(rows[firsts], values, np.add.reduceat(parts.sizes, firsts), parts.sequences)


def clearly_better(first: np.ndarray, second: np.ndarray, true: np.ndarray, groups: np.ndarray) -> bool:
    """Whether the first predictions (N, K) have less squared error than the second, by over a standard error."""
    by_row = np.nansum(((second - true) ** 2 - (first - true) ** 2) / np.nanvar(true, axis=0).clip(1e-12), axis=1)
    gains = np.bincount(np.unique(groups, return_inverse=True)[1], by_row)
    return bool(gains.mean() > gains.std() / np.sqrt(len(gains)))
