"""Cross-entropy on hard or soft labels."""

from torch import Tensor

from readability_lightning.nn.batch import Batch
from readability_lightning.training.module import Module


class TaskModule(Module):
    def loss_terms(self, batch: Batch) -> dict[str, Tensor]:
        """The mean over spans and dropout samples. A hard label is a one-hot row."""
        return {"cross_entropy": -(self.network(batch).log_softmax(-1) * batch.true).sum(-1).mean()}
