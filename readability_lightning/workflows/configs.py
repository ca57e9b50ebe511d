"""Command lines: building them, finding their config files, and the task that those name."""

import argparse
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.task import Task
from readability_lightning.data.tables import PathLike
from readability_lightning.data.text import read_text
from readability_lightning.tasks import get_task

_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
"""Inside the package in a wheel, beside it in a checkout."""

Configs = PathLike | Sequence[PathLike]
Settings = Mapping[str, Any]


def arguments(config: Configs, overrides: Settings | None, **options: Any) -> list[str]:
    """The command line for a Python call. `data` is --data.path, and an option that is None is left out."""
    configs = [config] if isinstance(config, str | os.PathLike) else config
    given = {"data.path" if key == "data" else key: value for key, value in options.items() if value is not None}
    return [
        f"--{key}={os.fspath(value) if isinstance(value, str | os.PathLike) else json.dumps(value)}"
        for key, value in [*(("config", name) for name in configs), *given.items(), *(overrides or {}).items()]
    ]


def wants_help(args: list[str]) -> bool:
    return bool({"-h", "--help"} & set(args))


def shipped_configs(pipelines: bool = False) -> dict[str, Path]:
    """Those for training, or those for `pipeline`."""
    paths = [path for path in sorted(SHIPPED.glob("*/*.yaml")) if (path.parent.name == "pipelines") == pipelines]
    return {path.relative_to(SHIPPED).with_suffix("").as_posix(): path for path in paths}


def find_config(name: str, pipelines: bool = False) -> Path:
    """A file, or a shipped config such as `readability/cpu`."""
    shipped = shipped_configs(pipelines)
    path = Path(name) if Path(name).is_file() else shipped.get(name.removeprefix("configs/").removesuffix(".yaml"))
    if path is None:
        raise UserError(f"There is no config {name!r}. Name a YAML file, or one of {some(shipped, 20)}.")
    return path


def _take(args: list[str], *flags: str) -> tuple[list[str], list[str]]:
    """Every value of one option, and the other arguments."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument(*flags, dest="values", action="append", default=[])
    try:
        known, rest = parser.parse_known_args(args)
    except argparse.ArgumentError as error:
        raise UserError(str(error)) from None
    return known.values, rest


def option_value(args: list[str], flag: str) -> str | None:
    """An option that must be known before the full parser can be built."""
    return next(reversed(_take(args, flag)[0]), None)


def expand(args: list[str]) -> tuple[Task | None, list[str]]:
    """The task, and the arguments with each config as a path, ahead of the overrides so that those win."""
    configs, rest = _take(args, "-c", "--config")
    tasks, rest = _take(rest, "--task")
    paths = [find_config(name) for name in configs]
    named = [name for name in (*map(_task_in, paths), *tasks) if name]
    require(len(set(named)) < 2, f"The configs are for different tasks: {some(named)}. Use those of one.")
    expanded = [*(f"--config={path}" for path in paths), *(f"--task={name}" for name in named[:1]), *rest]
    return get_task(named[0]) if named else None, expanded


def _task_in(path: Path) -> str:
    return str(read_config(path).get("task") or "")


def read_config(path: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
    require(isinstance(content, dict), f"{path} is not a config: it needs sections such as `data:` and `model:`.")
    return dict(content)
