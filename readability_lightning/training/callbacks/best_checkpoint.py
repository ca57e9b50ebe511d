"""Keeping the weights that validated best, and predictions that this choice does not flatter."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from lightning.pytorch import Callback, Trainer
from safetensors import safe_open
from safetensors.numpy import load_file as load_arrays
from safetensors.numpy import save_file as save_arrays
from safetensors.torch import load_file, save_file

from readability_lightning.data.folds import halves
from readability_lightning.runs.atomic import replacing
from readability_lightning.training.module import Predictions

WEIGHTS, HALVES = "best.safetensors", ("best-on-half-0.safetensors", "best-on-half-1.safetensors")


class BestCheckpoint(Callback):
    """Keep the weights of the best validation as the fold's model.

    The best of many scores is too good, so the out-of-fold predictions are not those of these weights. Each half of
    the validation groups is predicted by the checkpoint that did best on the other half.
    """

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        if not trainer.is_global_zero or trainer.sanity_checking:
            return
        # Each file holds its own score, so that no kill can part the two.
        folder, latest, target = Path(trainer.default_root_dir), pl_module.latest, pl_module.target
        if pl_module.score < _stored(folder / WEIGHTS, "score"):
            network = pl_module.network
            changing = {name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad}
            tensors = {name: t.detach().contiguous() for name, t in (changing | dict(network.named_buffers())).items()}
            with replacing(folder / WEIGHTS) as draft:
                save_file(tensors, draft, {"score": repr(pl_module.score), "step": str(trainer.global_step)})
        losses = target.losses(pl_module.true[latest.rows], target.bounded(latest.values))
        half = halves(pl_module.groups[latest.rows])
        for number, name in enumerate(HALVES):
            choosing = losses[half == number]
            if len(choosing) and (score := float(choosing.mean())) < _stored(folder / name, "score"):
                arrays = {key: np.ascontiguousarray(array[half != number]) for key, array in latest._asdict().items()}
                with replacing(folder / name) as draft:
                    save_arrays(arrays, draft, {"score": repr(score)})


def restore_best(trainer: Trainer, pl_module: Any) -> int:
    """After `fit`, put the best weights in the module, if any were saved. Returns the step of its weights."""
    path = Path(trainer.default_root_dir) / WEIGHTS
    if not path.exists():
        return trainer.global_step
    pl_module.network.load_state_dict(load_file(path), strict=False)
    return int(_stored(path, "step"))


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
