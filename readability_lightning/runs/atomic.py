"""Writes that a kill cannot leave half done."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from readability_lightning.core.cells import defused, with_text


@contextmanager
def replacing(path: Path, writer: str = "") -> Iterator[Path]:
    """Yield a path to write a file or folder at; it becomes `path` only if the block completes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.partial{writer}")
    _remove(draft)
    try:
        yield draft
        if draft.is_dir():
            _remove(path)
        draft.replace(path)
    finally:
        _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, allow_nan=False) + "\n")


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    write_text(path, with_text(frame, defused).to_csv(index=False, lineterminator="\n"))


def write_values(path: Path, ids: np.ndarray, values: np.ndarray, columns: list[str]) -> None:
    """Ids, then (N, K) numbers."""
    table = pd.DataFrame(values, columns=columns)
    table.insert(0, "id", ids, allow_duplicates=True)
    write_csv(path, table)


@contextmanager
def publishing(path: Path) -> Iterator[IO[bytes]]:
    """For a file that takes long to write. Until the block completes it has no name, so a kill leaves nothing."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=path.parent) as file:
        yield file
        file.seek(0)
        with replacing(path, f"-{os.getpid()}") as draft, draft.open("wb") as copy:  # no lock guards this folder
            shutil.copyfileobj(file, copy)
