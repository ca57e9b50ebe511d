"""From a recipe to Lightning's Trainer, with our callbacks."""

import logging
import os
import warnings
from argparse import ArgumentError
from functools import cache
from typing import Any

from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import EarlyStopping
from lightning.pytorch.cli import LightningArgumentParser
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)

from readability_lightning.core.errors import UserError, require
from readability_lightning.core.recipe import Recipe
from readability_lightning.core.training_settings import TrainerSettings
from readability_lightning.training.callbacks.averaging import Averaging
from readability_lightning.training.callbacks.awp import AWP
from readability_lightning.training.callbacks.best_checkpoint import BestCheckpoint
from readability_lightning.training.callbacks.frequent_validation import FrequentValidation
from readability_lightning.training.callbacks.resume import Resume
from readability_lightning.training.callbacks.speed import Speed


def quieten_libraries() -> None:
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    logging.getLogger("lightning.fabric").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", module=r"lightning\.")
    # Of the transformers versions that we support, the older lack the new names.
    warnings.filterwarnings("ignore", r"`\w*gradient_checkpointing\w*` is deprecated")
    # Said when the fp16 scaler skips the first step, as it is meant to.
    warnings.filterwarnings("ignore", r"Detected call of `lr_scheduler.step\(\)` before")


def training_callbacks(recipe: Recipe) -> list[Callback]:
    """In calling order: state is saved before AWP moves the weights, and the best weights before the average leaves."""
    callbacks = [
        Resume(recipe.resume),
        AWP(recipe.awp) if recipe.awp.enabled else None,
        FrequentValidation(recipe.validation),
        BestCheckpoint() if recipe.best_checkpoint.enabled else None,
        Averaging(recipe.averaging) if recipe.averaging.enabled else None,
        Speed(recipe.speed),
    ]
    return [callback for callback in callbacks if callback]


def bare_trainer(settings: TrainerSettings) -> Trainer:
    """One that logs nothing. Making it checks the settings, and it knows the device and this process's rank."""
    return new_trainer(settings, [])


def new_trainer(
    settings: TrainerSettings, callbacks: list[Callback], logger: Logger | None = None, **overrides: Any
) -> Trainer:
    """`callbacks` go after any that the settings name, and `logger` before. Without `logger`, nothing is logged."""
    quieten_libraries()
    try:
        arguments = _instantiated(settings)
        added, plugins = _as_list(arguments["callbacks"]), _as_list(arguments["plugins"])
        for callback in added:
            if isinstance(callback, EarlyStopping):  # it must stop at a validation, so that the last weights have one
                callback._check_on_train_epoch_end = False
        own_cluster = any(isinstance(plugin, ClusterEnvironment) for plugin in plugins)
        if SLURMEnvironment.detect() and not TorchElasticEnvironment.detect() and not own_cluster:
            plugins.append(_slurm_environment(arguments["num_nodes"]))
        loggers = [logger, *(theirs for theirs in _as_list(arguments["logger"]) if theirs is not True)]
        arguments |= {"callbacks": added + callbacks, "plugins": plugins, "logger": loggers if logger else False}
        arguments["enable_progress_bar"] = False  # ours is a callback
        return Trainer(**arguments | overrides)
    except (MisconfigurationException, ArgumentError, ValueError, RuntimeError) as error:
        raise UserError(f"The --trainer settings do not work here: {error}") from None


def _instantiated(settings: TrainerSettings) -> dict[str, Any]:
    """The Trainer's arguments, with an object for each class that the settings name, such as a callback."""
    parser = _trainer_parser()
    return dict(parser.instantiate(parser.parse_object({"trainer": settings.to_config()})).trainer.items())


@cache
def _trainer_parser() -> LightningArgumentParser:
    parser = LightningArgumentParser(exit_on_error=False)
    parser.add_lightning_class_args(Trainer, "trainer")
    return parser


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
