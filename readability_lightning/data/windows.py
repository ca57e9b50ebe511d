"""Cutting a long document into overlapping windows."""

import math
from itertools import pairwise
from typing import NamedTuple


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
