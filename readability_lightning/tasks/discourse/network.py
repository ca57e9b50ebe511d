"""Backbone → one vector a span → a recurrent layer across the essay's spans → classes."""

from typing import Any

import torch
from torch import Tensor, nn

from readability_lightning.nn.batch import Batch
from readability_lightning.nn.network import PoolingNetwork, full_precision
from readability_lightning.nn.recurrent import across_units
from readability_lightning.tasks.discourse.settings import DiscourseSpec


class AcrossSpans(nn.Module):
    """Adds to each span what the essay's other spans, and the types and lengths of all, say about it."""

    TYPE_WIDTH = 16

    def __init__(self, cell: str, width: int, types: int) -> None:
        super().__init__()
        self.types = nn.Embedding(types, self.TYPE_WIDTH)
        layer = {"gru": nn.GRU, "lstm": nn.LSTM}[cell]
        self.recurrent = layer(width + self.TYPE_WIDTH + 1, width // 2, bidirectional=True)
        self.back = nn.Linear(width // 2 * 2, width)

    def forward(self, spans: Tensor, batch: Batch) -> Tensor:
        """(U, H) → (U, H)."""
        length = batch.members["text"].sizes[:, None].float().log() - 3.5  # about 0 for a sentence or two
        inputs = torch.cat([spans, self.types(batch.features["kind"]), length], dim=1)
        return spans + self.back(across_units(self.recurrent, inputs, batch))


class LengthPrior(nn.Module):
    """Logits from a span's type and length, its essay's length and the essay's count of spans.

    Mean pooling and windows hide these, and as one input among hundreds they are learnt too slowly.
    """

    GAIN = 20
    """Adam moves a weight by about the rate in a step. These few must travel far in a few hundred steps."""

    def __init__(self, types: int, classes: int) -> None:
        super().__init__()
        self.shared = nn.Parameter(torch.zeros(3, classes))
        self.by_type = nn.Parameter(torch.zeros(types, 2, classes))

    def forward(self, batch: Batch) -> Tensor:
        """(U, K)"""
        lengths, (bias, slope) = batch.features["lengths"], self.by_type[batch.features["kind"]].unbind(1)
        return self.GAIN * (lengths @ self.shared + bias + slope * lengths[:, :1])


class TaskNetwork(PoolingNetwork):
    spec: DiscourseSpec

    def __init__(self, model: Any, spec: DiscourseSpec) -> None:
        super().__init__(model, spec)
        settings, fitted, width = spec.settings, spec.fitted, self.backbone.width
        marker = "closing" if self.backbone.family.causal else "opening"
        self.pooled_range = marker if settings.span_vector == "marker" else "text"
        self.across_spans = None
        if settings.across_spans != "none":
            self.across_spans = AcrossSpans(settings.across_spans, width, len(fitted.types))
        self.length_prior = LengthPrior(len(fitted.types), spec.outputs) if settings.length_prior else None
        self.dropout = nn.Dropout(settings.head_dropout)
        self.output = nn.Linear(width, spec.outputs)
        # Training starts from the class frequencies.
        nn.init.normal_(self.output.weight, std=0.1 / width**0.5)
        self.output.bias.data.copy_(torch.tensor(fitted.prior).log())

    def forward(self, batch: Batch) -> Tensor:
        """(S, U, K) logits, for S dropout samples in training and one otherwise."""
        states = self.states(batch)
        with full_precision(states):
            return self._logits(self.pool(states, batch), batch)

    def _logits(self, spans: Tensor, batch: Batch) -> Tensor:
        if self.across_spans:
            spans = self.across_spans(spans, batch)
        samples = self.spec.settings.dropout_samples if self.training else 1
        logits = self.output(self.dropout(spans.expand(samples, -1, -1)))
        return logits + self.length_prior(batch) if self.length_prior else logits

    def read_pooled(self, pooled: Tensor, batch: Batch) -> Tensor:
        return self._logits(pooled, batch)[0].softmax(-1)

    def read_tokens(self, states: Tensor) -> Tensor:
        return self.output(states).softmax(-1)
