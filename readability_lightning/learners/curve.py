"""A rising curve that bends a linear model's outputs, since ratings often level off towards the ends of their scale."""

import math
from typing import NamedTuple

import numpy as np

KNOTS = np.linspace(0.005, 0.995, 41)
"""As quantiles of the outputs for the rated rows."""
LEAST_SLOPE = 0.25
"""So that the curve keeps the order of any two texts."""
LEAST_ROWS = 300


class Curve(NamedTuple):
    """For each of K traits. Beyond its outer knots, a curve goes on with slope 1."""

    knots: np.ndarray
    """(K, KNOTS)"""
    shifts: np.ndarray
    """(K, KNOTS) what is added to an output at each knot."""

    @classmethod
    def fit(cls, unseen: np.ndarray, true: np.ndarray) -> "Curve | None":
        """From outputs (N, K) for rows that the model was not fitted on. None if straight lines are as good."""
        knots = np.ascontiguousarray(np.nanquantile(np.where(np.isnan(true), np.nan, unseen), KNOTS, axis=0).T)
        shifts = np.array([_shifts(*own) for own in zip(knots, unseen.T, true.T, strict=True)])
        return cls(knots, shifts) if shifts.any() else None

    def of(self, outputs: np.ndarray) -> np.ndarray:
        """(N, K) → (N, K)"""
        return outputs + np.column_stack([np.interp(*own) for own in zip(outputs.T, *self, strict=True)])


def _shifts(knots: np.ndarray, unseen: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Those of a cubic, if it beats a line by the Bayesian information criterion."""
    unseen, true = unseen[~np.isnan(true)], true[~np.isnan(true)]
    if len(np.unique(unseen)) < LEAST_ROWS:
        return np.zeros_like(knots)
    line, cubic = (np.polynomial.Polynomial.fit(unseen, true, degree) for degree in (1, 3))
    straight, bent = (((fitted(unseen) - true) ** 2).sum() for fitted in (line, cubic))
    if bent >= straight * math.exp(-2 * math.log(len(true)) / len(true)):
        return np.zeros_like(knots)
    values = np.cumsum([0, *np.diff(cubic(knots)).clip(LEAST_SLOPE * np.diff(knots))])
    shifts = values - knots
    return np.asarray(shifts + (true - unseen - np.interp(unseen, knots, shifts)).mean())
