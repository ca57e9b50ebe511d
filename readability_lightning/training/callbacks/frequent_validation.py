"""Validation by optimiser steps, at a pace that can change during the run."""

import math
import sys
from typing import Any

from lightning.pytorch import Callback, Trainer

from readability_lightning.core.training_settings import ValidationSettings

BUDGET = 0.2
"""The most that validation may cost, as a share of the training, unless a number of steps is given."""
STEP_COST = 3
"""A training batch takes about as long as this many validation batches."""


class FrequentValidation(Callback):
    def __init__(self, settings: ValidationSettings) -> None:
        self.every, self.when_below = settings.every, settings.when_below or []
        self._score, self._validated_at = math.inf, 0
        self._step_before = 0

    def on_train_batch_start(self, trainer: Trainer, pl_module: Any, batch: Any, batch_idx: int) -> None:
        self._step_before = trainer.global_step

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        due = trainer.global_step > self._step_before and self._due(trainer)
        # Lightning validates when the batch's number is a multiple of this. `val_check_interval`
        # counts batches, cannot change mid-run, and may miss the final weights.
        trainer.val_check_batch = 1 if due else sys.maxsize

    def _due(self, trainer: Trainer) -> bool:
        step, last = trainer.global_step, trainer.estimated_stepping_batches
        batches = trainer.datamodule.validation_size  # type: ignore[attr-defined]
        affordable = batches / (BUDGET * STEP_COST * trainer.accumulate_grad_batches)
        timely = self.every == "auto" or (self.every is None and trainer.is_last_batch)
        if step >= last or (timely and min(step - self._validated_at, last - step) >= affordable):
            return True
        fixed = self.every if isinstance(self.every, int) else math.inf
        return step - self._validated_at >= min([fixed, *(n for below, n in self.when_below if self._score < below)])

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        if not trainer.sanity_checking:
            self._score, self._validated_at = pl_module.score, trainer.global_step

    def state_dict(self) -> dict[str, Any]:
        return {"score": self._score, "validated_at": self._validated_at}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._score, self._validated_at = state_dict["score"], state_dict["validated_at"]
