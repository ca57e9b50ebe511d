"""The LightningCLI: settings in, a Trainer with our callbacks out."""

import logging
import warnings
from argparse import ArgumentError
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import set_parsing_settings
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import EarlyStopping
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.plugins.environments import ClusterEnvironment, SLURMEnvironment, TorchElasticEnvironment

from readability_lightning.core.errors import UserError, require
from readability_lightning.core.settings import DataSettings, ModelSettings
from readability_lightning.core.task import Task
from readability_lightning.training.callbacks.averaging import Averaging
from readability_lightning.training.callbacks.awp import AWP
from readability_lightning.training.callbacks.best_checkpoint import BestCheckpoint
from readability_lightning.training.callbacks.frequent_validation import FrequentValidation
from readability_lightning.training.callbacks.resume import Resume
from readability_lightning.training.callbacks.speed import Speed

# In calling order: state is saved before AWP moves the weights, and the best weights before the average leaves.
CALLBACKS = {
    "resume": Resume,
    "awp": AWP,
    "validation": FrequentValidation,
    "best_checkpoint": BestCheckpoint,
    "averaging": Averaging,
    "speed": Speed,
}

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


def quieten_libraries() -> None:
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    logging.getLogger("lightning.fabric").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", module=r"lightning\.")
    warnings.filterwarnings(
        "ignore", r"`\w*gradient_checkpointing\w*` is deprecated"
    )  # older versions lack the new names
    # Said when the fp16 scaler skips the first step, as it is meant to.
    warnings.filterwarnings("ignore", r"Detected call of `lr_scheduler.step\(\)` before")


class TrainingCLI(LightningCLI):
    """Parses and checks every setting but builds no model, since the data decides the model's shape."""

    def __init__(
        self, command: str, task: Task | None, args: list[str], add_options: Callable[[LightningArgumentParser], None]
    ) -> None:
        """Without a task, only `--help` is of use. `add_options` adds what is the command's and not the run's."""
        quieten_libraries()
        set_parsing_settings(docstring_parse_attribute_docstrings=True)
        self._add_options = add_options
        self._data_class = task.data_settings if task else DataSettings
        self._model_settings_class = task.model_settings if task else ModelSettings
        super().__init__(
            args=args,
            run=False,
            save_config_callback=None,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            parser_kwargs={
                "prog": f"readability-lightning {command}",
                "usage": "%(prog)s --config CONFIG [--section.setting VALUE ...] --out RUN",
                "description": None,
                "exit_on_error": False,
            },
        )

    def add_default_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        self._add_options(parser)
        parser.add_argument("--task", type=str, help="The task. Each shipped config names its own.")
        parser.add_argument("--seed_everything", type=int, default=0, help="Seed of the head, batches and dropout.")

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_class_arguments(self._data_class, "data", instantiate=False)
        parser.add_class_arguments(self._model_settings_class, "model", instantiate=False)
        for key, callback in CALLBACKS.items():
            parser.add_lightning_class_args(callback, key)
        parser.add_lightning_class_args(Trainer, "trainer")
        parser.set_defaults({f"trainer.{key}": value for key, value in TRAINER_DEFAULTS.items()})

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        try:
            self.config = parser.parse_args(args)
        except ArgumentError as error:
            raise UserError(f"{error}\nSee the settings with --help.") from None
        require(0 <= self.config.seed_everything < 2**32, "--seed_everything must be from 0 to 4294967295.")

    def instantiate_classes(self) -> None:
        self.data_settings = self._data_class(**self.config.data.as_dict())
        self.model_settings = self._model_settings_class(**self.config.model.as_dict())
        trainer = self.config.trainer
        if str(trainer.devices).isdigit():  # a count is text on the command line but a number in a file
            trainer.devices = int(trainer.devices)
        for key, instead in REPLACED.items():
            usual = trainer[key] == self.parser.get_default(f"trainer.{key}")
            require(usual, f"--trainer.{key} does not apply here. Use {instead}.")
        require(
            str(trainer.precision) not in ("16-true", "bf16-true", "64-true", "64"),
            f"--trainer.precision {trainer.precision} is not supported. Use 32-true, bf16-mixed or 16-mixed.",
        )
        require(trainer.accumulate_grad_batches >= 1, "--trainer.accumulate_grad_batches must be 1 or more.")
        horizon = self.model_settings.schedule_epochs
        require(
            horizon is None or horizon >= (trainer.max_epochs or 0),
            f"--model.schedule_epochs ({horizon}) is below --trainer.max_epochs ({trainer.max_epochs}), "
            "so the last epochs would train at rate 0. Raise it, or set it to null.",
        )
        try:
            self.config_init = self.parser.instantiate(self.config)
        except ValueError as error:
            raise UserError(str(error)) from None

    def resolved(self) -> dict[str, Any]:
        """The run's settings, such that they repeat it from any working directory."""
        dumped = yaml.safe_load(self.parser.dump(self.config, skip_unset=False))
        config = {key: dumped[key] for key in ("task", "seed_everything", "data", "model", *CALLBACKS, "trainer")}
        for section, key in [("model", "backbone"), *(("data", key) for key in self._data_class.PATHS)]:
            value = config[section][key]
            if value and Path(value).expanduser().exists():
                config[section][key] = str(Path(value).expanduser().absolute())
        # Lightning's other defaults would only tie the file to one version of it.
        config["trainer"] = {
            key: value
            for key, value in config["trainer"].items()
            if key in TRAINER_DEFAULTS or value != self.parser.get_default(f"trainer.{key}")
        }
        return config

    @property
    def quiet(self) -> bool:
        return self.config.trainer.enable_progress_bar is False

    def training_callbacks(self) -> list[Callback]:
        return [self.config_init[key] for key in CALLBACKS if getattr(self.config_init[key], "enabled", True)]

    @cached_property
    def bare_trainer(self) -> Trainer:
        """One that logs nothing. Making it checks the settings, and it knows the device and this process's rank."""
        return self.new_trainer([], logger=False)

    def new_trainer(self, callbacks: list[Callback], **overrides: Any) -> Trainer:
        settings: dict[str, Any] = dict(self.config_init.trainer.items()) | {"enable_progress_bar": False} | overrides
        added, plugins = _as_list(settings["callbacks"]), _as_list(settings["plugins"])
        for callback in added:
            if isinstance(callback, EarlyStopping):  # it must stop at a validation, so that the last weights have one
                callback._check_on_train_epoch_end = False
        try:
            own_cluster = any(isinstance(plugin, ClusterEnvironment) for plugin in plugins)
            if SLURMEnvironment.detect() and not TorchElasticEnvironment.detect() and not own_cluster:
                # Lightning's requeue saves at any moment, even while AWP has moved the weights.
                plugins.append(SLURMEnvironment(auto_requeue=False))
            settings.update(callbacks=added + callbacks, plugins=plugins)
            return Trainer(**settings)
        except (MisconfigurationException, ValueError, RuntimeError) as error:
            raise UserError(f"The --trainer settings do not work here: {error}") from None


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list) else [value] if value else []
