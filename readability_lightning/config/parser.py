"""The LightningCLI, which is the one parser of training settings."""

from argparse import ArgumentError
from dataclasses import fields
from typing import Any

import yaml
from jsonargparse import set_parsing_settings
from lightning.pytorch import Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from readability_lightning.core.errors import UserError
from readability_lightning.core.recipe import Recipe, sections
from readability_lightning.core.task import Task
from readability_lightning.core.training_settings import TrainerSettings
from readability_lightning.training.trainer import quieten_libraries


class RecipeCLI(LightningCLI):
    """Parses and checks every setting but builds no model, since the data decides the model's shape."""

    def __init__(self, command: str, usage: str, task: Task | None, options: type, args: list[str]) -> None:
        """Without a task, only `--help` is of use. `options` is the dataclass of the command's own options."""
        quieten_libraries()
        set_parsing_settings(docstring_parse_attribute_docstrings=True)
        self._task, self._options = task, options
        super().__init__(
            args=args,
            run=False,
            save_config_callback=None,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            parser_kwargs={
                "prog": f"readability-lightning {command}",
                "usage": f"%(prog)s {usage}",
                "description": None,
                "exit_on_error": False,
            },
        )

    def add_default_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_class_arguments(self._options, as_group=False, instantiate=False)
        parser.add_argument("--task", type=str, help="The task. Each shipped config names its own.")
        parser.add_argument("--seed_everything", type=int, default=0, help="Seed of the head, batches and dropout.")

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        for name, section in sections(self._task).items():
            parser.add_class_arguments(section, name, instantiate=False)
        parser.add_lightning_class_args(Trainer, "trainer")
        parser.set_defaults({f"trainer.{key}": value for key, value in TrainerSettings().to_config().items()})

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        try:
            self.config = parser.parse_args(args)
        except ArgumentError as error:
            raise UserError(f"{error}\nSee the settings with --help.") from None
        assert self._task is not None
        given = yaml.safe_load(parser.dump(self.config, skip_unset=False))
        trainer = {
            key: value for key, value in given["trainer"].items() if value != parser.get_default(f"trainer.{key}")
        }
        if str(trainer.get("devices")).isdigit():  # a count is text on the command line but a number in a file
            trainer["devices"] = int(trainer["devices"])
        # Here, and not later, since LightningCLI goes on to use the seed, which the recipe checks.
        self.recipe = Recipe.from_config(self._task, given | {"trainer": trainer})
        self.options = self._options(**{field.name: self.config[field.name] for field in fields(self._options)})

    def instantiate_classes(self) -> None:
        """Nothing: the process that trains a fold builds its Trainer from the recipe."""
