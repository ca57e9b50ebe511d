"""Keeping the weights that validated best."""

import math
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from readability_lightning.runs.atomic import replacing
from readability_lightning.training.module import Predictions


class BestCheckpoint(Callback):
    """Keep the weights of the best validation as the fold's model.

    One file holds those weights with their score and predictions, so no kill can part them.

    Args:
        enabled: false keeps the final weights instead.
    """

    def __init__(self, enabled: bool = True) -> None:
        self.enabled = enabled
        self._score = math.inf

    @staticmethod
    def _file(trainer: Trainer) -> Path:
        return Path(trainer.default_root_dir) / "best.safetensors"

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        if self._file(trainer).exists():
            with safe_open(self._file(trainer), "pt") as stored:
                self._score = float(stored.metadata()["score"])

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        if not (self.enabled and trainer.is_global_zero) or trainer.sanity_checking or pl_module.score >= self._score:
            return
        self._score = pl_module.score
        network = pl_module.network
        changing = {name: p for name, p in network.named_parameters() if p.requires_grad} | dict(
            network.named_buffers()
        )
        tensors = {name: tensor.detach().contiguous() for name, tensor in changing.items()}
        rows, values = map(torch.from_numpy, pl_module.latest)
        with replacing(self._file(trainer)) as draft:
            metadata = {"score": repr(self._score), "step": str(trainer.global_step)}
            save_file(tensors | {"/rows": rows, "/values": values}, draft, metadata)

    def restore(self, trainer: Trainer, pl_module: Any) -> tuple[int, Predictions | None]:
        """After `fit`, put the weights to keep in the module. Returns their step and predictions."""
        if not self._file(trainer).exists():
            return trainer.global_step, pl_module.latest
        with safe_open(self._file(trainer), "pt") as stored:
            step = int(stored.metadata()["step"])
        tensors = load_file(self._file(trainer))
        predictions = Predictions(tensors.pop("/rows").numpy().copy(), tensors.pop("/values").numpy().copy())
        pl_module.network.load_state_dict(tensors, strict=False)
        return step, predictions
