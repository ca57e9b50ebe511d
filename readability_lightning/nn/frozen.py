"""A backbone without a head, for probes."""

from typing import ClassVar

import torch
from torch import Tensor

from readability_lightning.nn.batch import Batch
from readability_lightning.nn.network import Network
from readability_lightning.nn.pooling import mean_pool


class FrozenEncoder(Network):
    """Its "predictions" are vectors: every layer's states side by side, averaged over a unit's tokens."""

    tokens_per_batch: ClassVar[int] = 2048

    def _states(self, batch: Batch) -> Tensor:
        return self.backbone(batch, lambda layers: torch.cat(layers, dim=-1))

    def predict(self, batch: Batch) -> Tensor:
        return mean_pool(self._states(batch), batch.members["text"])

    def predict_in_detail(self, batch: Batch) -> tuple[Tensor, Tensor]:
        states, members = self._states(batch), batch.members["text"]
        return mean_pool(states, members), states[members.token]
