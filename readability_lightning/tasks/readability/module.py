"""The weighted sum of losses that the config chooses."""

import torch
from torch import Tensor

from readability_lightning.nn.batch import Batch
from readability_lightning.nn.network import full_precision
from readability_lightning.tasks.readability.losses import ON_BINS, ON_SCORES
from readability_lightning.tasks.readability.network import TaskNetwork
from readability_lightning.training.module import Module


class TaskModule(Module):
    network: TaskNetwork

    def loss_terms(self, batch: Batch) -> dict[str, Tensor]:
        assert batch.true is not None
        spec = self.network.spec
        score, bin_logits = self.network(batch)
        with full_precision(score):
            true = self.network.standardise(batch.true[:, 0])
            bins = torch.bucketize(true, true.new_tensor(spec.fitted.bin_edges))
            return {
                name: weight * (ON_BINS[name](bin_logits, bins) if name in ON_BINS else ON_SCORES[name](score, true))
                for name, weight in spec.settings.losses.items()
                if weight
            }
