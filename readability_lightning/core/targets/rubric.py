"""Several traits, each a number on its own scale. A row may lack the ratings of some."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus, has_label
from readability_lightning.core.errors import require, some
from readability_lightning.core.resampling import Sample, ratio
from readability_lightning.core.table import loose
from readability_lightning.core.targets.base import Metrics, Target
from readability_lightning.core.targets.continuous import Continuous

LEAST_RATINGS = 10


@dataclass(frozen=True)
class Rubric(Target):
    """Its metrics are the means of its traits'."""

    metric: ClassVar[str] = "rmse"
    names: list[str]
    scales: list[Continuous]
    type: Literal["rubric"] = "rubric"

    @classmethod
    def learn(cls, corpus: Corpus) -> Self:
        names = list(map(str, corpus.labels))
        for name in names:
            count = has_label(corpus.labels[name]).sum()
            require(
                count >= LEAST_RATINGS,
                f"{corpus.source}: the column {name!r} has {count} ratings, and each target needs {LEAST_RATINGS}.\n"
                "Leave it out of --data.target_column.",
            )
        rubric = cls(names, [Continuous.learn(corpus, column) for column in range(len(names))])
        derived = [f"{name}_{part}" for name in names for part in ("low", "high", "rating")]
        taken = set(names) & {"id", "fold", "problem", "warning", "explanation", *derived, *rubric.true_columns}
        require(not taken, f"{corpus.source}: the target {some(taken)} has the name of an output column. Rename it.")
        return rubric

    @property
    def directions(self) -> dict[str, int]:
        return {name: sign for scale in self.scales for name, sign in scale.directions.items()}

    @property
    def columns(self) -> list[str]:
        return self.names

    @property
    def true_columns(self) -> list[str]:
        return [f"target_{name}" for name in self.names]

    @property
    def parts(self) -> list[tuple[Target, slice]]:
        return [(scale, slice(at, at + 1)) for at, scale in enumerate(self.scales)]

    def _rated(self, true: np.ndarray) -> Iterator[tuple[str, Continuous, tuple[np.ndarray, slice]]]:
        """Each trait that any row has, with the index of its labels in an (N, K) array."""
        for at, (name, scale) in enumerate(zip(self.names, self.scales, strict=True)):
            if len(rows := np.flatnonzero(~np.isnan(true[:, at]))):
                yield name, scale, (rows, slice(at, at + 1))

    def parse(self, corpus: Corpus) -> np.ndarray:
        """Columns are matched to traits by name, and any with other names to the remaining traits, in order."""
        given = {loose(str(name)): column for name, column in corpus.labels.items()}
        names = list(map(loose, self.names))
        if others := [column for name, column in given.items() if name not in names]:
            left = [name for name in names if name not in given]
            require(
                len(others) == len(left),
                f"This model has the targets {some(self.names, 20)}. Name a column for each in --data.target_column.",
            )
            given |= dict(zip(left, others, strict=True))
        true = np.full((len(corpus), len(self.names)), np.nan)
        for at, name in enumerate(names):
            if name in given:
                true[:, at] = self.scales[at].numbers(given[name], corpus)
        return true

    def strata(self, true: np.ndarray) -> np.ndarray:
        """By the row's mean rating, and by whether it has the rarest trait."""
        labels = pd.DataFrame(true)
        overall = ((labels - labels.mean()) / labels.std()).mean(axis=1).fillna(0).to_numpy()
        return np.asarray(2 * Continuous().strata(overall[:, None]) + np.isnan(true[:, labels.count().argmin()]))

    def losses(self, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Each trait's errors count in its own standard deviations, so that a long scale does not decide alone."""
        losses = np.zeros(len(true))
        for _, scale, at in self._rated(true):
            losses[at[0]] += scale.losses(true[at], predicted[at]) / (true[at].var() or 1)
        return losses / len(self.scales)

    def headlines(self, true: np.ndarray, predicted: np.ndarray, sample: Sample) -> np.ndarray:
        each = np.array(
            [s.headlines(true[:, k], predicted[:, k], sample.among(~np.isnan(true[:, k.start]))) for s, k in self.parts]
        )
        return ratio(np.nansum(each, axis=0), np.isfinite(each).sum(0))

    def other_metrics(self, true: np.ndarray, predicted: np.ndarray) -> Metrics:
        return _means([scale.other_metrics(true[at], predicted[at]) for _, scale, at in self._rated(true)])

    def metrics(
        self, true: np.ndarray, predicted: np.ndarray, kinds: np.ndarray, rated: np.ndarray | None = None
    ) -> Metrics:
        targets = {
            name: scale.metrics(true[at], predicted[at], kinds[at[0]], None if rated is None else rated[at])
            for name, scale, at in self._rated(true)
        }
        return _means(list(targets.values())) | {"targets": targets}

    @property
    def xgboost_objective(self) -> dict[str, Any]:
        raise NotImplementedError("Trees are fitted for each of `parts`.")

    def cases(self, true: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        raise NotImplementedError("Trees are fitted for each of `parts`.")

    def fit_linear(self, inputs: np.ndarray, true: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        weight, bias = np.zeros((true.shape[1], inputs.shape[1]), dtype=inputs.dtype), np.zeros(true.shape[1])
        for rows, columns in rated_alike(true):
            weight[columns], bias[columns] = Continuous().fit_linear(inputs[rows], true[rows][:, columns], penalty)
        return weight, bias

    def constant_guess(self, true: np.ndarray) -> list[float]:
        return list(np.nanmean(true, axis=0).tolist())

    def _with(self, true: np.ndarray, change: Callable[[Continuous, np.ndarray, slice], Continuous]) -> Self:
        scales = [
            change(scale, np.flatnonzero(~np.isnan(true[:, at])), slice(at, at + 1))
            for at, scale in enumerate(self.scales)
        ]
        return replace(self, scales=scales)

    def with_training(self, true: np.ndarray) -> Self:
        return self._with(true, lambda scale, rows, k: scale.with_training(true[rows, k]))

    def with_lengths(self, true: np.ndarray, lengths: np.ndarray) -> Self:
        return self._with(true, lambda scale, rows, k: scale.with_lengths(true[rows, k], lengths[rows]))

    def with_signs(self, true: np.ndarray, signs: pd.DataFrame) -> Self:
        return self._with(true, lambda scale, rows, k: scale.with_signs(true[rows, k], signs.iloc[rows]))

    def with_errors(self, true: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> Self:
        return self._with(
            true, lambda scale, rows, k: scale.with_errors(true[rows, k], predicted[rows, k], groups[rows])
        )

    def bounded(self, predicted: np.ndarray) -> np.ndarray:
        return predicted.clip(*np.transpose([scale.bounds for scale in self.scales]))

    def ratings(self, predicted: np.ndarray) -> np.ndarray:
        return np.hstack([scale.ratings(predicted[:, columns]) for scale, columns in self.parts])

    def table(self, predicted: np.ndarray) -> pd.DataFrame:
        tables = [
            scale.table(predicted[:, columns])
            .drop(columns="percentile")
            .add_prefix(f"{name}_")
            .rename(columns={f"{name}_score": name})
            for name, (scale, columns) in zip(self.names, self.parts, strict=True)
        ]
        return pd.concat(tables, axis=1)

    def notes(self) -> list[str]:
        """Those that all traits share stand once."""
        each = [scale.notes() for scale in self.scales]
        shared = [note for note in each[0] if all(note in notes for notes in each)]
        own = {name: " ".join(n for n in mine if n not in shared) for name, mine in zip(self.names, each, strict=True)}
        return [*(f"{name}: {notes}" for name, notes in own.items() if notes), *shared]

    def shown(self, values: np.ndarray) -> list[Any]:
        return [", ".join("–" if np.isnan(value) else f"{value:.3g}" for value in row) for row in values]

    def spread(self, true: np.ndarray) -> dict[str, int]:
        return {
            f"{name} {level}": count
            for name, scale, at in self._rated(true)
            for level, count in scale.spread(true[at]).items()
        }


def rated_alike(true: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Masks of rows (N,) and of the columns (K,) that just these rows have. One regression can fit those together."""
    known = ~np.isnan(true)
    for rows in {column.tobytes(): column for column in known.T if column.any()}.values():
        yield rows, (known == rows[:, None]).all(0)


def _means(each: list[Metrics]) -> Metrics:
    """Over the traits for which a metric is defined."""
    names = dict.fromkeys(name for metrics in each for name in metrics)
    defined = {name: [metrics[name] for metrics in each if metrics.get(name) is not None] for name in names}
    return {name: float(np.mean(values)) if values else None for name, values in defined.items()}
