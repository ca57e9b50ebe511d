"""Nested settings and metrics as flat ones."""

from collections.abc import Mapping
from typing import Any


def flatten(nested: Mapping[Any, Any], prefix: str = "", separator: str = ".") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        name = f"{prefix}{key}"
        flat |= flatten(value, name + separator, separator) if isinstance(value, Mapping) else {name: value}
    return flat
