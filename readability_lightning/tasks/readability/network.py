"""Backbone → pooling across layers → pooling across tokens → a score, and bins for the ordinal losses."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from readability_lightning.nn.batch import Batch
from readability_lightning.nn.network import PoolingNetwork, full_precision
from readability_lightning.nn.pooling import AttentionPooling, LayerPooling
from readability_lightning.tasks.readability.encoding import whole_text
from readability_lightning.tasks.readability.settings import BIN_LOSSES, ReadabilitySpec


class Output(NamedTuple):
    score: Tensor
    """(U,) in standard deviations from the training mean."""
    bin_logits: Tensor | None
    """(U, bins), if a loss uses them."""


class TaskNetwork(PoolingNetwork):
    spec: ReadabilitySpec
    offset: Tensor
    """Added to the head's output outside training, so that the benchmark needs no second pass."""

    def __init__(self, model: Any, spec: ReadabilitySpec) -> None:
        super().__init__(model, spec)
        settings, fitted, width = spec.settings, spec.fitted, self.backbone.width
        self.mean, self.deviation = fitted.mean, fitted.deviation
        if settings.layer_pooling != "last":
            self.across_layers = LayerPooling(settings.layer_pooling, self.backbone.state_count)
            width *= self.across_layers.widening
        if settings.token_pooling == "attention":
            self.across_tokens = AttentionPooling(width)
        self.score = nn.Linear(width, 1)
        # Random weights would start far from the targets where a backbone's states are large.
        nn.init.normal_(self.score.weight, std=0.02 / width**0.5)
        nn.init.zeros_(self.score.bias)
        binned = any(settings.losses.get(name) for name in BIN_LOSSES)
        self.bins = nn.Linear(width, len(fitted.bin_edges) + 1) if binned else None
        self.benchmark = None
        if fitted.benchmark:
            self.benchmark = self.collate([whole_text(np.array(fitted.benchmark), np.zeros(1, dtype=int))])
        self.register_buffer("offset", torch.zeros(()))

    def forward(self, batch: Batch) -> Output:
        score, bin_logits = self._heads(self.states(batch), batch)
        return Output(score + (self._anchor() if self.training else self.offset), bin_logits)

    def _heads(self, states: Tensor, batch: Batch) -> Output:
        with full_precision(states):
            pooled = self.pool(states, batch)
            return Output(self.score(pooled)[:, 0], self.bins(pooled) if self.bins else None)

    def _anchor(self) -> Tensor:
        """What makes the benchmark score 0 on the targets' scale: score = f(text) − f(benchmark)."""
        if self.benchmark is None:
            return torch.zeros_like(self.offset)
        batch = self.benchmark.to(self.offset.device)
        return self.standardise(0.0) - self._heads(self.states(batch), batch).score[0]

    def settle(self) -> None:
        with torch.no_grad():
            self.offset.copy_(self._anchor())

    def standardise(self, true: Any) -> Any:
        return (true - self.mean) / self.deviation

    def _on_scale(self, score: Tensor) -> Tensor:
        return (score + self.offset) * self.deviation + self.mean

    def read_pooled(self, pooled: Tensor, batch: Batch) -> Tensor:
        return self._on_scale(self.score(pooled))

    def read_tokens(self, states: Tensor) -> Tensor:
        return self._on_scale(self.score(states))
