"""One number on any scale."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from readability_lightning.core.agreement import qwk
from readability_lightning.core.corpus import Corpus, has_label
from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.resampling import Sample
from readability_lightning.core.table import numbers
from readability_lightning.core.targets.base import Metrics, Target
from readability_lightning.core.targets.categorical import class_key
from readability_lightning.core.targets.levels import CEFR, fit_cuts, in_numbers, in_words, midpoints


@dataclass(frozen=True)
class LengthOnly:
    """A baseline: the score is linear in the logarithm of the text's length in characters."""

    intercept: float
    slope: float
    cuts: list[float] | None


@dataclass(frozen=True)
class Continuous(Target):
    metric: ClassVar[str] = "rmse"

    levels: list[float] | None = None
    """The steps of the rating scale, if the labels come from one."""
    names: list[str] | None = None
    """Those of the levels, if the labels are words."""
    cuts: list[float] | None = None
    """The scores at which one level gives way to the next. None rounds to the nearest level."""
    length_only: LengthOnly | None = None
    margin: float | None = None
    """Half the width of the 90% interval."""
    ranks: list[list[float]] | None = None
    """Training labels, and the percentage of training rows below each, with ties counting half."""
    higher: str | None = None
    """What the training texts with higher labels plainly have, such as "shorter words"."""
    type: Literal["continuous"] = "continuous"

    @classmethod
    def learn(cls, corpus: Corpus, column: int = 0) -> Self:
        labels = corpus.labels.iloc[:, column]
        labels, name = labels[has_label(labels)], str(labels.name)
        given = corpus.levels.get(name, ())
        words = in_words(labels, given, corpus.source)
        target = cls(*words) if words else cls()
        values = target.numbers(labels, corpus)
        require(
            values.min() < values.max(),
            f"{corpus.source}: every target is {labels.iloc[0].strip()} in {name!r}, so there is nothing to learn.",
        )
        return target if words else cls(in_numbers(values, given, name))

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
        count = corpus.labels.shape[1]
        require(count == 1, f"This model has one target, but --data.target_column names {count}.")
        return self.numbers(corpus.labels.iloc[:, 0], corpus)[:, None]

    def numbers(self, labels: "pd.Series[str]", corpus: Corpus) -> np.ndarray:
        """(N,) from a column of ratings in the corpus's table, with NaN where it has none."""
        values, rated = np.full(len(labels), np.nan), has_label(labels)
        if not self.names or not self.levels:
            values[rated] = numbers(labels[rated], corpus.source, corpus.decimal)
            return values
        named = dict(zip(self.names, self.levels, strict=True))
        known = {class_key(name): level for name, level in (CEFR if named.items() <= CEFR.items() else named).items()}
        values[rated] = [known.get(class_key(label), np.nan) for label in labels[rated]]
        if len(unknown := labels[rated & np.isnan(values)]):
            raise UserError(
                f"{corpus.source}, line {unknown.index[0]}: {some(unknown[:1])} in column {labels.name!r} is not one "
                f"of the levels, {some(self.names, 20)}.\nCorrect it, or train with every level in --data.levels."
            )
        return values

    def strata(self, true: np.ndarray) -> np.ndarray:
        return np.searchsorted(bin_edges(true[:, 0], min(10, 1 + len(true) // 10)), true[:, 0])

    def losses(self, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return (true[:, 0] - predicted[:, 0]) ** 2

    def headlines(self, true: np.ndarray, predicted: np.ndarray, sample: Sample) -> np.ndarray:
        return np.sqrt(super().headlines(true, predicted, sample))

    def other_metrics(self, true: np.ndarray, predicted: np.ndarray) -> Metrics:
        pair = pd.DataFrame(np.hstack([true, predicted]))
        varies = pair.nunique().min() > 1
        metrics: Metrics = {"mae": float(np.abs(true - predicted).mean())}
        for method in ("pearson", "spearman"):
            metrics[method] = float(pair.corr(method).iloc[0, 1]) if varies else None
        return metrics | self._of_ratings(true, self.ratings(predicted))

    def metrics(
        self, true: np.ndarray, predicted: np.ndarray, kinds: np.ndarray, rated: np.ndarray | None = None
    ) -> Metrics:
        return super().metrics(true, predicted, kinds) | ({} if rated is None else self._of_ratings(true, rated))

    def _of_ratings(self, true: np.ndarray, rated: np.ndarray) -> Metrics:
        if not self.levels:
            return {}
        value = float(qwk(Sample.plain(len(true)), true[:, 0], rated[:, 0])[0])
        return {"qwk": None if math.isnan(value) else value}

    @property
    def xgboost_objective(self) -> dict[str, Any]:
        return {"objective": "reg:squarederror"}

    def cases(self, true: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return np.arange(len(true)), true[:, 0], np.ones(len(true))

    def fit_linear(self, inputs: np.ndarray, true: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.linear_model import Ridge

        ridge = Ridge(penalty).fit(inputs, true)
        return ridge.coef_.reshape(true.shape[1], -1), np.reshape(ridge.intercept_, -1)

    def with_training(self, true: np.ndarray) -> Self:
        ordered = np.sort(true[:, 0])
        labels = np.unique(np.quantile(ordered, np.linspace(0, 1, 201), method="nearest"))
        below = (np.searchsorted(ordered, labels, "left") + np.searchsorted(ordered, labels, "right")) / 2
        return replace(self, ranks=[labels.tolist(), (100 * below / len(ordered)).tolist()])

    def with_lengths(self, true: np.ndarray, lengths: np.ndarray) -> Self:
        labels, logs = true[:, 0], np.log1p(lengths)
        slope = float(np.cov(logs, labels, ddof=0)[0, 1] / logs.var()) if np.ptp(logs) else 0.0
        intercept = float(labels.mean() - slope * logs.mean())
        return replace(self, length_only=LengthOnly(intercept, slope, self._cuts(labels, intercept + slope * logs)))

    def with_signs(self, true: np.ndarray, signs: pd.DataFrame) -> Self:
        correlations = signs.assign(label=true[:, 0]).corr("spearman")["label"].drop("label")
        clear = correlations[correlations.abs() >= max(0.3, 3 / math.sqrt(len(true)))]
        found = [f"{'longer' if value > 0 else 'shorter'} {name}" for name, value in clear.items()]
        return replace(self, higher=" and ".join(found) or None)

    def by_length(self, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(N,) the scores and the ratings of the baseline `length_only`."""
        assert self.length_only
        scores = self.bounded(self.length_only.intercept + self.length_only.slope * np.log1p(lengths))
        return scores, replace(self, cuts=self.length_only.cuts).ratings(scores)

    def _cuts(self, true: np.ndarray, predicted: np.ndarray) -> list[float] | None:
        return fit_cuts(self.levels, true, self.bounded(predicted)) if self.levels else None

    def with_errors(self, true: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> Self:
        """Split conformal prediction in which groups, not rows, are exchangeable: each group weighs the same."""
        errors = np.abs(true - predicted)[:, 0]
        _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        order = np.argsort(errors)
        # The new text's group counts as one more, of infinite error. That leaves no margin below 9 groups.
        rank = np.searchsorted(np.cumsum(1 / sizes[numbers[order]]), 0.9 * (len(sizes) + 1) - 1e-6)
        margin = float(errors[order[rank]]) if rank < len(errors) else None
        return replace(self, margin=margin, cuts=self._cuts(true[:, 0], predicted[:, 0]))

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

    def ratings(self, predicted: np.ndarray) -> np.ndarray:
        if not self.levels:
            return super().ratings(predicted)
        places = np.searchsorted(self.cuts or midpoints(self.levels), self.bounded(predicted))
        return np.where(np.isnan(predicted), np.nan, np.array(self.levels)[places])

    @property
    def level_names(self) -> list[str]:
        return self.names or [f"{level:g}" for level in self.levels or []]

    def table(self, predicted: np.ndarray) -> pd.DataFrame:
        score, margin = self.bounded(predicted)[:, 0], np.nan if self.margin is None else self.margin
        percentile = np.interp(score, self.ranks[0], self.ranks[1], 0, 100).round(1) if self.ranks else np.nan
        low, high = self.bounded(score - margin), self.bounded(score + margin)
        table = pd.DataFrame({"score": score, "low": low, "high": high, "percentile": percentile})
        if not self.levels:
            return table
        rating = pd.Series(self.ratings(score))
        words = dict(zip(self.levels, self.level_names, strict=True))
        return table.assign(rating=[words.get(level, "") for level in rating] if self.names else rating)

    @property
    def levels_note(self) -> str:
        """The number that each level counts as. Empty unless the levels are words."""
        if not self.names or not self.levels:
            return ""
        return f"Scores count {', '.join(f'{n} as {v:g}' for n, v in zip(self.names, self.levels, strict=True))}."

    def notes(self) -> list[str]:
        low, high = self.bounds
        scale = [f"Scores stay on the labels' scale, {low:g} to {high:g}."] if math.isfinite(low) else []
        if self.levels_note:
            scale = [self.levels_note]
        if self.higher:
            scale.append(f"In training, higher scores went with {self.higher}.")
        if self.margin is None:
            return ["Scores have no intervals, which take 9 or more validated texts, in as many groups.", *scale]
        return [f"A score's 90% interval, low to high, is ± {self.margin:.3g}.", *scale]

    def shown(self, values: np.ndarray) -> list[Any]:
        return list(values[:, 0].tolist())

    def spread(self, true: np.ndarray) -> dict[str, int]:
        if self.levels and len(self.levels) <= 12:
            nearest = np.bincount(np.searchsorted(midpoints(self.levels), true[:, 0]), minlength=len(self.levels))
            return dict(zip(self.level_names, nearest.tolist(), strict=True))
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
