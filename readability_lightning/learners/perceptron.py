"""A multi-layer perceptron (MLP) that classifies the rows of a table of features, beside another model.

It can score about as well as boosted trees on the same table while it errs on other rows, so that a mix beats both.
Besides the table it may read a `vectors` array, whose columns keep their scale: one that varies less counts for less.
"""

from collections.abc import Sequence
from statistics import NormalDist
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from readability_lightning.core.targets import Categorical, Target
from readability_lightning.data.folds import inner_splits
from readability_lightning.learners.weights import LEAST_WEIGHT, exact_weights

if TYPE_CHECKING:
    from sklearn.neural_network import MLPClassifier

HIDDEN, PENALTY, RATE = 128, 1.0, 2e-3
BATCHES = (128, 256, 256, 512, 1024, 4096)
"""The batch sizes, in turn. Growing batches settle the weights, as a falling learning rate would."""
LEAST_ROWS = 2000
"""With fewer training rows, it adds nothing to the other model."""
BLOCK = 10_000
"""Rows that are predicted at once, which bounds the memory."""
LEVELS = np.linspace(-3, 3, 25)
"""Each numeric feature is mapped onto a normal distribution, through its quantiles at these standard scores."""


class Perceptron(NamedTuple):
    quantiles: np.ndarray
    """(numeric features, LEVELS)"""
    hidden_weight: np.ndarray
    hidden_bias: np.ndarray
    weight: np.ndarray
    bias: np.ndarray
    share: np.ndarray
    """(1,) its weight in the mix."""

    @staticmethod
    def suits(target: Target, rows: int) -> bool:
        return rows >= LEAST_ROWS and isinstance(target, Categorical)

    @classmethod
    def fit(
        cls,
        target: Target,
        table: pd.DataFrame,
        true: np.ndarray,
        groups: np.ndarray,
        other: np.ndarray,
        vectors: np.ndarray | None = None,
        epochs: int = 1,
    ) -> "Perceptron | None":
        """None if it would not help beside the predictions `other` (N, K), on the first inner split's check rows.

        If the other model was fitted on those rows, the perceptron gets less weight than it deserves.
        """
        if not cls.suits(target, len(table)):
            return None
        shares = [NormalDist().cdf(level) for level in LEVELS]  # a probe's export has no SciPy
        quantiles = table.select_dtypes("number").quantile(shares).fillna(0).to_numpy(float).T
        inputs, (fit, check) = _inputs(table, quantiles, vectors), inner_splits(groups)[0]
        trial = _train(target, inputs[fit], true[fit], epochs, seed=0)
        share = exact_weights(target, true[check], np.array([trial.predict_proba(inputs[check]), other[check]]))[:1]
        if share[0] < LEAST_WEIGHT:
            return None
        networks = [trial, *(_train(target, inputs, true, epochs, seed) for seed in (1, 2))]
        return cls(quantiles, *_joined(networks), share)

    def mixed(
        self, target: Target, table: pd.DataFrame, other: np.ndarray, vectors: np.ndarray | None = None
    ) -> np.ndarray:
        """(N, K) its predictions, mixed with the other model's."""
        blocks = [slice(start, start + BLOCK) for start in range(0, len(table), BLOCK)]
        margins = [self._margins(table.iloc[rows], None if vectors is None else vectors[rows]) for rows in blocks]
        return np.asarray(self.share * target.from_margin(np.vstack([other[:0], *margins])) + (1 - self.share) * other)

    def _margins(self, table: pd.DataFrame, vectors: np.ndarray | None) -> np.ndarray:
        hidden = (_inputs(table, self.quantiles, vectors) @ self.hidden_weight + self.hidden_bias).clip(0)
        return np.asarray(hidden @ self.weight + self.bias, dtype=float)


def _train(target: Target, inputs: np.ndarray, true: np.ndarray, epochs: int, seed: int) -> "MLPClassifier":
    from sklearn.neural_network import MLPClassifier

    rows, labels, weights = target.cases(true)
    # scikit-learn divides the penalty by a batch's total weight, which soft labels would lower.
    inputs, weights = inputs[rows], (weights / weights.mean()).astype(np.float32)
    random = np.random.RandomState(seed)  # given as a number, the seed would shuffle every epoch alike
    network = MLPClassifier(HIDDEN, alpha=PENALTY, learning_rate_init=RATE, random_state=random)
    for batch in np.repeat(BATCHES, epochs).tolist():
        network.set_params(batch_size=min(batch, len(rows)))
        network.partial_fit(inputs, labels, weights, np.arange(true.shape[1]))
    return network


def _joined(networks: Sequence["MLPClassifier"]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The weights and biases of one wider network, which gives their mean margin."""
    hidden_weights, weights = zip(*(network.coefs_ for network in networks), strict=True)
    hidden_biases, biases = zip(*(network.intercepts_ for network in networks), strict=True)
    missing = len(networks[0].classes_) - len(biases[0])  # of two classes, scikit-learn models only the second
    weight, bias = np.vstack(weights) / len(networks), np.mean(biases, axis=0)
    return (
        np.hstack(hidden_weights),
        np.hstack(hidden_biases),
        np.pad(weight, [(0, 0), (missing, 0)]),
        np.pad(bias, (missing, 0)),
    )


def _inputs(table: pd.DataFrame, quantiles: np.ndarray, vectors: np.ndarray | None = None) -> np.ndarray:
    """A missing number counts as the median. A category has a column for each value."""
    columns = []
    for values, own in zip(table.select_dtypes("number").to_numpy(float).T, quantiles, strict=True):
        distinct, places = np.unique(own, return_inverse=True)
        columns.append(np.interp(values, distinct, np.bincount(places, LEVELS) / np.bincount(places)))
    for _, values in table.select_dtypes("category").items():
        columns += [2.0 * (values.cat.codes.to_numpy() == code) for code in range(len(values.cat.categories))]
    inputs = np.nan_to_num(np.stack(columns, axis=1, dtype=np.float32))
    return inputs if vectors is None else np.hstack([inputs, vectors], dtype=np.float32)
