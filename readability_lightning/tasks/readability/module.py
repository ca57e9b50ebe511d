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
        """Each is the mean over the targets, on the rows that have a label for each."""
        assert batch.true is not None
        spec, (score, bin_logits) = self.network.spec, self.network(batch)
        weights = {name: weight for name, weight in spec.settings.losses.items() if weight}
        terms: dict[str, list[Tensor]] = {name: [] for name in weights}
        with full_precision(score):
            true, first_bin = self.network.standardise(batch.true), 0
            for column, edges in enumerate(spec.fitted.bin_edges):
                rows = true[:, column].isfinite().nonzero()[:, 0]
                labels, own = true[rows, column], slice(first_bin, first_bin := first_bin + len(edges) + 1)
                for name in weights if len(rows) else ():
                    if name in ON_BINS:
                        term = ON_BINS[name](bin_logits[rows, own], torch.bucketize(labels, labels.new_tensor(edges)))
                    else:
                        term = ON_SCORES[name](score[rows, column], labels)
                    terms[name].append(term)
            return {name: weight * torch.stack(terms[name]).mean() for name, weight in weights.items()}
