"""A document as a network takes it: overlapping windows, and the tokens of each unit."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from readability_lightning.core.corpus import Example
from readability_lightning.core.tokenizer import SpecialTokens


class Window(NamedTuple):
    """Tokens `start:end` are read; the states of `keep_start:keep_end` are kept."""

    start: int
    end: int
    keep_start: int
    keep_end: int


def plan_windows(length: int, capacity: int, context: int) -> list[Window]:
    """The fewest windows that keep each token once, with `context` tokens beyond each inner edge.

    They are equally long, so that none is a scrap and little is padding.
    """
    if length <= capacity:
        return [Window(0, length, 0, length)]
    inner = length - 2 * context
    count = math.ceil(inner / (capacity - 2 * context))
    cuts = [0, *(context + inner * i // count for i in range(1, count)), length]
    return [Window(max(a - context, 0), min(b + context, length), a, b) for a, b in pairwise(cuts)]


def frame(example: Example, special: SpecialTokens, window: int, context: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each window's ids, with the opening and closing tokens, and the positions in it whose states are kept."""
    capacity = special.capacity(window)
    opening, closing = (np.array(ids, dtype=np.int32) for ids in (special.opening, special.closing))
    return [
        (
            np.concatenate([opening, tokens[part.start : part.end], closing]),
            np.arange(part.keep_start, part.keep_end) - part.start + len(opening),
        )
        for tokens in np.split(example.tokens, example.cuts)
        for part in plan_windows(len(tokens), capacity, min(context, capacity // 4))
    ]


def members(ranges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(U, 2) ranges → each token in them (M,), its unit (M,), and the units' sizes (U,)."""
    sizes = ranges[:, 1] - ranges[:, 0]
    token = np.concatenate([np.arange(start, end) for start, end in ranges])
    return token, np.repeat(np.arange(len(ranges)), sizes), sizes
