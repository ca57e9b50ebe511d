"""An index of a long essay's substrings, so that looking for a span does not read the whole essay."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

LENGTHS = (4, 8, 16, 32)
"""Short substrings survive many typos, and long ones tell apart the spans of a repetitive essay."""
_SUBSTRINGS, _PLACES = 48, 32
"""The most substrings of a span that vote on where it starts, and the most places that each votes for."""
_TOLERANCE = 16
"""Votes for starts that are this close count together, since a changed word shifts what follows it."""


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)


def _hashes(text: str) -> Iterator[np.ndarray]:
    """For each of `LENGTHS`, a hash of the substring at each position, whatever the case of its ASCII letters."""
    hashes, length = code_points(text) | 32, 1
    while length < LENGTHS[-1]:
        hashes = hashes[:-length] * np.uint32(2654435761) + hashes[length:]
        hashes ^= hashes >> 15
        length *= 2
        if length in LENGTHS:
            yield hashes


class Substrings:
    def __init__(self, text: str) -> None:
        self._hashes, orders = [], []
        for hashes in _hashes(text):
            orders.append(np.argsort(hashes, kind="stable").astype(np.int32))
            self._hashes.append(hashes[orders[-1]])
        self._offsets = np.cumsum([0, *map(len, orders)])
        self._positions = np.concatenate(orders)
        self._first_free: dict[int, int] = {}

    def _rarest(self, span: str) -> np.ndarray:
        """(S, 3) for a sample of its substrings, rarest first: the start in the span, and the range in `_positions`."""
        found = []
        for offset, known, own in zip(self._offsets, self._hashes, _hashes(span), strict=False):
            starts = np.arange(0, len(own), len(own) // _SUBSTRINGS + 1)
            first, end = (offset + known.searchsorted(own[starts], side) for side in ("left", "right"))
            found.append(np.stack([starts, first, end], axis=1))
        rows = np.concatenate(found)
        return rows[np.argsort(rows[:, 2] - rows[:, 1], kind="stable")]

    def possible_starts(self, span: str) -> list[int]:
        """In order, and among them every exact match of a span of at least `LENGTHS[0]` characters."""
        at, first, end = self._rarest(span)[0]
        return [start for start in (self._positions[first:end] - at).tolist() if start >= 0]

    def likely_starts(self, span: str, taken: bytearray, count: int) -> list[int]:
        """Roughly where text like the span starts, outside the characters that are `taken`, which only grow."""
        rows = self._rarest(span)
        votes: Counter[int] = Counter()
        for at, first, end in rows[rows[:, 2] > rows[:, 1]][:_SUBSTRINGS].tolist():
            free = self._first_free.get(first, first)
            while free < end and taken[self._positions[free]]:
                free += 1
            self._first_free[first] = free
            for position in self._positions[free : min(end, free + _PLACES)].tolist():
                if not taken[position]:
                    votes[(position - at) // _TOLERANCE] += 10**6 // (end - first) + 1
        return [place * _TOLERANCE for place in sorted(votes, key=lambda place: (-votes[place], place))[:count]]
