"""A backbone without a head, for probes."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from readability_lightning.core.model_spec import BaseSpec
from readability_lightning.nn.batch import Batch
from readability_lightning.nn.network import PoolingNetwork, full_precision


class _Projection(nn.Linear):
    def forward(self, layers: Any) -> Tensor:
        with full_precision(self.weight):
            return super().forward(torch.cat(layers, dim=-1))


class FrozenEncoder(PoolingNetwork):
    """Its "predictions" are vectors: every layer's states side by side, averaged over a unit's tokens."""

    tokens_per_batch: ClassVar[int] = 2048

    def __init__(self, model: Any, spec: BaseSpec) -> None:
        super().__init__(model, spec)
        self.across_layers = partial(torch.cat, dim=-1)

    def projected(self, weight: np.ndarray, bias: np.ndarray) -> Self:
        """Give linear heads' margins instead. They apply before the mean, so that each token has its own."""
        self.across_layers = _Projection(*reversed(weight.shape)).requires_grad_(False)
        self.across_layers.load_state_dict({"weight": torch.from_numpy(weight), "bias": torch.from_numpy(bias)})
        return self

    def read_pooled(self, pooled: Tensor, batch: Batch) -> Tensor:
        return pooled

    def read_tokens(self, states: Tensor) -> Tensor:
        return states
