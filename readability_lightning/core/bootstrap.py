"""95% percentile intervals. Rows of one group are drawn together."""

import numpy as np

from readability_lightning.core.targets import Target

RESAMPLES = 2000
MOST_GROUPS = 10_000
"""More groups than this are drawn in bundles, which gives the same spread in less time."""


def resampled(target: Target, true: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The headline metric on each resample. The same groups give the same resamples, so differences are paired."""
    groups = np.unique(groups, return_inverse=True)[1] % MOST_GROUPS
    losses, sizes = np.bincount(groups, target.losses(true, predicted)), np.bincount(groups)
    random = np.random.default_rng(0)
    draws = (random.integers(len(sizes), size=len(sizes)) for _ in range(RESAMPLES))
    return np.array([target.from_mean_loss(losses[draw].sum() / sizes[draw].sum()) for draw in draws])


def gain(
    target: Target, true: np.ndarray, before: np.ndarray, after: np.ndarray, groups: np.ndarray
) -> tuple[float, list[float]]:
    """The fall in the headline metric, and its paired interval."""
    draws = resampled(target, true, before, groups) - resampled(target, true, after, groups)
    return target.headline(true, before) - target.headline(true, after), interval(draws)


def interval(resamples: np.ndarray) -> list[float]:
    return list(np.quantile(resamples, [0.025, 0.975]).tolist())
