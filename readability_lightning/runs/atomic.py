"""Writes that neither a kill nor a power cut can leave half done."""

import errno
import json
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import msgspec
import numpy as np
import pandas as pd

from readability_lightning.data.output import write_delimited

# How Windows and some network file systems refuse to sync, mostly a directory. A failed write has other codes.
_CANNOT_SYNC = {errno.EACCES, errno.EBADF, errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EPERM}


@contextmanager
def replacing(path: Path, writer: str = "") -> Iterator[Path]:
    """Yield a path to write a file or folder at; it becomes `path` only if the block completes.

    Its files then have the permissions of any new file, and are on the disk.
    """
    new_folders = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.partial{writer}")
    _remove(draft)
    try:
        mode = _mode_of_new_file(draft)
        yield draft
        for written in [*draft.rglob("*"), draft] if draft.is_dir() else [draft]:
            if written.is_file():
                with suppress(OSError):  # FAT and some network file systems have no permissions
                    written.chmod(mode)  # safetensors writes files that only their owner can read
            _sync(written)
        if draft.is_dir():
            _remove(path)
        draft.replace(path)
        for entry in (path, *new_folders):  # a name is stored in the directory above it
            _sync(entry.parent)
    finally:
        _remove(draft)


def _mode_of_new_file(path: Path) -> int:
    """Found by making one, since reading the umask means changing it for every thread."""
    path.touch()
    mode = stat.S_IMODE(path.stat().st_mode)
    path.unlink()
    return mode


def sync_folder(folder: Path) -> None:
    """Put on the disk what was written in `folder` without `replacing`, such as logs. Lock files are left alone."""
    for parent, _, names in os.walk(folder):
        for path in [*(Path(parent, name) for name in names if not name.startswith(".")), Path(parent)]:
            with suppress(FileNotFoundError):  # another job is removing its resume state
                _sync(path)


def _sync(path: Path) -> None:
    try:
        descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)  # Windows needs write access
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, content: object) -> None:
    """`content` may hold dataclasses."""
    write_text(path, json.dumps(msgspec.to_builtins(content), indent=2, allow_nan=False) + "\n")


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        write_delimited([frame], file)


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    from safetensors.numpy import save_file

    with replacing(path) as draft:
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, draft)


def write_values(path: Path, ids: np.ndarray, values: np.ndarray, columns: list[str]) -> None:
    """Write a CSV file with a column of ids, and then the (N, K) `values` under the names `columns`."""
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
