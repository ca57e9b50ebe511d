"""Faster kernels for the backbone."""

from typing import Any

import torch
from lightning.pytorch import Callback, Trainer

from readability_lightning.core.errors import require, some
from readability_lightning.core.training_settings import SpeedSettings


class Speed(Callback):
    def __init__(self, settings: SpeedSettings) -> None:
        self.tf32, self.compile = settings.tf32, settings.compile
        if isinstance(self.compile, str):
            backends = torch.compiler.list_backends(exclude_tags=())
            require(self.compile in backends, f"--speed.compile is true, false or one of {some(backends, 8)}.")
        self._before: tuple[str, bool] | None = None

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        self._before = torch.get_float32_matmul_precision(), torch.backends.cudnn.allow_tf32
        _set_tf32("high" if self.tf32 and pl_module.device.type == "cuda" else "highest", self.tf32)
        if self.compile:  # in place, so that the weights keep their names
            backend = self.compile if isinstance(self.compile, str) else "inductor"
            pl_module.network.backbone.model.compile(backend=backend, dynamic=True)
        elif pl_module.device.type == "cpu" and trainer.world_size == 1:
            # A batch takes several passes, and each would fill a gradient as large as the vocabulary.
            pl_module.network.backbone.model.get_input_embeddings().sparse = True

    def on_after_backward(self, trainer: Trainer, pl_module: Any) -> None:
        weight = pl_module.network.backbone.model.get_input_embeddings().weight
        if weight.grad is not None and weight.grad.is_sparse:
            weight.grad = weight.grad.to_dense()

    def on_train_end(self, trainer: Trainer, pl_module: Any) -> None:
        if self._before:
            _set_tf32(*self._before)
        # Lightning now moves the network to the CPU, where the next pass would compile it again.
        pl_module.network.backbone.model._compiled_call_impl = None

    def on_exception(self, trainer: Trainer, pl_module: Any, exception: BaseException) -> None:
        self.on_train_end(trainer, pl_module)


def _set_tf32(matrix_precision: str, in_cudnn: bool) -> None:
    """cuDNN, which runs recurrent layers and convolutions, has a switch of its own that is on by default."""
    torch.set_float32_matmul_precision(matrix_precision)
    torch.backends.cudnn.allow_tf32 = in_cudnn
