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
from readability_lightning.workflows.frames import saved_frames

_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
"""Inside the package in a wheel, beside it in a checkout."""

Configs = PathLike | Sequence[PathLike]
Settings = Mapping[str, Any]


def arguments(config: Configs, overrides: Settings | None, **options: Any) -> list[str]:
    """The command line for a Python call. `data` is --data.path, and an option that is None is left out.

    A `data` or `pool` that is a table in memory is saved under `out`.
    """
    configs = [config] if isinstance(config, str | os.PathLike) else config
    for key, name in {"data": "data.path", "pool": "pool", "out": "out"}.items():
        twice = options.get(key) is not None and name in (overrides or {})
        require(not twice, f"`{key}` is given twice: as an argument, and as {name!r} in `overrides`. Give it once.")
    if options.get("out") is not None:
        options |= saved_frames(options["out"], {key: options.get(key) for key in ("data", "pool")})
    given = {"data.path" if key == "data" else key: value for key, value in options.items() if value is not None}
    settings = [*(("config", name) for name in configs), *(given | dict(overrides or {})).items()]
    return [f"--{key}={_spelt(key, value)}" for key, value in settings]


def _spelt(key: str, value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    try:
        return json.dumps(value)
    except TypeError:
        raise UserError(f"{key} takes text, numbers, lists or dicts, not a {type(value).__name__}.") from None


def last_values(args: list[str]) -> list[str]:
    """For `--key=value` arguments that we join so that later ones win: only the last of each, as a user must give."""
    last = {arg.partition("=")[0]: at for at, arg in enumerate(args)}
    lists = tuple(key[:-1] for key in last if key.endswith("+"))
    return [
        arg for at, arg in enumerate(args) if arg.startswith(("--config=", *lists)) or last[arg.partition("=")[0]] == at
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


class _EachKeyOnce(yaml.SafeLoader):
    """PyYAML keeps only the last of two `model:` sections, though YAML forbids a repeated key."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats {key.value!r}. Give it once.")
                seen.add(key.value)
        return node


def read_config(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(read_text(path), _EachKeyOnce)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
    require(isinstance(content, dict), f"{path} is not a config: it needs sections such as `data:` and `model:`.")
    return dict(content)
