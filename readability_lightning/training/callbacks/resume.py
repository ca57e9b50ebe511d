"""State from which a killed run continues with the same weights, optimiser, batches and dropout."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.plugins import TorchCheckpointIO

from readability_lightning.core.errors import require
from readability_lightning.core.training_settings import ResumeSettings
from readability_lightning.runs.atomic import replacing

STATE = "resume.ckpt"


class _StateWriter(TorchCheckpointIO):
    """Lightning's own holds a copy in memory and writes another to the system's temp folder, which is often small."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None) -> None:
        with replacing(Path(path)) as draft, draft.open("wb") as file:
            torch.save(checkpoint, file)


class Resume(Callback):
    def __init__(self, settings: ResumeSettings) -> None:
        self.every = settings.every
        self._next_save = 0.0
        self._first_step = 0

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        self._next_save, self._first_step = time.monotonic() + 30, trainer.global_step

    def on_train_batch_start(self, trainer: Any, pl_module: Any, batch: Any, batch_idx: int) -> None:
        # Here the previous step's validation is over and no gradient is pending. Lightning would
        # take a state saved at an epoch's last batch for a finished epoch.
        clean = batch_idx % trainer.accumulate_grad_batches == 0 and not trainer.is_last_batch
        if clean and trainer.global_step > self._first_step and self._due(trainer):
            self._save(trainer)
        # Dropout then depends on the batch's place alone, not on what ran before.
        place = [trainer.datamodule.seed, trainer.current_epoch, batch_idx, trainer.global_rank]
        torch.manual_seed(int(np.random.SeedSequence(place).generate_state(1)[0]))

    def _due(self, trainer: Trainer) -> bool:
        if self.every:
            return trainer.global_step % self.every == 0
        return trainer.strategy.broadcast(time.monotonic() >= self._next_save)

    def _save(self, trainer: Trainer) -> None:
        started, usual = time.monotonic(), trainer.strategy.checkpoint_io
        trainer.strategy.checkpoint_io = _StateWriter()
        try:  # every rank takes part, and the first writes
            trainer.save_checkpoint(Path(trainer.default_root_dir) / STATE, weights_only=False)
        finally:
            trainer.strategy.checkpoint_io = usual
        self._next_save = time.monotonic() + max(30, 50 * (time.monotonic() - started))

    def on_save_checkpoint(self, trainer: Trainer, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint["world_size"] = trainer.world_size

    def on_load_checkpoint(self, trainer: Trainer, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        require(
            checkpoint["world_size"] == trainer.world_size,
            f"This fold started on {checkpoint['world_size']} devices and needs as many to continue, "
            f"not {trainer.world_size}.",
        )


def saved_step(folder: Path) -> int:
    """The optimiser step at which training in this folder will start."""
    path = folder / STATE
    return (
        int(torch.load(path, map_location="cpu", mmap=True, weights_only=True)["global_step"]) if path.exists() else 0
    )
