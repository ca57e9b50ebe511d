"""The LightningCLI, which parses the settings of every command that needs torch, with those of Lightning's Trainer."""

from typing import Any

from lightning.pytorch import Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from readability_lightning.config.parser import Grammar
from readability_lightning.core.training_settings import TrainerSettings
from readability_lightning.training.trainer import quieten_libraries


class RecipeCLI(LightningCLI):
    """Parses and checks every setting but builds no model, since the data decides the model's shape."""

    def __init__(self, grammar: Grammar, args: list[str]) -> None:
        quieten_libraries()
        self._grammar = grammar
        super().__init__(
            args=args,
            run=False,
            save_config_callback=None,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            parser_kwargs=grammar.parser_kwargs(),
        )

    def add_default_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        self._grammar.add_arguments(parser)

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_lightning_class_args(Trainer, "trainer")
        parser.set_defaults({f"trainer.{key}": value for key, value in TrainerSettings().to_config().items()})

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        self.config, given = self._grammar.parse(parser, args)
        trainer = {
            key: value for key, value in given["trainer"].items() if value != parser.get_default(f"trainer.{key}")
        }
        # Here, and not later, since LightningCLI goes on to use the seed, which the recipe checks.
        self.parsed = self._grammar.build(self.config, given | {"trainer": trainer})

    def instantiate_classes(self) -> None:
        """Nothing: the process that trains a fold builds its Trainer from the recipe."""
