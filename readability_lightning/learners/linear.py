"""A regularised linear head on frozen vectors."""

import warnings
from typing import NamedTuple

import numpy as np

from readability_lightning.core.targets import Target
from readability_lightning.data.folds import inner_splits

STRENGTHS = np.logspace(3, -3, 13)
"""Penalties to try, strongest first, for each standardised input."""


class LinearHead(NamedTuple):
    weight: np.ndarray
    """(K, D)"""
    bias: np.ndarray
    """(K,)"""

    def predict(self, target: Target, vectors: np.ndarray) -> np.ndarray:
        return target.from_margin(vectors @ self.weight.T + self.bias)


def fit_head(target: Target, vectors: np.ndarray, true: np.ndarray, groups: np.ndarray) -> tuple[LinearHead, float]:
    """The head and its penalty, which is chosen on splits of these same rows."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler()
    inputs, splits = scaler.fit_transform(vectors), inner_splits(groups)
    penalties = STRENGTHS * inputs.shape[1]

    def loss(penalty: float, fit: np.ndarray, check: np.ndarray) -> float:
        head = LinearHead(*target.fit_linear(inputs[fit], true[fit], penalty))
        return float(target.losses(true[check], head.predict(target, inputs[check])).sum())

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early only regularises further
        losses: list[float] = []
        for penalty in penalties:
            losses.append(sum(loss(penalty, *split) for split in splits))
            if losses[-1] > 1.02 * min(losses):  # past the best, and weaker penalties are slower to fit
                break
        best = float(penalties[np.argmin(losses)])
        weight, bias = target.fit_linear(inputs, true, best)
    weight = weight / scaler.scale_
    return LinearHead(np.ascontiguousarray(weight), bias - weight @ scaler.mean_), best
