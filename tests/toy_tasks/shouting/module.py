from torch.nn.functional import cross_entropy

from readability_lightning.training.module import Module


class TaskModule(Module):
    def loss_terms(self, batch):
        return {"cross_entropy": cross_entropy(self.network(batch), batch.true)}
