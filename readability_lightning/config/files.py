"""Finding and reading config files."""

from pathlib import Path
from typing import Any

import yaml

from readability_lightning.core.errors import UserError, require, some
from readability_lightning.data.text import read_text

_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
"""The folder of our own configs. It is inside the package in a wheel, and beside it in a checkout."""
CANDIDATES = SHIPPED / "auto"
"""The folder of what `auto` may train. These files are no recipes."""


def shipped_configs(pipelines: bool = False) -> dict[str, Path]:
    """Our own configs by name: those for training, or those for `pipeline`."""
    paths = [path for path in sorted(SHIPPED.glob("*/*.yaml")) if path.parent != CANDIDATES]
    paths = [path for path in paths if (path.parent.name == "pipelines") == pipelines]
    return {path.relative_to(SHIPPED).with_suffix("").as_posix(): path for path in paths}


def find_config(name: str, pipelines: bool = False) -> Path:
    """A file, or a shipped config such as `readability/cpu`."""
    shipped = shipped_configs(pipelines)
    path = Path(name) if Path(name).is_file() else shipped.get(name.removeprefix("configs/").removesuffix(".yaml"))
    if path is None:
        raise UserError(f"There is no config {name!r}. Name a YAML file, or one of {some(shipped, 20)}.")
    return path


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
