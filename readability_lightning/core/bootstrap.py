"""The headline metric on bootstrap resamples."""

import numpy as np

from readability_lightning.core.resampling import Sample, interval
from readability_lightning.core.targets import Target


def resampled(target: Target, true: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The headline metric on each resample. The same groups give the same resamples, so differences are paired."""
    return target.headlines(true, predicted, Sample.of(groups))[1:]


def gain(
    target: Target, true: np.ndarray, before: np.ndarray, after: np.ndarray, groups: np.ndarray
) -> tuple[float, list[float]]:
    """The fall in the headline metric, and its paired interval."""
    draws = resampled(target, true, before, groups) - resampled(target, true, after, groups)
    return target.headline(true, before) - target.headline(true, after), interval(draws)
