"""Target types. Each owns how its labels are parsed, stratified, measured, fitted, plotted and shown.

Throughout, `true` and `predicted` are (N, K) arrays.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from readability_lightning.core import plots
from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.table import loose, numbers

Metrics = dict[str, Any]


@dataclass(frozen=True)
class Target(ABC):
    metric: ClassVar[str]
    """The headline metric; lower is better."""

    @property
    @abstractmethod
    def directions(self) -> dict[str, int]:
        """For each metric, 1 if lower is better and -1 if higher is."""

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """Names of the K predicted numbers."""

    @property
    @abstractmethod
    def true_columns(self) -> list[str]:
        """Names of the K true numbers, where both stand in one table."""

    @abstractmethod
    def parse(self, corpus: Corpus) -> np.ndarray:
        """The corpus's labels as (N, K) numbers."""

    @abstractmethod
    def strata(self, true: np.ndarray) -> np.ndarray:
        """(N,) integers that folds should balance."""

    @abstractmethod
    def losses(self, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """(N,) losses whose mean gives the headline metric, through `from_mean_loss`."""

    def from_mean_loss(self, loss: float) -> float:
        return float(loss)

    def headline(self, true: np.ndarray, predicted: np.ndarray) -> float:
        return self.from_mean_loss(self.losses(true, predicted).mean())

    @abstractmethod
    def other_metrics(self, true: np.ndarray, predicted: np.ndarray) -> Metrics:
        """Metrics beside the headline. One that is undefined on these rows is None."""

    def metrics(self, true: np.ndarray, predicted: np.ndarray, kinds: np.ndarray) -> Metrics:
        metrics = {self.metric: self.headline(true, predicted), **self.other_metrics(true, predicted)}
        by_type = {k: self.headline(true[kinds == k], predicted[kinds == k]) for k in sorted(set(kinds) - {""})}
        return metrics | ({f"{self.metric}_by_type": by_type} if by_type else {})

    def to_margin(self, predicted: np.ndarray) -> np.ndarray:
        """Predictions on the scale on which linear heads and trees add up."""
        return predicted

    def from_margin(self, margin: np.ndarray) -> np.ndarray:
        return margin

    @property
    @abstractmethod
    def xgboost_objective(self) -> dict[str, Any]: ...

    @abstractmethod
    def cases(self, true: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows, one label each and weights, for learners that take no soft labels."""

    @abstractmethod
    def fit_linear(self, inputs: np.ndarray, true: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """Weights (K, D) and biases (K,) of the margin, fitted to centred inputs (N, D) with an L2 penalty."""

    def with_training(self, true: np.ndarray, texts: list[str]) -> Self:
        """This target, having learnt from the training rows whatever `table` and explanations need."""
        return self

    def with_errors(self, true: np.ndarray, predicted: np.ndarray) -> Self:
        """This target, having learnt from out-of-fold errors whatever `table` needs."""
        return self

    @abstractmethod
    def table(self, predicted: np.ndarray) -> pd.DataFrame:
        """Predictions as users see them. A row of NaN stays empty."""

    @abstractmethod
    def shown(self, values: np.ndarray) -> list[Any]:
        """Each row of labels or predictions as one cell."""

    @abstractmethod
    def spread(self, true: np.ndarray) -> dict[str, int]:
        """The number of rows in each class, or in each stretch of the scale."""

    @abstractmethod
    def plots(self) -> dict[str, Callable[..., None]]:
        """By title, functions of matplotlib's `axes`, `true` and `predicted`."""

    def to_json(self) -> dict[str, Any]:
        return {"type": type(self).__name__.lower(), **asdict(self)}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> Target:
        fields = dict(stored)
        types: dict[str, type[Target]] = {"continuous": Continuous, "categorical": Categorical}
        return types[fields.pop("type")](**fields)


@dataclass(frozen=True)
class Continuous(Target):
    """One number on any scale."""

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

    def shown(self, values: np.ndarray) -> list[Any]:
        return list(values[:, 0].tolist())

    def spread(self, true: np.ndarray) -> dict[str, int]:
        if self.levels and len(self.levels) <= 12:
            return {f"{level:g}": int((true == level).sum()) for level in self.levels}
        counts, edges = np.histogram(true, 8)
        return {f"{a:.4g} to {b:.4g}": int(count) for (a, b), count in zip(pairwise(edges), counts, strict=True)}

    def plots(self) -> dict[str, Callable[..., None]]:
        return {"Predicted against true": plots.scatter}


@dataclass(frozen=True)
class Categorical(Target):
    """A probability for each class. Labels are one column of class names, or a column of probabilities a class."""

    metric: ClassVar[str] = "log_loss"
    MAX_CLASSES: ClassVar[int] = 100

    classes: list[str]

    @classmethod
    def learn(cls, corpus: Corpus, usual: tuple[str, ...] = ()) -> Self:
        """Classes in the `usual` order and spelling if they all are usual ones, else sorted."""
        soft = corpus.labels.shape[1] > 1
        classes = vocabulary(corpus.labels.columns if soft else corpus.labels.iloc[:, 0], usual)
        require(
            2 <= len(classes) <= cls.MAX_CLASSES,
            f"{corpus.source} needs 2 to {cls.MAX_CLASSES} classes but has {len(classes)}: {some(classes)}.\n"
            "Check --data.target_column.",
        )
        taken = set(classes) & {"fold", "label", "problem", "warning", "explanation"}
        require(not taken, f"{corpus.source}: the class {some(taken)} has the name of an output column. Rename it.")
        return cls(classes)

    @property
    def directions(self) -> dict[str, int]:
        return {"log_loss": 1, "accuracy": -1, "macro_f1": -1}

    @property
    def columns(self) -> list[str]:
        return self.classes

    @property
    def true_columns(self) -> list[str]:
        return [f"target_{name}" for name in self.classes]

    def parse(self, corpus: Corpus) -> np.ndarray:
        if corpus.labels.shape[1] > 1:
            return self._parse_soft(corpus)
        labels = corpus.labels.iloc[:, 0]
        index = labels.map(loose).map({loose(name): i for i, name in enumerate(self.classes)})
        unknown = labels[index.isna()]
        if len(unknown):
            raise UserError(
                f"{corpus.source}, line {unknown.index[0]}: the label {some(unknown[:1])} is not one of "
                f"the model's classes, {some(self.classes, 20)}."
            )
        return np.eye(len(self.classes))[index.to_numpy(int)]

    def _parse_soft(self, corpus: Corpus) -> np.ndarray:
        given = {loose(name): corpus.labels[name] for name in corpus.labels}
        require(
            set(given) == set(map(loose, self.classes)),
            f"{corpus.source}: the probability columns must be {some(self.classes, 20)}.",
        )
        true = np.stack([numbers(given[loose(name)], corpus.source, corpus.decimal) for name in self.classes], axis=1)
        bad = corpus.labels.index[(true < 0).any(1) | (np.abs(true.sum(1) - 1) > 0.02)]
        if len(bad):
            raise UserError(f"{corpus.source}, line {bad[0]}: probabilities must be 0 or more and add up to 1.")
        return true / true.sum(1, keepdims=True)

    def strata(self, true: np.ndarray) -> np.ndarray:
        return true.argmax(1)

    def losses(self, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return -(true * np.log(predicted.clip(1e-15))).sum(1)

    def other_metrics(self, true: np.ndarray, predicted: np.ndarray) -> Metrics:
        from sklearn.metrics import f1_score

        actual, chosen = true.argmax(1), predicted.argmax(1)
        f1 = f1_score(actual, chosen, average="macro", zero_division=0)
        return {"accuracy": float((actual == chosen).mean()), "macro_f1": float(f1)}

    def to_margin(self, predicted: np.ndarray) -> np.ndarray:
        return np.log(predicted.clip(1e-15))

    def from_margin(self, margin: np.ndarray) -> np.ndarray:
        odds = np.exp(margin - margin.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)

    @property
    def xgboost_objective(self) -> dict[str, Any]:
        return {"objective": "multi:softprob", "num_class": len(self.classes)}

    def cases(self, true: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, labels = np.nonzero(true)
        return rows, labels, true[rows, labels]

    def fit_linear(self, inputs: np.ndarray, true: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.linear_model import LogisticRegression

        # One average row of no particular class keeps a class that the rows lack possible.
        count = len(self.classes)
        rows, labels, weights = self.cases(np.vstack([true, np.full(count, 1 / count)]))
        inputs = np.vstack([inputs, np.zeros_like(inputs[0])])[rows]
        model = LogisticRegression(C=1 / penalty, max_iter=300).fit(inputs, labels, weights)
        missing = count - len(model.coef_)  # of two classes, scikit-learn models only the second
        return np.pad(model.coef_, [(missing, 0), (0, 0)]), np.pad(model.intercept_, (missing, 0))

    def table(self, predicted: np.ndarray) -> pd.DataFrame:
        label = np.where(np.isnan(predicted[:, 0]), "", np.array(self.classes)[predicted.argmax(1)])
        return pd.DataFrame(predicted, columns=self.classes).assign(label=label)

    def shown(self, values: np.ndarray) -> list[Any]:
        return [self.classes[row.argmax()] + f" ({row.max():.2f})" * bool(row.max() < 1) for row in values]

    def spread(self, true: np.ndarray) -> dict[str, int]:
        return dict(zip(self.classes, np.bincount(true.argmax(1), minlength=true.shape[1]).tolist(), strict=True))

    def plots(self) -> dict[str, Callable[..., None]]:
        drawn = {"Confusion": plots.confusion, "Calibration": plots.calibration}
        return {title: partial(draw, classes=self.classes) for title, draw in drawn.items()}


def bin_edges(values: np.ndarray, bins: int) -> np.ndarray:
    """Inner edges of about equally full bins, for `searchsorted`. Ties on a short scale give fewer bins."""
    distinct = np.unique(values)
    if len(distinct) <= bins:
        return (distinct[1:] + distinct[:-1]) / 2
    below = np.searchsorted(distinct, np.quantile(values, np.arange(1, bins) / bins), side="right") - 1
    below = np.unique(below.clip(max=len(distinct) - 2))
    return (distinct[below] + distinct[below + 1]) / 2  # between values, so that rounding moves none across


def vocabulary(names: Any, usual: tuple[str, ...] = ()) -> list[str]:
    """The distinct names, taking those that differ only in case or spacing as one."""
    spelling = {loose(name): name.strip() for name in sorted(set(names), reverse=True)}
    if set(spelling) <= set(map(loose, usual)):
        return [name for name in usual if loose(name) in spelling]
    return sorted(spelling.values(), key=lambda name: (len(name) if name.isdigit() else 0, loose(name)))
