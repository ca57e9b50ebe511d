"""The LightningModule that tasks extend with their losses."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist
from lightning.pytorch import LightningModule
from torch import Tensor

from readability_lightning.core.errors import Failure
from readability_lightning.core.targets import Target
from readability_lightning.nn.batch import Batch
from readability_lightning.nn.network import Network, Trunk
from readability_lightning.training import optimiser

DIVERGED = "Lower --model.lr and --model.head_lr, or use bf16 in place of fp16, and start again with a new --out."


class Predictions(NamedTuple):
    rows: np.ndarray
    """(N,) positions in the corpus, ascending."""
    values: np.ndarray
    """(N, K)"""
    token_summaries: np.ndarray
    """(N, S) from `Task.summarise_tokens`; S is 0 if the task's stacker reads none."""


class Learner(LightningModule, ABC):
    """A LightningModule that trains but does not validate, which is all that pre-training needs."""

    def __init__(self, network: Trunk) -> None:
        super().__init__()
        self.network = network
        self.headline = "train/loss"
        """The curve that TensorBoard lists beside the settings."""
        self.gradient_norm = torch.zeros(())

    @abstractmethod
    def loss_terms(self, batch: Batch) -> dict[str, Tensor]:
        """The terms whose sum is the loss: float32, weighted, each a mean over the batch's units."""

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        terms = {name: term * batch.weight for name, term in self.loss_terms(batch).items()}
        return {"loss": torch.stack(list(terms.values())).sum(), **terms}

    def training_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        return {name: term if name == "loss" else term.detach() for name, term in self.losses(batch).items()}

    def configure_optimizers(self) -> Any:
        return optimiser.configure(self.network, self.trainer)

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        """Clip here, since Lightning refuses to with a fused optimiser in mixed precision."""
        parameters = [p for p in self.parameters() if p.grad is not None]
        self.gradient_norm = torch.nn.utils.get_total_norm([p.grad for p in parameters if p.grad is not None])
        if gradient_clip_val and gradient_clip_algorithm == "value":
            torch.nn.utils.clip_grad_value_(parameters, gradient_clip_val)
        elif gradient_clip_val:
            torch.nn.utils.clip_grads_with_norm_(parameters, gradient_clip_val, self.gradient_norm)


class Module(Learner):
    """A LightningModule that also validates. Each task subclasses it to add its losses."""

    network: Network

    def __init__(self, network: Network, target: Target, true: np.ndarray | None, kinds: np.ndarray) -> None:
        """`true` (N, K) and `kinds` (N,) cover the corpus that validation batches' rows point into. NaN is no label."""
        super().__init__(network)
        self.target, self.true, self.kinds = target, true, kinds
        self.headline = f"val/{target.metric}"
        self.groups = np.arange(len(kinds))
        """(N,) rows with the same number are not independent of each other."""
        self.summarise_tokens: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
        """`Task.summarise_tokens`, if validation should keep what a stacker reads."""
        self.latest: Predictions | None = None
        self.metrics: dict[str, Any] = {}
        self._parts: list[Predictions] = []

    def on_validation_epoch_start(self) -> None:
        self.network.settle()

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        answer = self.network.answer(batch, detail=self.summarise_tokens is not None)
        values, sequences = (tensor.cpu().double().numpy() for tensor in answer)
        token_summaries = (
            self.summarise_tokens(sequences, batch.members["text"].sizes.cpu().numpy())
            if self.summarise_tokens
            else values[:, :0]
        )
        self._parts.append(Predictions(batch.rows, values, token_summaries))

    test_step = predict_step = validation_step

    def on_validation_epoch_end(self) -> None:
        self._measure("val")

    def on_test_epoch_end(self) -> None:
        self._measure("test")

    def on_predict_epoch_end(self) -> None:
        self._gather()

    def _gather(self) -> Predictions:
        """Collect the predictions of all DDP ranks, with each row once."""
        by_rank, self._parts = [self._parts] * self.trainer.world_size, []
        if self.trainer.world_size > 1:
            dist.all_gather_object(by_rank, by_rank[0])
        rows, values, token_summaries = map(
            np.concatenate, zip(*(part for rank in by_rank for part in rank), strict=True)
        )
        first = np.unique(rows, return_index=True)[1]
        self.latest = Predictions(rows[first], values[first], token_summaries[first])
        if not np.isfinite(self.latest.values).all():
            raise Failure(f"Predictions turned NaN or infinite at step {self.global_step}.\n{DIVERGED}")
        return self.latest

    def _measure(self, stage: str) -> None:
        rows, values, _ = self._gather()
        assert self.true is not None
        labelled = ~np.isnan(self.true[rows]).all(1)
        rows, values = rows[labelled], self.target.bounded(values[labelled])
        self.metrics = self.target.metrics(self.true[rows], values, self.kinds[rows])
        # For callbacks that users add, such as EarlyStopping. Monitor writes the logs.
        self.log(f"{stage}/{self.target.metric}", self.score, logger=False)

    @property
    def score(self) -> float:
        """The headline metric of the latest validation."""
        return float(self.metrics[self.target.metric])
