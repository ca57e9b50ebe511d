"""One number on any scale."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require
from readability_lightning.core.table import numbers
from readability_lightning.core.targets.base import Metrics, Target


@dataclass(frozen=True)
class Continuous(Target):
    metric: ClassVar[str] = "rmse"

    levels: list[float] | None = None
    """The steps of the rating scale, if the labels come from one."""
    margin: float | None = None
    """Half the width of the 90% interval."""
    ranks: list[list[float]] | None = None
    """Training labels, and the percentage of training rows below each, with ties counting half."""
    type: Literal["continuous"] = "continuous"

    @classmethod
    def learn(cls, corpus: Corpus) -> Self:
        values = cls().parse(corpus)
        low, high = values.min(), values.max()
        require(low < high, f"{corpus.source}: every target is {low:g}, so there is nothing to learn.")
        for step in (1.0, 0.5):
            if (values % step == 0).all() and (high - low) / step <= 100:
                return cls(levels=np.arange(low, high + step / 2, step).tolist())
        return cls()

    @property
    def directions(self) -> dict[str, int]:
        return {"rmse": 1, "mae": 1, "pearson": -1, "spearman": -1} | ({"qwk": -1} if self.levels else {})

    @property
    def columns(self) -> list[str]:
        return ["score"]

    @property
    def true_columns(self) -> list[str]:
        return ["target"]

    def parse(self, corpus: Corpus) -> np.ndarray:
        return numbers(corpus.labels.iloc[:, 0], corpus.source, corpus.decimal)[:, None]

    def strata(self, true: np.ndarray) -> np.ndarray:
        return np.searchsorted(bin_edges(true[:, 0], min(10, 1 + len(true) // 10)), true[:, 0])

    def losses(self, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return (true[:, 0] - predicted[:, 0]) ** 2

    def from_mean_loss(self, loss: float) -> float:
        return math.sqrt(loss)

    def other_metrics(self, true: np.ndarray, predicted: np.ndarray) -> Metrics:
        from sklearn.metrics import cohen_kappa_score

        pair = pd.DataFrame(np.hstack([true, predicted]))
        varies = pair.nunique().min() > 1
        metrics: Metrics = {"mae": float(np.abs(true - predicted).mean())}
        for method in ("pearson", "spearman"):
            metrics[method] = float(pair.corr(method).iloc[0, 1]) if varies else None
        if self.levels:
            steps = [np.abs(values - self.levels).argmin(1) for values in (true, predicted)]
            metrics["qwk"] = None
            if len(np.unique(steps)) > 1:
                metrics["qwk"] = float(cohen_kappa_score(*steps, labels=range(len(self.levels)), weights="quadratic"))
        return metrics

    @property
    def xgboost_objective(self) -> dict[str, Any]:
        return {"objective": "reg:squarederror"}

    def cases(self, true: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return np.arange(len(true)), true[:, 0], np.ones(len(true))

    def fit_linear(self, inputs: np.ndarray, true: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.linear_model import Ridge

        ridge = Ridge(penalty).fit(inputs, true[:, 0])
        return ridge.coef_[None], np.array([ridge.intercept_])

    def with_training(self, true: np.ndarray) -> Self:
        ordered = np.sort(true[:, 0])
        labels = np.unique(np.quantile(ordered, np.linspace(0, 1, 201), method="nearest"))
        below = (np.searchsorted(ordered, labels, "left") + np.searchsorted(ordered, labels, "right")) / 2
        return replace(self, ranks=[labels.tolist(), (100 * below / len(ordered)).tolist()])

    def with_errors(self, true: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> Self:
        """Split conformal prediction in which groups, not rows, are exchangeable: each group weighs the same."""
        errors = np.abs(true - predicted)[:, 0]
        _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        order = np.argsort(errors)
        # The new text's group counts as one more, of infinite error. That leaves no margin below 9 groups.
        rank = np.searchsorted(np.cumsum(1 / sizes[numbers[order]]), 0.9 * (len(sizes) + 1) - 1e-6)
        return replace(self, margin=float(errors[order[rank]]) if rank < len(errors) else None)

    @property
    def bounds(self) -> tuple[float, float]:
        """The ends of the rating scale, or infinities if the labels do not look like ratings."""
        if self.levels:
            return self.levels[0], self.levels[-1]
        low, high = (self.ranks[0][0], self.ranks[0][-1]) if self.ranks else (-math.inf, math.inf)
        if not 0 <= low < high <= 100:
            return -math.inf, math.inf
        step = 1 if high <= 20 else 10  # means of several ratings seldom reach the ends: 1.2 to 4.75 is 1 to 5
        return math.floor(low / step) * step, math.ceil(high / step) * step

    def bounded(self, predicted: np.ndarray) -> np.ndarray:
        return predicted.clip(*self.bounds)

    def table(self, predicted: np.ndarray) -> pd.DataFrame:
        score, margin = self.bounded(predicted)[:, 0], np.nan if self.margin is None else self.margin
        percentile = np.interp(score, self.ranks[0], self.ranks[1], 0, 100).round(1) if self.ranks else np.nan
        low, high = self.bounded(score - margin), self.bounded(score + margin)
        return pd.DataFrame({"score": score, "low": low, "high": high, "percentile": percentile})

    def notes(self) -> list[str]:
        low, high = self.bounds
        scale = [f"Scores stay on the labels' scale, {low:g} to {high:g}."] if math.isfinite(low) else []
        if self.margin is None:
            return ["Scores have no intervals, which take 9 or more validated texts, in as many groups.", *scale]
        return [f"A score's 90% interval, low to high, is ± {self.margin:.3g}.", *scale]

    def shown(self, values: np.ndarray) -> list[Any]:
        return list(values[:, 0].tolist())

    def spread(self, true: np.ndarray) -> dict[str, int]:
        if self.levels and len(self.levels) <= 12:
            return {f"{level:g}": int((true == level).sum()) for level in self.levels}
        counts, edges = np.histogram(true, 8)
        return {f"{a:.4g} to {b:.4g}": int(count) for (a, b), count in zip(pairwise(edges), counts, strict=True)}


def bin_edges(values: np.ndarray, bins: int) -> np.ndarray:
    """Inner edges of about equally full bins, for `searchsorted`. Ties on a short scale give fewer bins."""
    distinct = np.unique(values)
    if len(distinct) <= bins:
        return (distinct[1:] + distinct[:-1]) / 2
    below = np.searchsorted(distinct, np.quantile(values, np.arange(1, bins) / bins), side="right") - 1
    below = np.unique(below.clip(max=len(distinct) - 2))
    return (distinct[below] + distinct[below + 1]) / 2  # between values, so that rounding moves none across
