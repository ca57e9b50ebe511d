"""Means on the rows as they are and on bootstrap resamples of them, all at once. A group's rows are drawn together."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

RESAMPLES = 2000
MOST_GROUPS = 10_000
"""More groups than this are drawn in bundles, which gives the same spread in less time."""


@lru_cache(1)
def _draws(groups: int) -> np.ndarray:
    random, counts = np.random.default_rng(0), np.ones((1 + RESAMPLES, groups))
    for row in counts[1:]:
        row[:] = np.bincount(random.integers(groups, size=groups), minlength=groups)
    return counts


@dataclass(frozen=True)
class Sample:
    """Of N rows. Each result is (1 + resamples,): first for the rows as they are. It is NaN where there are none."""

    counts: np.ndarray
    """(1 + resamples, groups) how often each group is drawn."""
    groups: np.ndarray
    """(N,)"""
    rows: np.ndarray
    """(N,) a mask of the rows that count."""

    @classmethod
    def of(cls, groups: np.ndarray) -> "Sample":
        """The same groups give the same resamples, so differences are paired."""
        numbers = np.unique(groups, return_inverse=True)[1] % MOST_GROUPS
        return cls(_draws(int(numbers.max()) + 1), numbers, np.ones(len(groups), dtype=bool))

    @classmethod
    def plain(cls, size: int) -> "Sample":
        """Without resamples."""
        return cls(np.ones((1, 1)), np.zeros(size, dtype=int), np.ones(size, dtype=bool))

    def among(self, rows: np.ndarray) -> "Sample":
        return self if rows[self.rows].all() else replace(self, rows=self.rows & rows)

    @cached_property
    def _present(self) -> tuple[np.ndarray, np.ndarray]:
        """The counts of the groups that have a row, and each row's place among them. A subgroup has few."""
        present, places = np.unique(self.groups[self.rows], return_inverse=True)
        return self.counts if len(present) == self.counts.shape[1] else self.counts[:, present], places

    def total(self, values: np.ndarray) -> np.ndarray:
        counts, places = self._present
        return np.asarray(counts @ np.bincount(places, values[self.rows]))

    @cached_property
    def size(self) -> np.ndarray:
        return self.total(self.rows)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return ratio(self.total(values), self.size)

    def covariance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Divided by the number of rows."""
        first, second = (values - values[self.rows.argmax()] for values in (first, second))  # or large values cancel
        return self.mean(first * second) - self.mean(first) * self.mean(second)

    def deviation(self, values: np.ndarray) -> np.ndarray:
        """The sample standard deviation, which divides by one less than the number of rows."""
        size = self.size
        return np.sqrt(ratio(self.covariance(values, values).clip(0) * size, size - 1))


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """NaN unless the divisor is above 0."""
    return np.asarray(above / np.where(below > 0, below, np.nan))


def interval(resamples: np.ndarray) -> list[float]:
    """The middle 95%, of those that are defined."""
    return list(np.nanquantile(resamples, [0.025, 0.975]).tolist())
