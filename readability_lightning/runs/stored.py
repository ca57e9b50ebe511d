"""Reading our own files. Whatever is wrong with one, the message names it."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import msgspec
import pandas as pd

from readability_lightning.core.cells import restored, with_text
from readability_lightning.core.errors import UserError, first_line, out_of_memory, require
from readability_lightning.core.targets import TARGET_TYPES, Target

T = TypeVar("T")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    require(path.exists(), f"{path} is missing. Copy the whole run folder.")
    try:
        yield
    except (UserError, PermissionError, ImportError):
        raise
    except Exception as error:  # tokenizers, safetensors and ONNX Runtime raise plain Exception
        if out_of_memory(error):
            raise
        raise UserError(f"{path} is damaged: {first_line(error)}. Restore it from a copy.") from error


class _Stored(dict[str, Any]):
    path: Path

    def __missing__(self, key: str) -> NoReturn:
        raise UserError(f"{self.path} is damaged: it lacks {key!r}. Restore it from a copy.")


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        content = _Stored(json.loads(path.read_bytes()).items())
    content.path = path
    return content


def as_record(content: object, record_type: type[T], path: Path) -> T:
    """Check what was read from `path` against a dataclass, and build that. Keys that it lacks are ignored."""
    with reading(path):
        return msgspec.convert(content, record_type, dec_hook=_convert_other)


def _convert_other(wanted: type, content: Any) -> object:
    """msgspec leaves two types to us: `Target`, which is abstract, and `object`, which takes anything."""
    return msgspec.convert(content, TARGET_TYPES[content["type"]]) if wanted is Target else content


def read_rows(path: Path, *text_columns: str) -> pd.DataFrame:
    """A table whose first column is ids."""
    with reading(path):
        return with_text(pd.read_csv(path, converters=dict.fromkeys([0, *text_columns], str)), restored)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
