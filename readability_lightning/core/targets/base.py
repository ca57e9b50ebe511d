"""What a target type offers. Throughout, `true` and `predicted` are (N, K) arrays."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus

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

    def with_errors(self, true: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> Self:
        """This target, having learnt from out-of-fold errors whatever `table` needs. `groups` (N,) are the rows'."""
        return self

    def bounded(self, predicted: np.ndarray) -> np.ndarray:
        """Predictions moved onto the labels' scale, as they are shown, measured and passed to a stack or blend."""
        return predicted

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
