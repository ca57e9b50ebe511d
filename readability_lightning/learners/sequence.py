"""Small neural networks, on arrays, that tag each clause from a first model's outputs for it and for those around it.

Boosted trees need a tree for each tag in each round, which takes too long on the clauses of a few thousand essays.
Stored runs depend on the order of the inputs.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from readability_lightning.data.clauses import CLAUSE, DOCUMENT, PARAGRAPH, SENTENCE, parts
from readability_lightning.data.folds import inner_splits

HIDDEN, BATCH = 128, 256
STEPS_A_ROUND, MOST_ROUNDS, PATIENCE = 10, 40, 2
"""A round is at least an epoch and this many steps. Each time that one brings no gain, the batches grow fourfold."""


def with_neighbours(values: np.ndarray, opens: np.ndarray) -> np.ndarray:
    """(N, K) → (N, 3K): each row, the one before it and the one after it, which are 0 at a document's edge."""
    first, last = (edges[:, None] == DOCUMENT for edges in (opens, np.append(opens[1:], DOCUMENT)))
    return np.hstack([values, ~first * np.roll(values, 1, axis=0), ~last * np.roll(values, -1, axis=0)])


def in_context(outputs: np.ndarray, opens: np.ndarray) -> np.ndarray:
    """The outputs (N, K) for each clause, sentence and paragraph with its neighbours, and for the rest of the essay."""
    table, columns = pd.DataFrame(outputs, dtype=np.float32), []
    for level in (CLAUSE, SENTENCE, PARAGRAPH):
        numbers = parts(opens, level)
        firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
        columns.append(with_neighbours(table.groupby(numbers).mean().to_numpy(), opens[firsts])[numbers])
        if level:
            columns.append(table.to_numpy()[firsts[numbers]])
    documents = parts(opens, DOCUMENT)
    for step in (1, -1):  # the strongest sign of each tag before the clause, and after it
        so_far = table[::step].groupby(documents[::step]).cummax().groupby(documents[::step]).shift(fill_value=0)
        columns.append(so_far[::step].to_numpy())
    return np.hstack(columns, dtype=np.float32)


class Clauses(NamedTuple):
    """What a `SequenceHead` reads of the N clauses of whole documents."""

    outputs: np.ndarray
    """(N, K) of a first model."""
    features: np.ndarray
    """(N, F)"""
    opens: np.ndarray


class SequenceHead(NamedTuple):
    """The mean of two networks. The second reads the first's tags, and so learns which tags go together."""

    first: "_Network"
    second: "_Network"

    @classmethod
    def fit(cls, clauses: Clauses, true: np.ndarray, groups: np.ndarray) -> "SequenceHead":
        inputs = _first_inputs(clauses)
        first = _Network.fit(inputs, true, groups)
        return cls(first, _Network.fit(_second_inputs(clauses, first.log_chances(inputs)), true, groups))

    def margins(self, clauses: Clauses) -> np.ndarray:
        """(N, K)"""
        first = self.first.log_chances(_first_inputs(clauses))
        return np.asarray(np.logaddexp(first, self.second.log_chances(_second_inputs(clauses, first))))

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"{name}.{part}": a for name, own in self._asdict().items() for part, a in own._asdict().items()}

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray]) -> "SequenceHead":
        return cls(*(_Network(*(arrays[f"{name}.{part}"] for part in _Network._fields)) for name in cls._fields))


def _first_inputs(clauses: Clauses) -> np.ndarray:
    return np.hstack([in_context(clauses.outputs, clauses.opens), clauses.features], dtype=np.float32)


def _second_inputs(clauses: Clauses, log_chances: np.ndarray) -> np.ndarray:
    outputs, features, opens = clauses
    return np.hstack(
        [in_context(np.exp(log_chances), opens), with_neighbours(outputs, opens), features], dtype=np.float32
    )


class _Network(NamedTuple):
    hidden_weight: np.ndarray
    hidden_bias: np.ndarray
    weight: np.ndarray
    bias: np.ndarray

    def log_chances(self, inputs: np.ndarray) -> np.ndarray:
        """(N, D) → (N, K)"""
        margins = ((inputs @ self.hidden_weight + self.hidden_bias).clip(0) @ self.weight + self.bias).astype(float)
        margins -= margins.max(1, keepdims=True)
        return np.asarray(margins - np.log(np.exp(margins).sum(1, keepdims=True)))

    @classmethod
    def fit(cls, inputs: np.ndarray, true: np.ndarray, groups: np.ndarray) -> "_Network":
        """A tenth or a fifth of the groups decide when to stop."""
        from sklearn.neural_network import MLPClassifier

        fit, check = inner_splits(groups)[0]
        if len(check) > 10_000:
            half = np.isin(groups[check], np.unique(groups[check])[::2])
            fit, check = np.append(fit, check[half]), check[~half]
        mean, deviation = inputs.mean(0), inputs.std(0).clip(0.03)
        fit = np.tile(fit, math.ceil(STEPS_A_ROUND * BATCH / len(fit)))
        scaled, shares, classes = (inputs[fit] - mean) / deviation, true[fit].cumsum(1), np.arange(true.shape[1])
        network = MLPClassifier(HIDDEN, alpha=0.03, batch_size=BATCH, learning_rate_init=2e-3, random_state=0)
        best, least, setbacks, random = None, math.inf, 0, np.random.default_rng(0)
        for _ in range(MOST_ROUNDS):
            # scikit-learn takes one class a row, so each round draws one from a soft label.
            labels = (shares > random.random((len(fit), 1))).argmax(1)
            network.partial_fit(scaled, labels, classes=classes)
            (hidden, weight), (shift, bias) = network.coefs_, network.intercepts_
            hidden = hidden / deviation[:, None]
            head = cls(hidden, shift - mean @ hidden, weight.copy(), bias.copy())
            loss = -(head.log_chances(inputs[check]) * true[check]).sum(1).mean()
            if loss > 0.99 * least:
                setbacks += 1
                network.set_params(batch_size=min(len(fit), BATCH * 4**setbacks))
            if loss < least:
                best, least = head, loss
            if setbacks > PATIENCE:
                break
        assert best is not None
        return best
