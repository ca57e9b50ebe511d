"""A request: a training command as the user gave it, on the command line or in Python, before it is parsed."""

import argparse
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from readability_lightning.config.files import find_config, read_config, shipped_configs
from readability_lightning.config.parser import Grammar, parse_without_torch
from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.recipe import Recipe
from readability_lightning.core.task import Task
from readability_lightning.data.tables import PathLike
from readability_lightning.runs.dataframes import saved_frames
from readability_lightning.runs.folder import Run
from readability_lightning.tasks import get_task

Configs = PathLike | Sequence[PathLike]
Settings = Mapping[str, Any]
"""By dotted name, such as `{"model.lr": 1e-4}`."""


@dataclass(frozen=True)
class Options:
    """A command's own options, which are no part of a recipe. A command subclasses this to add more."""

    USAGE: ClassVar[str] = "--config CONFIG [--section.setting VALUE ...] --out RUN"
    NEEDS_TORCH: ClassVar[bool] = True

    out: str = ""
    """The folder to write or continue."""

    def __post_init__(self) -> None:
        require(self.out, "Name a folder for the run with --out.")

    @property
    def run(self) -> Run:
        return Run(self.out)


@dataclass(frozen=True)
class ParallelOptions(Options):
    jobs: int = 1
    """Folds to train side by side."""


OptionsT = TypeVar("OptionsT", bound=Options)


@dataclass(frozen=True)
class Request:
    command: str
    configs: Sequence[str | Mapping[str, object]]
    """Each a shipped config's name, a path, or a config's content. Later ones win."""
    overrides: Sequence[str]
    """These win over every config, and later ones over earlier ones. Those of a Python call are spelt as on the command
    line too, because only there does the parser take a name inside a dict or a list, such as `model.losses.qwk`."""
    parent: str | None = None
    """The argument that is no option, if the command takes one: the run that it builds on, or the table of `auto`."""

    @classmethod
    def from_command_line(cls, command: str, args: list[str], takes_parent: bool = False) -> "Request":
        configs, rest = _take(args, "-c", "--config")
        if takes_parent:  # the first argument that is neither an option nor an option's value
            for at, (before, arg) in enumerate(zip(["=", *rest], rest, strict=False)):
                if not arg.startswith("-") and ("=" in before or not before.startswith("-")):
                    return cls(command, configs, rest[:at] + rest[at + 1 :], arg)
        return cls(command, configs, rest)

    @classmethod
    def from_call(
        cls, command: str, config: Configs, overrides: Settings | None, parent: PathLike | None = None, **options: Any
    ) -> "Request":
        """Of `options`, `data` is `data.path`, and one that is None is left out.

        A `data` or `pool` that is a table in memory is saved under `out`.
        """
        for key, name in {"data": "data.path", "pool": "pool", "out": "out"}.items():
            twice = options.get(key) is not None and name in (overrides or {})
            require(not twice, f"`{key}` is given twice: as an argument, and as {name!r} in `overrides`. Give it once.")
        if options.get("out") is not None:
            options |= saved_frames(options["out"], {key: options.get(key) for key in ("data", "pool")})
        given = {"data.path" if key == "data" else key: value for key, value in options.items() if value is not None}
        configs = [config] if isinstance(config, str | os.PathLike) else config
        settings = _as_arguments(given | dict(overrides or {}))
        return cls(
            command, [os.fspath(name) for name in configs], settings, None if parent is None else os.fspath(parent)
        )

    @property
    def wants_help(self) -> bool:
        return bool({"-h", "--help"} & set(self.overrides))

    def value(self, name: str) -> str | None:
        """The override with this dotted name, as text. For what must be known before the whole can be parsed."""
        return next(reversed(_take(self.overrides, f"--{name}")[0]), None)

    def with_defaults(self, settings: Settings) -> "Request":
        """With settings that win over the configs, but not over the user's overrides."""
        return replace(self, overrides=[*_as_arguments(settings), *self.overrides])

    def for_task(self, name: str) -> "Request":
        """The same overrides for another task, without the configs."""
        return replace(self, configs=[{"task": name}], overrides=_take(self.overrides, "--task")[1])

    @cached_property
    def _contents(self) -> list[Mapping[str, object]]:
        return [read_config(find_config(config)) if isinstance(config, str) else config for config in self.configs]

    def task(self) -> Task | None:
        """The task that the configs or `--task` name, if they name one."""
        named = [str(content["task"]) for content in self._contents if content.get("task")]
        named += filter(None, _take(self.overrides, "--task")[0])
        require(len(set(named)) < 2, f"The configs are for different tasks: {some(named)}. Use those of one.")
        return get_task(named[0]) if named else None

    def parse(self, options: type[OptionsT]) -> tuple[Recipe, OptionsT]:
        """With `--help` or `--print_config`, this prints and exits."""
        task = self.task()
        if task is None and not self.wants_help:
            raise UserError(f"Choose a recipe with --config: one of {some(shipped_configs(), 20)}, or your own file.")
        configs = [find_config(config) if isinstance(config, str) else _as_json(config) for config in self.configs]
        args = [*(f"--config={config}" for config in configs), *self.overrides]
        if not self.wants_help:
            self._check_keys(options)
        grammar = Grammar(self.command, task, options, self.wants_help)
        if not options.NEEDS_TORCH:
            return parse_without_torch(grammar, args)
        from readability_lightning.config.lightning_cli import RecipeCLI

        return RecipeCLI(grammar, args).parsed

    def _check_keys(self, options: type[Options]) -> None:
        """The parser would refuse the same keys, but without naming their file."""
        known = {"$schema", *(field.name for field in (*fields(Recipe), *fields(options)))}
        for name, content in zip(self.configs, self._contents, strict=True):
            # The parser takes `a.b` and `a+` for `a`.
            if unknown := [key for key in content if re.split("[.+]", str(key))[0] not in known]:
                raise UserError(
                    f"The config {name} sets {some(unknown)}, which `{self.command}` does not take. "
                    "Choose another config, or correct it.\nSee the settings with --help."
                )


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # the parser reads YAML, which lacks JSON's escape for an emoji


def _as_arguments(settings: Settings) -> list[str]:
    def text(key: str, value: Any) -> str:
        try:
            return os.fspath(value) if isinstance(value, str | os.PathLike) else _as_json(value)
        except TypeError:
            raise UserError(f"{key} takes text, numbers, lists or dicts, not a {type(value).__name__}.") from None

    return [f"--{key}={text(key, value)}" for key, value in settings.items()]


def _take(args: Sequence[str], *flags: str) -> tuple[list[str], list[str]]:
    """Every value of one option, and the other arguments."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument(*flags, dest="values", action="append", default=[])
    try:
        known, rest = parser.parse_known_args(args)
    except argparse.ArgumentError as error:
        raise UserError(str(error)) from None
    return known.values, rest
