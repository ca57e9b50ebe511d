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
    """The N rows outside the hold-out. A head learns from the mask `fit`, and predicts the mask `check`."""

    target: Target
    true: np.ndarray
    groups: np.ndarray
    fit: np.ndarray
    check: np.ndarray


def head_in_context(rows: Rows, inputs: np.ndarray, context: Context) -> FittedHead:
    """For spans and essays."""
    target, true, groups, fit, check = rows
    head, second, penalty = fit_levels(target, inputs[fit], context.take(fit), true[fit], groups[fit])
    predicted = target.from_margin(context.take(check).margins(second, head.margins(inputs[check])))
    return FittedHead(head, penalty, {CONTEXT: second.arrays()}, predicted)


def head_alone(rows: Rows, even: np.ndarray, opening_first: np.ndarray) -> FittedHead:
    """For other texts. It reads the better of the two inputs (N, C)."""
    target, true, groups, fit, check = rows
    true, groups, inputs = true[fit], groups[fit], even
    files: dict[str, dict[str, np.ndarray]] = {}
    (head, unseen, penalty), rival = (fit_ridge(own[fit], true, groups) for own in (even, opening_first))
    if clearly_better(rival[1], unseen, true, groups):
        (head, unseen, penalty), inputs, files[OPENING] = rival, opening_first, {"weights": OPENING_FIRST}
    if isinstance(target, Categorical):
        head, penalty = fit_head(target, inputs[fit], true, groups)
    elif curve := Curve.fit(unseen, true):
        return FittedHead(head, penalty, files | {CURVE: curve._asdict()}, curve.of(head.margins(inputs[check])))
    return FittedHead(head, penalty, files, head.predict(target, inputs[check]))
