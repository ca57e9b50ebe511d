"""Validating and keeping a moving average of the weights."""

from typing import Any

from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import WeightAveraging
from torch.optim.swa_utils import get_ema_multi_avg_fn

from readability_lightning.core.training_settings import AveragingSettings


class Averaging(WeightAveraging):
    def __init__(self, settings: AveragingSettings) -> None:
        super().__init__(use_buffers=False, multi_avg_fn=get_ema_multi_avg_fn(settings.decay))

    def setup(self, trainer: Trainer, pl_module: Any, stage: str) -> None:
        self._device = trainer.strategy.root_device  # the module itself is still on the CPU
        super().setup(trainer, pl_module, stage)

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Lightning swaps the average out here, which is before BestCheckpoint can save it."""

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        super().on_validation_epoch_end(trainer, pl_module)
