"""The levels of a rating scale: finding them in a column of labels, and the cut points between them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.table import maybe_numbers
from readability_lightning.core.targets.categorical import class_key

CEFR = {"Pre-A1": 0.0} | {
    name + plus: number + 0.5 * len(plus)
    for number, name in enumerate(["A1", "A2", "B1", "B2", "C1", "C2"], 1)
    for plus in ("", "+")
}
MOST_LEVELS = 101
RARE = 0.05
"""Halves in a smaller share of the labels are disagreements that were split, and no levels."""
LEAST_ROWS, MOST_STRETCH = 20, 2.0
"""Fewer rows fit no cut points. Stretching further would only spread a weak model's noise over the scale."""


class Levels(NamedTuple):
    values: list[float]
    """Ascending."""
    names: list[str] | None = None
    """Of each, if they are words."""


def in_words(labels: "pd.Series[str]", given: Sequence[str], source: str) -> Levels | None:
    """The `given` words, numbered from 1, or CEFR's. None if the labels are numbers."""
    keys, numeric = set(map(class_key, labels.unique())), np.isfinite(maybe_numbers(labels))
    if not np.isfinite(maybe_numbers(pd.Series(given, dtype=str))).all():
        named = set(map(class_key, given))
        require(len(named) == len(given) > 1, f"--data.levels needs two or more different levels: {some(given, 20)}.")
        if keys <= named or not numeric.all():
            return Levels([float(number) for number in range(1, len(given) + 1)], list(given))
    if found := [number for name, number in CEFR.items() if class_key(name) in keys]:
        plus = any(number % 1 for number in found)
        used = {name: n for name, n in CEFR.items() if min(found) <= n <= max(found) and (plus or not n % 1)}
        if 2 * len(found) > len(keys):  # any others are then reported as slips
            return Levels(list(used.values()), list(used))
    if numeric.mean() < 0.5 and len(keys) <= 20 and any(re.search(r"[^\W\d]", key) for key in keys):
        raise UserError(
            f"{source}, line {labels.index[~numeric][0]}: column {labels.name!r} is not a number but a word, one of "
            f"{some(labels.str.strip().unique(), 20)}.\n"
            "Give their order, from the lowest: --data.levels '[low, mid, high]'."
        )
    return None


def in_numbers(values: np.ndarray, given: Sequence[str], column: str) -> list[float] | None:
    """The `given` numbers, or else even steps, if the labels are whole numbers or halves on a short scale."""
    low, high, named = values.min(), values.max(), np.unique(maybe_numbers(pd.Series(given, dtype=str)))
    if len(named) and np.isfinite(named).all():
        require(
            named[0] <= low and high <= named[-1],
            f"The labels in {column!r} run from {low:g} to {high:g}, beyond --data.levels. For targets on different "
            "scales, name each: --data.levels '{Ideas: [1, 2, 3], Style: [0, 1]}'.",
        )
        return list(named.tolist())
    if (values % 0.5).any() or high - low > 2**30:
        return None
    step = np.gcd.reduce((2 * (values - low)).astype(int)) / 2
    if len(np.unique(values)) < 5 or step > 25:  # a few labels, such as 1, 3 and 5, may merely skip some levels
        step = 1.0 if step % 1 == 0 else 0.5
    if step == 0.5 and not (low % 1 or high % 1) and (values % 1).astype(bool).mean() < RARE:
        step = 1.0
    return np.arange(low, high + step / 2, step).tolist() if (high - low) / step < MOST_LEVELS else None


def midpoints(levels: Sequence[float]) -> np.ndarray:
    return np.asarray(np.convolve(levels, [0.5, 0.5], "valid"))


def fit_cuts(levels: Sequence[float], true: np.ndarray, predicted: np.ndarray) -> list[float] | None:
    """The scores at which one level gives way to the next, from (N,) labels and predictions.

    A regression shrinks towards the mean, so rounding would under-use the outer levels. These cuts round predictions
    as if they had the labels' mean and spread, which of all linear changes gives the highest QWK.
    """
    if len(true) < LEAST_ROWS or not true.std():
        return None
    shrinking = max(predicted.std() / true.std(), 1 / MOST_STRETCH)
    return list((predicted.mean() + shrinking * (midpoints(levels) - true.mean())).tolist())
