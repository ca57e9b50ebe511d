"""Lightning's Trainer: our defaults, the settings that we refuse, and how long an open-ended recipe trains."""

import os
from collections.abc import Callable
from typing import Any

from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import EarlyStopping
from lightning.pytorch.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)

from readability_lightning.core.errors import UserError, require

TRAINER_DEFAULTS = {
    "devices": 1,
    "max_epochs": 3,
    "gradient_clip_val": 1.0,
    "log_every_n_steps": 10,
    "num_sanity_val_steps": 0,
    "enable_checkpointing": False,
    "enable_model_summary": False,
}

# Trainer settings that would clash with ours, and what to use instead.
REPLACED = {
    "val_check_interval": "--validation.every",
    "check_val_every_n_epoch": "--validation.every",
    "default_root_dir": "--out",
    "overfit_batches": "--trainer.limit_train_batches",
}


def epochs_for(documents: int) -> int:
    """For `max_epochs: null`. A network learns little from a few dozen steps, so a small table is read more often."""
    return min(10, max(1, round(1000 / documents)))


def check_trainer(given: Any, default: Callable[[str], Any]) -> None:
    for key, instead in REPLACED.items():
        require(given[key] == default(f"trainer.{key}"), f"--trainer.{key} does not apply here. Use {instead}.")
    require(
        str(given.precision) not in ("16-true", "bf16-true", "64-true", "64"),
        f"--trainer.precision {given.precision} is not supported. Use 32-true, bf16-mixed or 16-mixed.",
    )
    require(given.accumulate_grad_batches >= 1, "--trainer.accumulate_grad_batches must be 1 or more.")


def check_schedule(schedule_epochs: float | None, epochs: int) -> None:
    require(
        schedule_epochs is None or schedule_epochs >= epochs,
        f"--model.schedule_epochs ({schedule_epochs}) is below --trainer.max_epochs ({epochs}), "
        "so the last epochs would train at rate 0. Raise it, or set it to null.",
    )


def build_trainer(settings: dict[str, Any], callbacks: list[Callback]) -> Trainer:
    """`callbacks` go after any that the settings name."""
    added, plugins = _as_list(settings["callbacks"]), _as_list(settings["plugins"])
    for callback in added:
        if isinstance(callback, EarlyStopping):  # it must stop at a validation, so that the last weights have one
            callback._check_on_train_epoch_end = False
    try:
        own_cluster = any(isinstance(plugin, ClusterEnvironment) for plugin in plugins)
        if SLURMEnvironment.detect() and not TorchElasticEnvironment.detect() and not own_cluster:
            plugins.append(_slurm_environment(settings["num_nodes"]))
        ours: dict[str, Any] = {"callbacks": added + callbacks, "plugins": plugins, "enable_progress_bar": False}
        return Trainer(**settings | ours)
    except (MisconfigurationException, ValueError, RuntimeError) as error:
        raise UserError(f"The --trainer settings do not work here: {error}") from None


def _slurm_environment(nodes: int) -> ClusterEnvironment:
    if int(os.environ["SLURM_NTASKS"]) > 1:
        # Lightning's requeue saves at any moment, even while AWP has moved the weights.
        return SLURMEnvironment(auto_requeue=False)
    require(
        nodes == 1,
        f"--trainer.num_nodes is {nodes}, but this SLURM job has one task. "
        f"Ask for --nodes={nodes} and a task for each GPU with --ntasks-per-node, and start the command with srun.",
    )
    return LightningEnvironment()  # it starts a rank for each device, which SLURMEnvironment leaves to srun


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list) else [value] if value else []
