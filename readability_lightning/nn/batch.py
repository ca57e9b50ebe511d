"""Documents as tensors. W windows hold the T tokens of D documents, which hold U units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from readability_lightning.core.corpus import Example
from readability_lightning.core.tokenizer import SpecialTokens
from readability_lightning.data.windows import frame, members


class Members(NamedTuple):
    """Which tokens make up each unit: M pairs, unit by unit."""

    token: Tensor
    """(M,) positions among the T tokens."""
    unit: Tensor
    """(M,) positions among the U units."""
    sizes: Tensor
    """(U,) tokens in each unit."""


@dataclass
class Batch:
    input_ids: Tensor
    """(W, L), longest window first, padded on the right."""
    lengths: list[int]
    """(W,)"""
    token_window: Tensor
    """(T,) the window from which each token's state is kept."""
    token_position: Tensor
    """(T,) and its position there."""
    members: dict[str, Members]
    features: dict[str, Tensor]
    """(U,) or (U, F) each."""
    units_per_document: list[int]
    """(D,)"""
    rows: np.ndarray
    """(U,) positions in the corpus."""
    true: Tensor | None = None
    """(U, K)"""
    weight: float = 1.0
    """Multiplies the batch's mean loss, so that all units of an optimiser step count the same."""

    def to(self, device: torch.device, **options: Any) -> "Batch":
        return replace(self, **tree_map_only(Tensor, lambda tensor: tensor.to(device, **options), vars(self)))


class ByWindow:
    """Finds some of a batch's tokens in the states of a few of its windows."""

    def __init__(self, batch: Batch, tokens: Tensor) -> None:
        self._window, self._order = batch.token_window[tokens].sort(stable=True)
        self._position = batch.token_position[tokens[self._order]]
        self._starts = [0, *self._window.bincount(minlength=len(batch.lengths)).cumsum(0).tolist()]

    def pick(self, first: int, states: Tensor) -> tuple[Tensor, Tensor]:
        """From the (W, L, H) states of the windows from `first` on: (N,) positions in `tokens`, and (N, H) states."""
        here = slice(self._starts[first], self._starts[first + len(states)])
        return self._order[here], states[self._window[here] - first, self._position[here]]


def collate(examples: Sequence[Example], special: SpecialTokens, window: int, context: int) -> Batch:
    windows, kept = zip(*(part for e in examples for part in frame(e, special, window, context)), strict=True)
    order = np.argsort([-len(ids) for ids in windows], kind="stable")
    input_ids = np.full((len(windows), len(windows[order[0]])), special.pad)
    for row, index in enumerate(order):
        input_ids[row, : len(windows[index])] = windows[index]
    starts = np.cumsum([0, *(len(example.tokens) for example in examples[:-1])])
    return Batch(
        input_ids=torch.from_numpy(input_ids),
        lengths=[len(windows[index]) for index in order],
        token_window=torch.from_numpy(np.repeat(np.argsort(order), [len(positions) for positions in kept])),
        token_position=torch.from_numpy(np.concatenate(kept)),
        members={
            name: _members(np.concatenate([e.ranges[name] + start for e, start in zip(examples, starts, strict=True)]))
            for name in examples[0].ranges
        },
        features={
            name: torch.from_numpy(np.concatenate([example.features[name] for example in examples]))
            for name in examples[0].features
        },
        units_per_document=[len(example.rows) for example in examples],
        rows=np.concatenate([example.rows for example in examples]),
    )


def _members(ranges: np.ndarray) -> Members:
    return Members(*map(torch.from_numpy, members(ranges)))
