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


def _sum_by_unit(values: Tensor, members: Members) -> Tensor:
    sums = values.new_zeros(members.sizes.shape[0], values.shape[1])
    return sums.scatter_add(0, members.unit[:, None].expand_as(values), values)  # index_add exports wrongly


def mean_pool(states: Tensor, members: Members) -> Tensor:
    """(T, H) → (U, H)."""
    return _sum_by_unit(states.index_select(0, members.token), members) / members.sizes[:, None]


class AttentionPooling(nn.Module):
    """A mean of each unit's tokens, weighted by the softmax of a learned score. It starts as the plain mean."""

    def __init__(self, width: int, hidden: int = 128) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, hidden)
        self.score = nn.Linear(hidden, 1, bias=False)
        nn.init.zeros_(self.score.weight)

    def forward(self, states: Tensor, members: Members) -> Tensor:
        """(T, H) → (U, H)."""
        states = states.index_select(0, members.token)
        scores = self.score(self.hidden(states).tanh())[:, 0]
        peaks = scores.new_full(members.sizes.shape, -torch.inf)
        peaks = peaks.scatter_reduce(0, members.unit, scores.detach(), "amax")
        weights = (scores - peaks[members.unit]).exp()[:, None]
        return _sum_by_unit(weights * states, members) / _sum_by_unit(weights, members)
