"""A regularised linear head on frozen vectors."""

import warnings
from typing import NamedTuple

import numpy as np

from readability_lightning.core.cores import cores
from readability_lightning.core.targets import Target, rated_alike
from readability_lightning.data.folds import inner_splits

STRENGTHS = np.logspace(3, -3, 13)
"""Penalties to try, strongest first, as multiples of the inputs' total variance."""
SAMPLE, MOST_COMPONENTS = 3000, 768
"""The most rows from which components are learnt, and the most components that noisy ratings can use."""
EIGH_THREADS = 2
"""Finding the components takes many small steps, in which more threads stall on a busy machine."""
COPIES = 4
"""Fitting a head takes about this many times the memory of its inputs."""


class LinearHead(NamedTuple):
    weight: np.ndarray
    """(K, D)"""
    bias: np.ndarray
    """(K,)"""

    def margins(self, vectors: np.ndarray) -> np.ndarray:
        return np.asarray(vectors @ self.weight.T + self.bias)

    def arrays(self) -> dict[str, np.ndarray]:
        return self._asdict()

    def predict(self, target: Target, vectors: np.ndarray) -> np.ndarray:
        return target.from_margin(self.margins(vectors))


class Components(NamedTuple):
    """The main directions of standardised vectors. Heads fit many times faster on these, and about as well."""

    mean: np.ndarray
    """(D,)"""
    directions: np.ndarray
    """(D, C)"""

    @classmethod
    def learn(cls, vectors: np.ndarray, most: int = MOST_COMPONENTS) -> "Components":
        from threadpoolctl import threadpool_limits  # an install that only scores lacks it

        sample = vectors[np.linspace(0, len(vectors) - 1, min(len(vectors), SAMPLE), dtype=int)]
        mean, deviation = sample.mean(0), sample.std(0)
        # Some of an encoder's outputs hardly vary, and standardising would blow up their rounding errors.
        deviation = deviation.clip(max(0.1 * np.median(deviation), 1e-9))
        scaled = (sample - mean) / deviation
        products = (scaled @ scaled.T).astype(float)
        with threadpool_limits(min(EIGH_THREADS, cores())):
            variances, mixes = np.linalg.eigh(products)
        kept = np.flatnonzero(variances >= 1e-6 * variances[-1])[-most:]
        directions = scaled.T @ (mixes[:, kept] / np.sqrt(variances[kept].clip(1e-12))).astype(scaled.dtype)
        return cls(mean, directions / deviation[:, None])

    def of(self, vectors: np.ndarray) -> np.ndarray:
        """(N, D) → (N, C)"""
        parts = np.array_split(vectors, len(vectors) // SAMPLE + 1)
        return np.concatenate([(part - self.mean) @ self.directions for part in parts])

    def on_vectors(self, head: LinearHead) -> LinearHead:
        """From a head that reads the components, the same head for the vectors themselves."""
        weight = np.ascontiguousarray(head.weight @ self.directions.T)
        return LinearHead(weight, head.bias - weight @ self.mean)


def fit_ridge(inputs: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> tuple[LinearHead, np.ndarray, float]:
    """A ridge regression on labels (N, K), each row's outputs from a ridge that left its group out, and the penalty.

    On many rows it is far faster than `fit_head`, since all penalties and splits share one product of the inputs.
    """
    weight, bias = np.zeros((labels.shape[1], inputs.shape[1])), np.zeros(labels.shape[1])
    unseen, penalty = np.zeros(labels.shape), 0.0
    for rows, columns in rated_alike(labels):
        own = inputs if rows.all() else inputs[rows]
        head, outputs, penalty = _fit_ridge(own, labels[rows][:, columns], groups[rows])
        weight[columns], bias[columns] = head
        unseen[np.ix_(rows, columns)], unseen[np.ix_(~rows, columns)] = outputs, head.margins(inputs[~rows])
    return LinearHead(weight, bias), unseen, penalty


def _fit_ridge(inputs: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> tuple[LinearHead, np.ndarray, float]:
    mean, level = inputs.mean(0), labels.mean(0)
    inputs, labels = inputs - mean, labels - level
    penalties, splits = STRENGTHS * (inputs.var(0).sum() or 1.0), inner_splits(groups, every_row=True)
    products = [(inputs[check].T @ inputs[check]).astype(float) for _, check in splits]
    whole, unseen = sum(products[1:], products[0]), np.zeros((len(penalties), *labels.shape))
    for (fit, check), own in zip(splits, products, strict=True):
        shift, offset = inputs[fit].mean(0), labels[fit].mean(0)
        variances, directions = np.linalg.eigh(whole - own - len(fit) * np.outer(shift, shift))
        towards = directions.T @ (inputs[fit].T @ (labels[fit] - offset).astype(inputs.dtype))
        weights = directions @ (towards / (variances[:, None] + penalties[:, None, None]))
        unseen[:, check] = (inputs[check] - shift) @ weights.astype(inputs.dtype) + offset
    best = int(np.argmin(((unseen - labels) ** 2 / labels.var(0).clip(1e-12)).sum((1, 2))))
    weight = np.linalg.solve(whole + penalties[best] * np.eye(len(whole)), inputs.T @ labels.astype(inputs.dtype)).T
    return LinearHead(weight, level - weight @ mean), unseen[best] + level, float(penalties[best])


def fit_head(target: Target, inputs: np.ndarray, true: np.ndarray, groups: np.ndarray) -> tuple[LinearHead, float]:
    """The head and its penalty, which is chosen on splits of these same rows. All inputs are penalised alike."""
    from sklearn.exceptions import ConvergenceWarning

    mean, splits = inputs.mean(0), inner_splits(groups)
    inputs, penalties = inputs - mean, STRENGTHS * (inputs.var(0).sum() or 1.0)

    def loss(penalty: float, fit: np.ndarray, check: np.ndarray) -> float:
        head = LinearHead(*target.fit_linear(inputs[fit], true[fit], penalty))
        return float(target.losses(true[check], head.predict(target, inputs[check])).sum())

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early only regularises further
        losses: list[float] = []
        for penalty in penalties:
            losses.append(sum(loss(penalty, *split) for split in splits))
            if losses[-1] > 1.02 * min(losses):  # past the best, and weaker penalties are slower to fit
                break
        best = float(penalties[np.argmin(losses)])
        weight, bias = target.fit_linear(inputs, true, best)
    return LinearHead(np.ascontiguousarray(weight), bias - weight @ mean), best
