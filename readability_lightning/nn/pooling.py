"""Pooling across layers, and across the tokens of each unit."""

from functools import reduce
from typing import Literal

import torch
from torch import Tensor, nn

from readability_lightning.nn.batch import Members


class LayerPooling(nn.Module):
    """A learned weighted mean of the layers, their element-wise maximum, or both side by side."""

    def __init__(self, mode: Literal["mean", "max", "both"], layers: int) -> None:
        super().__init__()
        self.logits = nn.Parameter(torch.zeros(layers)) if mode != "max" else None
        self.maximum = mode != "mean"
        self.widening = 2 if mode == "both" else 1

    def forward(self, states: list[Tensor]) -> Tensor:
        """L × (..., H) → (..., H × widening)."""
        pooled = []
        if self.logits is not None:
            pooled.append(reduce(torch.add, map(torch.mul, self.logits.softmax(0), states)))
        if self.maximum:
            pooled.append(torch.stack(states).max(0).values)
        return torch.cat(pooled, dim=-1)


def _add_at(sums: Tensor, index: Tensor, terms: Tensor) -> Tensor:
    """Each of the two adds in a fixed order on its own device only. Otherwise a text's score would vary by rounding."""
    return sums.index_put((index,), terms, accumulate=True) if sums.is_cuda else sums.index_add(0, index, terms)


def _sum_by_unit(values: Tensor, members: Members) -> Tensor:
    sums = values.new_zeros(members.sizes.shape[0], values.shape[1])
    if sums.is_cuda:
        return _add_at(sums, members.unit, values)
    return sums.scatter_add(0, members.unit[:, None].expand_as(values), values)  # index_add exports wrongly


def mean_pool(states: Tensor, members: Members) -> Tensor:
    """(T, H) → (U, H)."""
    return _sum_by_unit(states.index_select(0, members.token), members) / members.sizes[:, None]


class MeanPooling(nn.Module):
    """The mean of each unit's tokens."""

    def log_weights(self, states: Tensor) -> Tensor:
        """(T, H) → (T,)."""
        return torch.zeros_like(states[:, 0])

    def forward(self, states: Tensor, members: Members) -> Tensor:
        """(T, H) → (U, H)."""
        return mean_pool(states, members)


class AttentionPooling(nn.Module):
    """A mean of each unit's tokens, weighted by the softmax of a learned score. It starts as the plain mean."""

    def __init__(self, width: int, hidden: int = 128) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, hidden)
        self.score = nn.Linear(hidden, 1, bias=False)
        nn.init.zeros_(self.score.weight)

    def log_weights(self, states: Tensor) -> Tensor:
        """(T, H) → (T,)."""
        return self.score(self.hidden(states).tanh())[:, 0]

    def forward(self, states: Tensor, members: Members) -> Tensor:
        """(T, H) → (U, H)."""
        states = states.index_select(0, members.token)
        scores = self.log_weights(states)
        peaks = scores.new_full(members.sizes.shape, -torch.inf)
        peaks = peaks.scatter_reduce(0, members.unit, scores.detach(), "amax")
        weights = (scores - peaks[members.unit]).exp()[:, None]
        return _sum_by_unit(weights * states, members) / _sum_by_unit(weights, members)


class RunningMean:
    """Each unit's weighted mean of token states that arrive in parts.

    Weights are kept relative to the unit's largest so far, so that none overflows.
    """

    def __init__(self, units: int, like: Tensor) -> None:
        self._peaks = like.new_full((units,), -torch.inf)
        self._weights, self._sums = like.new_zeros(units, 1), like.new_zeros(units, like.shape[-1])

    def add(self, states: Tensor, log_weights: Tensor, unit: Tensor) -> None:
        """(N, H), (N,), and (N,) the unit of each state."""
        units, among = unit.unique(return_inverse=True)
        peaks = self._peaks[units].scatter_reduce(0, among, log_weights, "amax")
        rescale, weights = (self._peaks[units] - peaks).exp()[:, None], (log_weights - peaks[among]).exp()[:, None]
        for totals, terms in ((self._sums, weights * states), (self._weights, weights)):
            # The part is summed first, since float32 loses a small term that is added to a large total.
            part = _add_at(terms.new_zeros(len(units), terms.shape[1]), among, terms)
            totals[units] = totals[units] * rescale + part
        self._peaks[units] = peaks

    def result(self) -> Tensor:
        """(U, H)"""
        return self._sums / self._weights
