"""What a target type offers. Throughout, `true` and `predicted` are (N, K) arrays.

With several traits, `true` is NaN where a row has no rating for one.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.resampling import Sample

Metrics = dict[str, Any]


class Target(ABC):
    """Subclasses are frozen dataclasses, which run.json stores. Their field `type` tells them apart."""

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

    @property
    def parts(self) -> list[tuple["Target", slice]]:
        """The targets that this one consists of, with their columns. A row has all of a part's labels, or none."""
        return [(self, slice(None))]

    @abstractmethod
    def parse(self, corpus: Corpus) -> np.ndarray:
        """The corpus's labels as (N, K) numbers."""

    @abstractmethod
    def strata(self, true: np.ndarray) -> np.ndarray:
        """(N,) integers that folds should balance."""

    @abstractmethod
    def losses(self, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """(N,) losses. What is fitted to predictions, such as blend weights, minimises their mean."""

    def headlines(self, true: np.ndarray, predicted: np.ndarray, sample: Sample) -> np.ndarray:
        """The headline metric on the sample's rows, and on each of its resamples."""
        return sample.mean(self.losses(true, predicted))

    def headline(self, true: np.ndarray, predicted: np.ndarray) -> float:
        return float(self.headlines(true, predicted, Sample.plain(len(true)))[0])

    @abstractmethod
    def other_metrics(self, true: np.ndarray, predicted: np.ndarray) -> Metrics:
        """Metrics beside the headline. One that is undefined on these rows is None."""

    def metrics(
        self, true: np.ndarray, predicted: np.ndarray, kinds: np.ndarray, rated: np.ndarray | None = None
    ) -> Metrics:
        """`rated` (N, K) takes the place of `ratings(predicted)`."""
        metrics = {self.metric: self.headline(true, predicted), **self.other_metrics(true, predicted)}
        by_type = {str(k): self.headline(true[kinds == k], predicted[kinds == k]) for k in sorted(set(kinds) - {""})}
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

    def constant_guess(self, true: np.ndarray) -> list[float]:
        """(K,) the best prediction that ignores the text, given the training labels. A model must beat it."""
        return list(true.mean(0).tolist())

    def with_training(self, true: np.ndarray) -> Self:
        """This target, having learnt from the training labels whatever `table` needs."""
        return self

    def with_lengths(self, true: np.ndarray, lengths: np.ndarray) -> Self:
        """This target, having learnt what the training texts' lengths (N,) alone say about their labels."""
        return self

    def with_signs(self, true: np.ndarray, signs: pd.DataFrame) -> Self:
        """This target, having learnt which way its scale runs. `signs` (N, S) are from `data.structure.plain_signs`."""
        return self

    def with_errors(self, true: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> Self:
        """This target, having learnt from out-of-fold errors whatever `table` needs. `groups` (N,) are the rows'."""
        return self

    def bounded(self, predicted: np.ndarray) -> np.ndarray:
        """Predictions moved onto the labels' scale, as they are shown, measured and passed to a stack or blend."""
        return predicted

    def ratings(self, predicted: np.ndarray) -> np.ndarray:
        """(N, K) the level of the rating scale for each prediction, or NaN without such a scale."""
        return np.full(predicted.shape, np.nan)

    def ratings_out_of_fold(self, true: np.ndarray, predicted: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Each fold's ratings, by cut points fitted on the other folds, or on the other half of the only one."""
        rated, numbers = np.full(predicted.shape, np.nan), np.arange(len(true))
        parts = folds if len(np.unique(folds)) > 1 else numbers % 2
        for rows in (parts == part for part in np.unique(parts)):
            rated[rows] = self.with_errors(true[~rows], predicted[~rows], numbers[~rows]).ratings(predicted[rows])
        return rated

    @abstractmethod
    def table(self, predicted: np.ndarray) -> pd.DataFrame:
        """Predictions as users see them. A row of NaN stays empty."""

    def notes(self) -> list[str]:
        """Sentences that explain the columns of `table`, such as the width of the intervals."""
        return []

    @abstractmethod
    def shown(self, values: np.ndarray) -> list[Any]:
        """Each row of labels or predictions as one cell."""

    @abstractmethod
    def spread(self, true: np.ndarray) -> dict[str, int]:
        """The number of rows in each class, or in each stretch of the scale."""
