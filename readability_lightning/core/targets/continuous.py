"""One number on any scale."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from readability_lightning.core import plots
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
    hard_end: str = "low"
    """The end of the scale at which the training texts have longer words."""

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

    def with_training(self, true: np.ndarray, texts: list[str]) -> Self:
        ordered = np.sort(true[:, 0])
        labels = np.unique(np.quantile(ordered, np.linspace(0, 1, 201), method="nearest"))
        below = (np.searchsorted(ordered, labels, "left") + np.searchsorted(ordered, labels, "right")) / 2
        word_lengths = np.array([len("".join(words)) / len(words) for words in map(str.split, texts)])
        rising = (true[:, 0] - true.mean()) @ word_lengths > 0
        ranks = [labels.tolist(), (100 * below / len(ordered)).tolist()]
        return replace(self, ranks=ranks, hard_end="high" if rising else "low")

    def with_errors(self, true: np.ndarray, predicted: np.ndarray) -> Self:
        errors = np.sort(np.abs(true - predicted)[:, 0])
        rank = math.ceil(0.9 * (len(errors) + 1))  # split conformal; undefined below 9 rows
        return replace(self, margin=float(errors[rank - 1]) if rank <= len(errors) else None)

    def table(self, predicted: np.ndarray) -> pd.DataFrame:
        score, margin = predicted[:, 0], np.nan if self.margin is None else self.margin
        percentile = np.interp(score, self.ranks[0], self.ranks[1], 0, 100).round(1) if self.ranks else np.nan
        return pd.DataFrame({"score": score, "low": score - margin, "high": score + margin, "percentile": percentile})

    def notes(self) -> list[str]:
        if self.margin is None:
            return ["Scores have no intervals, which take 9 or more validated rows."]
        return [f"A score's 90% interval, low to high, is ± {self.margin:.3g}."]

    def shown(self, values: np.ndarray) -> list[Any]:
        return list(values[:, 0].tolist())

    def spread(self, true: np.ndarray) -> dict[str, int]:
        if self.levels and len(self.levels) <= 12:
            return {f"{level:g}": int((true == level).sum()) for level in self.levels}
        counts, edges = np.histogram(true, 8)
        return {f"{a:.4g} to {b:.4g}": int(count) for (a, b), count in zip(pairwise(edges), counts, strict=True)}

    def plots(self) -> dict[str, Callable[..., None]]:
        return {"Predicted against true": plots.scatter}


def bin_edges(values: np.ndarray, bins: int) -> np.ndarray:
    """Inner edges of about equally full bins, for `searchsorted`. Ties on a short scale give fewer bins."""
    distinct = np.unique(values)
    if len(distinct) <= bins:
        return (distinct[1:] + distinct[:-1]) / 2
    below = np.searchsorted(distinct, np.quantile(values, np.arange(1, bins) / bins), side="right") - 1
    below = np.unique(below.clip(max=len(distinct) - 2))
    return (distinct[below] + distinct[below + 1]) / 2  # between values, so that rounding moves none across
