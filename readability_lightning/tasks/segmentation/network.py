"""Backbone → a tag for each token → their mean in each clause, corrected by a recurrent layer across the essay."""

from typing import Any

import torch
from torch import Tensor, nn

from readability_lightning.core.model_spec import BaseSpec
from readability_lightning.data.clauses import LAYOUT_WIDTH
from readability_lightning.nn.batch import Batch
from readability_lightning.nn.network import PoolingNetwork, full_precision
from readability_lightning.nn.recurrent import across_units


class TaskNetwork(PoolingNetwork):
    """A window holds only part of a long essay, so the recurrent layer also reads each clause's place in it."""

    RECURRENT_WIDTH = 96

    def __init__(self, model: Any, spec: BaseSpec) -> None:
        super().__init__(model, spec)
        width = self.RECURRENT_WIDTH
        self.output = nn.Linear(self.backbone.width, spec.outputs)
        self.narrow = nn.Linear(self.backbone.width, width)
        self.recurrent = nn.GRU(width + LAYOUT_WIDTH, width, bidirectional=True)
        self.correction = nn.Linear(2 * width + LAYOUT_WIDTH, spec.outputs)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Logits for the clauses (U, K), and for their tokens (M, K)."""
        states = self.states(batch)
        with full_precision(states):
            return self._logits(self.pool(states, batch), batch), self.output(states)[batch.members["text"].token]

    def _logits(self, clauses: Tensor, batch: Batch) -> Tensor:
        layout = batch.features["layout"]
        context = across_units(self.recurrent, torch.cat([self.narrow(clauses), layout], dim=1), batch)
        return self.output(clauses) + self.correction(torch.cat([context, layout], dim=1))

    def read_pooled(self, pooled: Tensor, batch: Batch) -> Tensor:
        return self._logits(pooled, batch).softmax(-1)

    def read_tokens(self, states: Tensor) -> Tensor:
        return self.output(states).softmax(-1)
