"""Fitting one of a probe's heads, with whatever goes with it."""

from typing import NamedTuple

import numpy as np

from readability_lightning.core.targets import Categorical, Target
from readability_lightning.kinds.probe import CONTEXT, CURVE, OPENING
from readability_lightning.kinds.probe.context import Context, fit_levels
from readability_lightning.kinds.probe.opening import OPENING_FIRST, clearly_better
from readability_lightning.learners.curve import Curve
from readability_lightning.learners.linear import LinearHead, fit_head, fit_ridge


class FittedHead(NamedTuple):
    linear: LinearHead
    penalty: float
    files: dict[str, dict[str, np.ndarray]]
    """The arrays of its other parts, by file name."""
    predicted: np.ndarray
    """For the rows `check`."""


class Rows(NamedTuple):
    """Of N rows, a head learns from the mask `fit`, and predicts the mask `check`."""

    target: Target
    true: np.ndarray
    """(N, K)"""
    groups: np.ndarray
    fit: np.ndarray
    check: np.ndarray


def head_in_context(rows: Rows, inputs: np.ndarray, leading: np.ndarray, context: Context) -> FittedHead:
    """For spans and essays."""
    target, true, groups, fit, check = rows
    head, second, penalty = fit_levels(target, inputs[fit], leading[fit], context.take(fit), true[fit], groups[fit])
    margins = context.take(check).margins(target, second, head.margins(inputs[check]), leading[check])
    return FittedHead(head, penalty, {CONTEXT: second.arrays()}, target.from_margin(margins))


def head_alone(rows: Rows, choices: list[np.ndarray]) -> FittedHead:
    """For other texts. `choices` are inputs (N, C): the plain means and, if there are any, those `OPENING_FIRST`."""
    target, true, groups, fit, check = rows
    true, groups = true[fit], groups[fit]
    heads, unseen, penalties = zip(*(fit_ridge(own[fit], true, groups) for own in choices), strict=True)
    chosen = int(len(choices) > 1 and clearly_better(unseen[1], unseen[0], true, groups))
    inputs, head, penalty = choices[chosen], heads[chosen], penalties[chosen]
    files = {OPENING: {"weights": OPENING_FIRST}} if chosen else {}
    if isinstance(target, Categorical):
        head, penalty = fit_head(target, inputs[fit], true, groups)
    elif curve := Curve.fit(unseen[chosen], true):
        return FittedHead(head, penalty, files | {CURVE: curve._asdict()}, curve.of(head.margins(inputs[check])))
    return FittedHead(head, penalty, files, head.predict(target, inputs[check]))
