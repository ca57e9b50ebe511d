"""Backbone → pooling across layers → pooling across tokens → each target's score, and bins for ordinal losses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from readability_lightning.core.corpus import Example
from readability_lightning.nn.batch import Batch
from readability_lightning.nn.network import Network, PoolingNetwork, full_precision
from readability_lightning.nn.pooling import AttentionPooling, LayerPooling
from readability_lightning.tasks.readability.encoding import whole_text
from readability_lightning.tasks.readability.settings import BIN_LOSSES, ReadabilitySpec


class Output(NamedTuple):
    score: Tensor
    """(U, K) in standard deviations from the training mean."""
    bin_logits: Tensor | None
    """(U, bins) with the targets' bins side by side, if a loss uses them."""


class TaskNetwork(PoolingNetwork):
    spec: ReadabilitySpec
    mean: Tensor
    deviation: Tensor
    offset: Tensor
    """Added to the head's output outside training, so that the benchmark needs no second pass."""

    def __init__(self, model: Any, spec: ReadabilitySpec) -> None:
        super().__init__(model, spec)
        settings, fitted, width = spec.settings, spec.fitted, self.backbone.width
        self.register_buffer("mean", torch.tensor(fitted.mean), persistent=False)
        self.register_buffer("deviation", torch.tensor(fitted.deviation), persistent=False)
        if settings.layer_pooling != "last":
            self.across_layers = LayerPooling(settings.layer_pooling, self.backbone.state_count)
            width *= self.across_layers.widening
        if settings.token_pooling == "attention":
            self.across_tokens = AttentionPooling(width)
        self.score = nn.Linear(width, spec.outputs)
        # Random weights would start far from the targets where a backbone's states are large.
        nn.init.normal_(self.score.weight, std=0.02 / width**0.5)
        nn.init.zeros_(self.score.bias)
        binned = any(settings.losses.get(name) for name in BIN_LOSSES)
        self.bins = nn.Linear(width, sum(len(edges) + 1 for edges in fitted.bin_edges)) if binned else None
        self.structure = None
        if fitted.structure:
            self.structure = nn.Linear(len(fitted.structure.mean), spec.outputs, bias=False)
            self.structure.load_state_dict({"weight": torch.tensor(fitted.structure.weight)})
        self.benchmark = whole_text(np.array(fitted.benchmark), np.zeros(0, dtype=int)) if fitted.benchmark else None
        self.register_buffer("offset", torch.zeros(()))

    def collate_for_training(self, examples: Sequence[Example]) -> Batch:
        """With the benchmark last. On a GPU, a pass of its own would take as long as the rest of the batch."""
        return self.collate([*examples, self.benchmark] if self.benchmark else examples)

    def forward(self, batch: Batch) -> Output:
        score, bin_logits = self._heads(self.states(batch), batch)
        if len(score) > len(batch.rows):  # the last is the benchmark's
            anchor = self.standardise(0.0) - score[-1]
            return Output(score[:-1] + anchor, None if bin_logits is None else bin_logits[:-1])
        return Output(score + (self._anchor() if self.training else self.offset), bin_logits)

    def _heads(self, states: Tensor, batch: Batch) -> Output:
        with full_precision(states):
            pooled = self.pool(states, batch)
            return Output(self._score(pooled, batch), self.bins(pooled) if self.bins else None)

    def _score(self, pooled: Tensor, batch: Batch) -> Tensor:
        score: Tensor = self.score(pooled)
        return score + self.structure(batch.features["structure"]) if self.structure else score

    def take_over(self, source: Network, examples: Sequence[Example], true: np.ndarray) -> None:
        """Each target starts from the mean of the source's, or its opposite if the new scale runs the other way."""
        weights = {name: tensor for name, tensor in source.state_dict().items() if name.startswith("across_")}
        for name, tensor in source.get_submodule("score").state_dict().items():
            weights[f"score.{name}"] = tensor.mean(0).expand(self.spec.outputs, *tensor.shape[1:])
        self._load_matching(weights)
        with torch.no_grad():
            pooled = torch.cat([self.pool(self.states(batch := self.collate([one])), batch) for one in examples])
            batch, from_text = self.collate(examples), self.score(pooled)
            left = self.standardise(torch.tensor(true[batch.rows])) - (self._score(pooled, batch) - from_text)
            signs = torch.where(((from_text - from_text.mean(0)) * left).nansum(0) < 0, -1, 1)
            self.score.weight.mul_(signs[:, None])
            self.score.bias.mul_(signs)

    def _anchor(self) -> Tensor:
        """What makes the benchmark score 0 on the targets' scale: score = f(text) − f(benchmark)."""
        if self.benchmark is None:
            return torch.zeros_like(self.offset)
        batch = self.collate([self.benchmark]).to(self.offset.device)
        return (self.standardise(0.0) - self._heads(self.states(batch), batch).score)[0, 0]

    def settle(self) -> None:
        with torch.no_grad():
            self.offset.copy_(self._anchor())

    def standardise(self, true: Any) -> Any:
        return (true - self.mean) / self.deviation

    def _on_scale(self, score: Tensor) -> Tensor:
        return (score + self.offset) * self.deviation + self.mean

    def read_pooled(self, pooled: Tensor, batch: Batch) -> Tensor:
        return self._on_scale(self._score(pooled, batch))

    def read_tokens(self, states: Tensor) -> Tensor:
        return self._on_scale(self.score(states))
