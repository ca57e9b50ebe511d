"""Tokenised documents as batches, for any task."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from lightning.pytorch import LightningDataModule, Trainer

from readability_lightning.core.corpus import Example
from readability_lightning.core.settings import DataSettings
from readability_lightning.nn.batch import Batch
from readability_lightning.nn.network import Trunk
from readability_lightning.training.batching import JOINED_ON_A_GPU, deal, evaluation_batches, training_batches


@dataclass
class Loader:
    """Not a DataLoader: documents are tokenised already, so workers would only add state to resume."""

    count: int
    batches: Callable[[], Iterator[Batch]]

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Batch]:
        return self.batches()


class DataModule(LightningDataModule):
    trainer: Trainer

    def __init__(
        self,
        settings: DataSettings,
        network: Trunk,
        training: list[Example],
        evaluation: list[Example],
        true: np.ndarray | None,
        seed: int = 0,
    ) -> None:
        """`true` is (N, K) for the corpus that the examples' rows point into."""
        super().__init__()
        self.settings, self.network, self.seed = settings, network, seed
        self.training, self.evaluation = training, evaluation
        self.true = None if true is None else torch.tensor(true, dtype=torch.float32)

    @property
    def _global_batch_size(self) -> int:
        return self.settings.batch_size * self.trainer.world_size

    @property
    def joined(self) -> int:
        """How many times as large as a training batch an evaluation batch is."""
        trainer, tight = self.trainer, self.network.spec.settings.gradient_checkpointing
        limits = trainer.limit_val_batches, trainer.limit_test_batches, trainer.limit_predict_batches
        limited = any(isinstance(limit, int) or limit < 1 for limit in limits)  # they count plain batches
        return JOINED_ON_A_GPU if self._on_gpu and not (tight or limited) else 1

    @property
    def _on_gpu(self) -> bool:
        return self.trainer.strategy.root_device.type == "cuda"

    @property
    def validation_size(self) -> float:
        """In batches of the training's size, which is the same on every device."""
        plain = math.ceil(len(self.evaluation) / self._global_batch_size)
        return min(plain, self.joined * sum(self.trainer.num_val_batches))

    def train_dataloader(self) -> Loader:
        return Loader(math.ceil(len(self.training) / self._global_batch_size), self._training_batches)

    def val_dataloader(self) -> Loader:
        count = math.ceil(len(self.evaluation) / (self.joined * self._global_batch_size))
        return Loader(count, self._evaluation_batches)

    test_dataloader = predict_dataloader = val_dataloader

    def _training_batches(self) -> Iterator[Batch]:
        # As a generator this runs at the first batch, when a resumed trainer knows its place.
        trainer, (lengths, units) = self.trainer, _sizes(self.training)
        epoch, done = trainer.current_epoch, trainer.fit_loop.epoch_loop.batch_progress.current.completed
        batches = training_batches(lengths, self._global_batch_size, self.settings.sort_batches, self.seed, epoch)
        shares = deal(batches, units, trainer.global_rank, trainer.world_size, trainer.accumulate_grad_batches)
        for documents, weight in shares[done:]:
            batch = self.network.collate_for_training([self._masked(document, epoch) for document in documents])
            yield replace(batch, true=None if self.true is None else self.true[batch.rows], weight=weight)

    def _evaluation_batches(self) -> Iterator[Batch]:
        lengths, units = _sizes(self.evaluation)
        batches = evaluation_batches(lengths, self.joined * self._global_batch_size)
        for documents, _ in deal(batches, units, self.trainer.global_rank, self.trainer.world_size):
            yield self.network.collate([self.evaluation[document] for document in documents])

    def _masked(self, document: int, epoch: int) -> Example:
        """Mask some of the units' own text, but no token of any other range, such as a marker."""
        example = self.training[document]
        if not self.settings.mask_rate:
            return example
        maskable = np.zeros(len(example.tokens), dtype=bool)
        for name in sorted(example.ranges, key=lambda name: name != "text"):
            for start, end in example.ranges[name]:
                maskable[start:end] = name == "text"
        chosen = np.random.default_rng([self.seed, epoch, document]).random(len(maskable)) < self.settings.mask_rate
        mask = self.network.spec.tokenizer.special.mask
        return replace(example, tokens=np.where(maskable & chosen, mask, example.tokens))


def _sizes(examples: list[Example]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([len(e.tokens) for e in examples]), np.array([len(e.rows) for e in examples])
