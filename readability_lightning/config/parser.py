"""The arguments of a command that takes a recipe, and how their parsed values become one. This needs no torch."""

from argparse import ArgumentError
from dataclasses import dataclass, fields
from typing import Any

import yaml
from jsonargparse import ArgumentParser, Namespace, set_parsing_settings

from readability_lightning.core.errors import UserError
from readability_lightning.core.recipe import Recipe, sections
from readability_lightning.core.task import Task


@dataclass(frozen=True)
class Grammar:
    """All of a command's arguments but `--config` and the `trainer` section, which the parser itself adds."""

    command: str
    task: Task | None
    """Without a task, only `--help` is of use."""
    options: Any
    """The dataclass of the command's own options."""
    described: bool
    """Whether to read each setting's description from the source, which takes a third of the parsing time."""

    def parser_kwargs(self) -> dict[str, Any]:
        names = {"prog": f"readability-lightning {self.command}", "usage": f"%(prog)s {self.options.USAGE}"}
        return names | {"description": None, "exit_on_error": False}

    def add_arguments(self, parser: ArgumentParser) -> None:
        set_parsing_settings(docstring_parse_attribute_docstrings=self.described)
        parser.add_class_arguments(self.options, as_group=False, instantiate=False)
        parser.add_argument("--task", type=str, help="The task. Each shipped config names its own.")
        parser.add_argument("--seed_everything", type=int, default=0, help="Seed of the head, batches and dropout.")
        for name, section in sections(self.task).items():
            parser.add_class_arguments(section, name, instantiate=False)

    def parse(self, parser: ArgumentParser, args: list[str]) -> tuple[Namespace, dict[str, Any]]:
        """The parsed values, and the same as a config file would hold them."""
        try:
            parsed = parser.parse_args(args)
        except ArgumentError as error:
            raise UserError(f"{error}\nSee the settings with --help.") from None
        return parsed, yaml.safe_load(parser.dump(parsed, skip_unset=False))

    def build(self, parsed: Namespace, config: dict[str, Any]) -> tuple[Recipe, Any]:
        """The recipe and the options."""
        assert self.task is not None
        trainer = config["trainer"]
        if str(trainer.get("devices")).isdigit():  # a count is text on the command line but a number in a file
            trainer["devices"] = int(trainer["devices"])
        recipe = Recipe.from_config(self.task, config)
        return recipe, self.options(**{field.name: parsed[field.name] for field in fields(self.options)})


def parse_without_torch(grammar: Grammar, args: list[str]) -> tuple[Recipe, Any]:
    """For a command that trains no network itself. The `trainer` section is checked only when it is used."""
    parser = ArgumentParser(**grammar.parser_kwargs())
    parser.add_argument("-c", "--config", action="config", help="A config's name or path. Later ones win.")
    grammar.add_arguments(parser)
    parser.add_argument("--trainer", type=dict[str, Any], default={}, help="Lightning's Trainer: see `fit --help`.")
    return grammar.build(*grammar.parse(parser, args))
