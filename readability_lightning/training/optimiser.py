"""AdamW with a rate for each depth, and its schedule."""

import math
from collections import defaultdict
from typing import Any

from lightning.pytorch import Trainer
from torch import nn
from torch.optim import AdamW
from transformers import get_linear_schedule_with_warmup

from readability_lightning.core.errors import require
from readability_lightning.nn.network import Trunk


def is_matrix(name: str, parameter: nn.Parameter) -> bool:
    """By shape, since names differ between families. XLNet's biases are two-dimensional."""
    return parameter.ndim >= 2 and not name.endswith("bias")


def parameter_groups(network: Trunk) -> list[dict[str, Any]]:
    settings, depths = network.spec.settings, network.backbone.depths()
    top = max(depths.values())
    groups = defaultdict(list)
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            groups[depths.get(parameter), is_matrix(name, parameter)].append(parameter)
    return [
        {
            "name": "head" if depth is None else f"layer_{depth:02}",
            "params": parameters,
            "lr": settings.head_lr if depth is None else settings.lr * settings.layer_decay ** (top - depth),
            "weight_decay": settings.weight_decay if matrix else 0.0,
        }
        for (depth, matrix), parameters in groups.items()
    ]


def steps_an_epoch(trainer: Trainer) -> int:
    if trainer.train_dataloader is None:  # with max_steps alone, Lightning has not counted the batches yet
        trainer.fit_loop.setup_data()
    return math.ceil(trainer.num_training_batches / trainer.accumulate_grad_batches)


def configure(network: Trunk, trainer: Trainer) -> dict[str, Any]:
    settings = network.spec.settings
    horizon = trainer.estimated_stepping_batches
    require(0 <= horizon < math.inf, "Training needs an end. Set --trainer.max_epochs or --trainer.max_steps.")
    if settings.schedule_epochs is not None:
        horizon = round(settings.schedule_epochs * steps_an_epoch(trainer))
    # Lightning cannot clip around a fused step that unscales gradients itself.
    fused = getattr(trainer.precision_plugin, "scaler", None) is None
    optimiser = AdamW(parameter_groups(network), fused=fused or None)  # False would turn off `foreach` too
    schedule = get_linear_schedule_with_warmup(optimiser, int(settings.warmup * horizon), horizon)
    return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
