"""Keeping the weights that validated best, and predictions that this choice does not flatter."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, Trainer
from safetensors import safe_open
from safetensors.numpy import load_file as load_arrays
from safetensors.numpy import save_file as save_arrays
from safetensors.torch import load_file, save_file
from torch import Tensor

from readability_lightning.data.folds import halves
from readability_lightning.runs.atomic import replacing
from readability_lightning.training.module import Predictions

WEIGHTS, HALVES = "best.safetensors", ("best-on-half-0.safetensors", "best-on-half-1.safetensors")


class BestCheckpoint(Callback):
    """Keep the weights of the best validation as the fold's model.

    The best of many scores is too good, so the out-of-fold predictions are not those of these weights. Each half of
    the validation groups is predicted by the checkpoint that did best on the other half.

    The weights stay in memory until the training state is saved, since on a GPU writing them takes as long as dozens
    of steps. A resumed run repeats the validations since then.
    """

    def __init__(self) -> None:
        self._unsaved: dict[str, Tensor] = {}
        self._score, self._step = math.inf, 0

    def on_fit_start(self, trainer: Trainer, pl_module: Any) -> None:
        if (path := Path(trainer.default_root_dir) / WEIGHTS).exists():
            self._score, self._step = _stored(path, "score"), int(_stored(path, "step"))

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        if not trainer.is_global_zero or trainer.sanity_checking:
            return
        folder, latest, target = Path(trainer.default_root_dir), pl_module.latest, pl_module.target
        if pl_module.score < self._score:
            self._score, self._step, network = pl_module.score, trainer.global_step, pl_module.network
            changing = {name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad}
            for name, tensor in (changing | dict(network.named_buffers())).items():
                if name not in self._unsaved:
                    self._unsaved[name] = torch.empty(tensor.shape, dtype=tensor.dtype)
                self._unsaved[name].copy_(tensor.detach())
        losses = target.losses(pl_module.true[latest.rows], target.bounded(latest.values))
        half = halves(pl_module.groups[latest.rows])
        for number, name in enumerate(HALVES):
            choosing = losses[half == number]
            if len(choosing) and (score := float(choosing.mean())) < _stored(folder / name, "score"):
                arrays = {key: np.ascontiguousarray(array[half != number]) for key, array in latest._asdict().items()}
                with replacing(folder / name) as draft:
                    save_arrays(arrays, draft, {"score": repr(score)})

    def on_save_checkpoint(self, trainer: Trainer, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        if self._unsaved:
            # Each file holds its own score, so that no kill can part the two.
            with replacing(Path(trainer.default_root_dir) / WEIGHTS) as draft:
                save_file(self._unsaved, draft, {"score": repr(self._score), "step": str(self._step)})
            self._unsaved = {}

    def restore(self, trainer: Trainer, pl_module: Any) -> int:
        if math.isinf(self._score):
            return trainer.global_step
        weights = self._unsaved or load_file(Path(trainer.default_root_dir) / WEIGHTS)
        pl_module.network.load_state_dict(weights, strict=False)
        return self._step


def restore_best(trainer: Trainer, pl_module: Any) -> int:
    """After `fit`, put the best weights in the module, if any were kept. Returns the step of its weights."""
    for callback in trainer.callbacks:  # type: ignore[attr-defined]
        if isinstance(callback, BestCheckpoint):
            return callback.restore(trainer, pl_module)
    return trainer.global_step


def out_of_fold(trainer: Trainer, last: Predictions) -> Predictions:
    """For each half of the fold, the predictions that the other half chose, or else those of the `last` validation."""
    values, token_summaries = last.values.copy(), last.token_summaries.copy()
    for name in HALVES:
        if (path := Path(trainer.default_root_dir) / name).exists():
            chosen = Predictions(**load_arrays(path))
            places = np.searchsorted(last.rows, chosen.rows)
            values[places], token_summaries[places] = chosen.values, chosen.token_summaries
    return Predictions(last.rows, values, token_summaries)


def _stored(path: Path, key: str) -> float:
    """A number in the file's metadata, or infinity if there is no file yet."""
    if not path.exists():
        return math.inf
    with safe_open(path, "np") as file:
        return float(file.metadata()[key])
