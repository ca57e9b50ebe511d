"""Predictions against the truth, both (N, K), drawn on matplotlib's axes."""

from collections.abc import Callable
from functools import partial, singledispatch
from typing import Any

import numpy as np

from readability_lightning.core.targets import Categorical, Continuous, Rubric, Target

Plots = dict[str, Callable[..., None]]
"""By title, functions of matplotlib's `axes`, `true` and `predicted`."""


@singledispatch
def plots_for(target: Target) -> Plots:
    """The plots that suit this type of target. TensorBoard shows the first."""
    return {}


@plots_for.register
def _(target: Continuous) -> Plots:
    return {"Predicted against true": scatter}


@plots_for.register
def _(target: Rubric) -> Plots:
    return {f"Predicted against true: {name}": partial(_one_trait, column=k) for k, name in enumerate(target.names)}


def _one_trait(axes: Any, true: np.ndarray, predicted: np.ndarray, column: int) -> None:
    if (rated := ~np.isnan(true[:, column])).any():
        scatter(axes, true[rated, column], predicted[rated, column])


@plots_for.register
def _(target: Categorical) -> Plots:
    drawn = {"Confusion": confusion, "Calibration": calibration}
    return {title: partial(draw, classes=target.classes) for title, draw in drawn.items()}


def _literal(names: list[str]) -> list[str]:
    return [name[:14].replace("$", r"\$") for name in names]  # matplotlib reads $ as mathematics


def scatter(axes: Any, true: np.ndarray, predicted: np.ndarray) -> None:
    axes.scatter(true, predicted, s=8, alpha=0.4, linewidths=0, rasterized=True)
    axes.axline((true.mean(), true.mean()), slope=1, color="grey", linewidth=1)
    axes.set(xlabel="true", ylabel="predicted")


def confusion(axes: Any, true: np.ndarray, predicted: np.ndarray, classes: list[str]) -> None:
    from sklearn.metrics import ConfusionMatrixDisplay

    ConfusionMatrixDisplay.from_predictions(
        true.argmax(1),
        predicted.argmax(1),
        labels=range(len(classes)),
        display_labels=_literal(classes),
        include_values=len(classes) <= 12,
        values_format="d",
        cmap="Blues",
        ax=axes,
        colorbar=False,
    )


def calibration(axes: Any, true: np.ndarray, predicted: np.ndarray, classes: list[str]) -> None:
    """For each class, in up to ten equally full bins of its probability."""
    axes.axline((0, 0), slope=1, color="grey", linewidth=1)
    lines = []
    for said, seen in zip(predicted.T, true.T, strict=True):
        bins = np.array_split(np.argsort(said), min(10, 1 + len(said) // 20))
        lines += axes.plot(
            [said[rows].mean() for rows in bins], [seen[rows].mean() for rows in bins], ".-", linewidth=1
        )
    axes.set(xlabel="predicted probability", ylabel="share of rows", xlim=(0, 1), ylim=(0, 1))
    axes.legend(lines[:12], _literal(classes[:12]), frameon=False, fontsize=8)
