"""Cross-entropy of the tags, for the clauses and for their tokens."""

import torch
from torch import Tensor

from readability_lightning.nn.batch import Batch
from readability_lightning.training.module import Module

TOKEN_WEIGHT = 0.5


class TaskModule(Module):
    def loss_terms(self, batch: Batch) -> dict[str, Tensor]:
        """A clause's first token has its tag. The others are inside its span, also where the clause begins one."""
        (clauses, tokens), (_, unit, sizes), true = self.network(batch), batch.members["text"], batch.true
        assert true is not None
        inside = true.clone()
        inside[:, 1::2], inside[:, 2::2] = 0, true[:, 1::2] + true[:, 2::2]
        by_token = inside[unit]
        by_token[sizes.cumsum(0) - sizes] = true
        by_clause = (tokens.log_softmax(-1) * by_token).sum(-1) / sizes[unit]
        return {
            "cross_entropy": torch.nn.functional.cross_entropy(clauses, true),
            "token_cross_entropy": -TOKEN_WEIGHT * by_clause.sum() / len(true),
        }
