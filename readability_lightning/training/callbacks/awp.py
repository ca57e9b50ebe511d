"""Adversarial weight perturbation (Wu, Xia and Wang, 2020), as the Feedback Prize's second place used it."""

import logging
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from torch import Tensor, nn

from readability_lightning.core.training_settings import AWPSettings
from readability_lightning.training.optimiser import is_matrix, steps_an_epoch

log = logging.getLogger(__name__)


class AWP(Callback):
    """Take each training gradient at weights that were nudged to make the loss worse.

    Lightning's own backward pass is the only one that reaches `.grad`, so accumulation, clipping,
    the fp16 scaler and DDP need nothing from us.
    """

    def __init__(self, settings: AWPSettings) -> None:
        self.start_epoch, self.adv_lr, self.eps = settings.start_epoch, settings.adv_lr, settings.eps
        self._backup: dict[nn.Parameter, Tensor] = {}
        self._start = 0.0

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        epochs = trainer.estimated_stepping_batches / steps_an_epoch(trainer)
        self._start = epochs / 3 if self.start_epoch is None else self.start_epoch
        if self._start >= epochs:
            log.warning("AWP will not run: --awp.start_epoch is %g, and training ends at %.3g.", self._start, epochs)

    def on_train_batch_start(self, trainer: Trainer, pl_module: Any, batch: Any, batch_idx: int) -> None:
        if trainer.current_epoch + batch_idx / trainer.num_training_batches < self._start:
            return
        weights = [p for name, p in pl_module.named_parameters() if p.requires_grad and is_matrix(name, p)]
        # A context of its own: a shared one would reuse its cached casts of the unperturbed weights.
        with trainer.precision_plugin.train_step_context():
            loss = pl_module.losses(batch)["loss"]
        scaler = getattr(trainer.precision_plugin, "scaler", None)
        gradients = torch.autograd.grad(scaler.scale(loss) if scaler else loss, weights, allow_unused=True)
        with torch.no_grad():
            for weight, gradient in zip(weights, gradients, strict=True):
                if gradient is not None:
                    self._backup[weight] = weight.clone()
                    weight.add_(self._move(weight, gradient.to_dense()))

    def _move(self, weight: Tensor, gradient: Tensor) -> Tensor:
        norm, limit = gradient.norm(), self.eps * weight.abs()
        move = (gradient * (self.adv_lr * weight.norm() / norm)).clamp(-limit, limit)
        return torch.where(norm.isfinite() & (norm > 0), move, 0.0)

    def on_after_backward(self, trainer: Trainer, pl_module: Any) -> None:
        self._restore()

    def on_exception(self, trainer: Trainer, pl_module: Any, exception: BaseException) -> None:
        self._restore()

    def _restore(self) -> None:
        with torch.no_grad():
            for weight, original in self._backup.items():
                weight.copy_(original)
        self._backup.clear()
