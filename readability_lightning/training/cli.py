"""The LightningCLI: settings in, a Trainer with our callbacks out."""

import logging
import warnings
from argparse import ArgumentError
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import set_parsing_settings
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from readability_lightning.core.errors import UserError, require
from readability_lightning.core.settings import DataSettings, ModelSettings
from readability_lightning.core.task import Task
from readability_lightning.nn import hub
from readability_lightning.runs.folder import Run
from readability_lightning.training.callbacks.averaging import Averaging
from readability_lightning.training.callbacks.awp import AWP
from readability_lightning.training.callbacks.best_checkpoint import BestCheckpoint
from readability_lightning.training.callbacks.frequent_validation import FrequentValidation
from readability_lightning.training.callbacks.resume import Resume
from readability_lightning.training.callbacks.speed import Speed
from readability_lightning.training.trainer import (
    TRAINER_DEFAULTS,
    build_trainer,
    check_schedule,
    check_trainer,
    epochs_for,
)

# In calling order: state is saved before AWP moves the weights, and the best weights before the average leaves.
CALLBACKS = {
    "resume": Resume,
    "awp": AWP,
    "validation": FrequentValidation,
    "best_checkpoint": BestCheckpoint,
    "averaging": Averaging,
    "speed": Speed,
}


def quieten_libraries() -> None:
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    logging.getLogger("lightning.fabric").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", module=r"lightning\.")
    # Of the transformers versions that we support, the older lack the new names.
    warnings.filterwarnings("ignore", r"`\w*gradient_checkpointing\w*` is deprecated")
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
        self._given_model_settings = self._model_settings_class(**self.config.model.as_dict())
        trainer = self.config.trainer
        if str(trainer.devices).isdigit():  # a count is text on the command line but a number in a file
            trainer.devices = int(trainer.devices)
        check_trainer(trainer, self.parser.get_default)
        check_schedule(self._given_model_settings.schedule_epochs, trainer.max_epochs or 0)
        self._open_ended = trainer.max_epochs is None and trainer.max_steps == -1
        try:
            self.config_init = self.parser.instantiate(self.config)
        except ValueError as error:
            raise UserError(str(error)) from None

    @cached_property
    def model_settings(self) -> ModelSettings:
        """With a hub backbone named as NAME@COMMIT, so that all of a run has the same files. May ask the hub."""
        given, run = self._given_model_settings, Run(self.config.out)
        recorded = run.config.get("model", {}).get("backbone", "") if run.started else ""
        continued = given.backbone in (recorded, hub.split_revision(recorded)[0])
        return replace(given, backbone=recorded if continued else hub.pinned(given.backbone))

    def settle_epochs(self, documents: int) -> None:
        """If the settings leave the length of the training open, suit it to this many training documents."""
        if self._open_ended:
            self.config_init.trainer.max_epochs = epochs = epochs_for(documents)
            # More than one stays open in the run's config, so that a student does not repeat a large pool as often.
            self.config.trainer.max_epochs = 1 if epochs == 1 else None
            check_schedule(self._given_model_settings.schedule_epochs, epochs)

    def resolved(self) -> dict[str, Any]:
        """The run's settings, such that they repeat it from any working directory."""
        dumped = yaml.safe_load(self.parser.dump(self.config, skip_unset=False))
        config = {key: dumped[key] for key in ("task", "seed_everything", "data", "model", *CALLBACKS, "trainer")}
        config["model"]["backbone"] = self.model_settings.backbone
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
        return build_trainer(dict(self.config_init.trainer.items()) | overrides, callbacks)
