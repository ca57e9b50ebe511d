"""Which documents form which batch on which rank. Pure functions, so that a resumed run repeats them."""

from typing import NamedTuple

import numpy as np

JOINED_ON_A_GPU = 8
"""Batches that are evaluated as one. Without gradients they fit, and one alone would leave the GPU mostly idle."""


class Share(NamedTuple):
    """One rank's part of a batch."""

    documents: np.ndarray
    weight: float


def _cut(documents: np.ndarray, size: int) -> list[np.ndarray]:
    return [documents[start : start + size] for start in range(0, len(documents), size)]


def _longest_first(documents: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return documents[np.argsort(-lengths[documents], kind="stable")]


def training_batches(lengths: np.ndarray, size: int, sort_batches: int, seed: int, epoch: int) -> list[np.ndarray]:
    """Every document once: shuffled, sorted by length within pools, cut into batches, and shuffled again."""
    random = np.random.default_rng([seed, epoch])
    pools = _cut(random.permutation(len(lengths)), size * sort_batches)
    batches = [batch for pool in pools for batch in _cut(_longest_first(pool, lengths), size)]
    return [batches[index] for index in random.permutation(len(batches))]


def evaluation_batches(lengths: np.ndarray, size: int) -> list[np.ndarray]:
    return _cut(_longest_first(np.arange(len(lengths)), lengths), size)


def deal(batches: list[np.ndarray], units: np.ndarray, rank: int, ranks: int, accumulate: int = 1) -> list[Share]:
    """A rank's share of each batch.

    DDP averages gradients over ranks and Lightning over accumulated batches. The weights undo both,
    so that an optimiser step follows the mean loss of all its units. A rank that a small batch leaves
    empty must still take part, so it repeats a document at weight 0.
    """
    shares = []
    for start in range(0, len(batches), accumulate):
        step = batches[start : start + accumulate]
        total = sum(units[batch].sum() for batch in step)
        for batch in step:
            own = batch[rank::ranks]
            shares.append(Share(own if len(own) else batch[:1], float(units[own].sum() / total * ranks * accumulate)))
    return shares
