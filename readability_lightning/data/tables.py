"""The one reader of users' tables and texts. Every cell stays text."""

import logging
import math
import os
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd

from readability_lightning.core.errors import require
from readability_lightning.core.table import Table
from readability_lightning.data import formats
from readability_lightning.data.documents import is_document
from readability_lightning.data.extra_rows import Row
from readability_lightning.data.folders import TRAINING_TABLE, folder_rows, is_data_set
from readability_lightning.data.formats import Rows
from readability_lightning.data.memory import as_frame, frame_rows
from readability_lightning.data.text import MAX_CHARACTERS, TOO_LONG, check_size, readable
from readability_lightning.data.workbooks import workbook

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]
Source: TypeAlias = PathLike | pd.DataFrame | Iterable[str] | Iterable[Mapping[str, Any]] | Mapping[str, Any]
"""A path, a DataFrame, texts, records, or one record."""

SAMPLES = Path(__file__).parents[1] / "samples"
CHUNK = 1_000_000
"""Characters that are scored together. A row counts as at least 500."""


def locate(path: PathLike) -> Path:
    """`sample:readability/train.csv` names a file that ships with the package."""
    name = os.fspath(path)
    return SAMPLES / name.removeprefix("sample:") if name.startswith("sample:") else Path(name).expanduser()


def is_stream(path: PathLike) -> bool:
    """`-` for standard input, or a pipe: it can be read only once."""
    return os.fspath(path) == "-" or (
        locate(path).exists() and not locate(path).is_file() and not locate(path).is_dir()
    )


def labelled_source(source: Source) -> Source:
    """Where labels are needed, a folder stands for its train.csv, whatever else it holds."""
    if isinstance(source, str | os.PathLike) and os.path.isfile(table := locate(source) / TRAINING_TABLE):  # noqa: PTH113 (never raises)
        return table
    return source


def read_table(source: Source, known: Collection[str] = ()) -> Table:
    return Reader(source, known).whole()


class Reader:
    """A file, a folder, standard input, or a table or texts in memory, to be read any number of times.

    `known` are likely column names, as `loose` gives them. They settle the delimiter, the header and the sheet.
    """

    def __init__(self, source: Source, known: Collection[str] = ()) -> None:
        self.path: Path | None = None
        self.name, self._known = "the input", known
        self._noted: set[str] = set()
        self._open: Callable[[], Rows]
        if not isinstance(source, str | os.PathLike):
            self._open = partial(frame_rows, as_frame(source, known))
        elif is_stream(source):
            self.name, self._scratch = "standard input", tempfile.TemporaryDirectory()
            self._open = self._file(_saved(source, Path(self._scratch.name) / "stdin"), piped=True)
        else:
            self.path = path = locate(source)
            if path.is_dir() and is_data_set(path):
                self.path = path = path / TRAINING_TABLE
            self.name = str(path)
            self._open = partial(folder_rows, path) if path.is_dir() else self._file(path, piped=False)

    def _file(self, path: Path, piped: bool) -> Callable[[], Rows]:
        with readable(path), path.open("rb") as file:
            signature, suffix = file.read(4), path.suffix.lower()
        check_size(path, path.stat().st_size)
        if is_document(path):
            return partial(formats.texts, [(path.stem, path)])
        require(signature != b"%PDF", f"{self.name} is a PDF, which is read only from a file that ends in .pdf.")
        if signature in (b"PK\3\4", b"\xd0\xcf\x11\xe0"):
            return partial(workbook, path, self._known)
        if signature == b"PAR1":
            return partial(formats.parquet, path)
        if suffix in (".jsonl", ".ndjson", ".json") or (piped and formats.opening(path).startswith(('{"', '[{"'))):
            return partial(formats.json_records, path)
        if suffix == ".md" or ((piped or suffix == ".txt") and not formats.is_table(path, self._known, piped)):
            return partial(formats.texts, [(path.stem, path)])
        return partial(formats.delimited, path, self._known)

    def whole(self) -> Table:
        return next(self._tables(math.inf))

    def chunks(self, sizes: Iterable[int]) -> Iterator[Table]:
        rows, before = self._open(), 0
        for size in sizes:
            yield self._table(rows, list(islice(rows.body, size)), before)
            before += size

    def chunk_sizes(self, documents: Callable[[Table], "pd.Series[str] | None"]) -> list[int]:
        """Check every row, and cut them into chunks that part no document's rows, however those are ordered."""
        sizes, keys = [], []
        for table in self._tables(CHUNK):
            sizes.append(len(table.cells))
            if (names := documents(table)) is not None:
                keys.append(pd.util.hash_array(names.to_numpy(object)))
        if not keys:
            return sizes
        backwards = np.concatenate(keys)[::-1]
        _, latest, document = np.unique(backwards, return_index=True, return_inverse=True)
        reach = np.maximum.accumulate(
            (len(backwards) - latest)[document][::-1]
        )  # where all documents so far have ended
        cuts = np.flatnonzero(reach == np.arange(1, len(reach) + 1)) + 1
        return list(np.diff(np.unique(cuts[np.searchsorted(cuts, np.cumsum(sizes))]), prepend=0).tolist())

    def _tables(self, characters: float) -> Iterator[Table]:
        rows, size, before = self._open(), 0, 0
        part: list[Row] = []
        self._say(rows.notes)
        for row in rows.body:
            length = sum(map(len, row[1]))
            if length > MAX_CHARACTERS:
                require(max(map(len, row[1])) <= MAX_CHARACTERS, f"{self.name}, line {row[0]}: {TOO_LONG}")
            if size >= characters:
                yield self._table(rows, part, before)
                part, size, before = [], 0, before + len(part)
            part.append(row)
            size += max(length, 500)
        self._say(rows.notes)
        require(part or self.name == "the input", f"{self.name} needs a line of column names and at least one row.")
        yield self._table(rows, part, before)

    def _say(self, notes: list[str]) -> None:
        for note in notes:
            if note not in self._noted:
                self._noted.add(note)
                log.warning("%s: %s.", self.name, note)

    def _table(self, rows: Rows, part: list[Row], before: int) -> Table:
        cells = pd.DataFrame([row for _, row in part], [line for line, _ in part], rows.names, dtype=str)
        return Table(cells, self.name, self.path, rows.decimal, before)


def _saved(stream: PathLike, copy: Path) -> Path:
    def save(source: IO[bytes]) -> None:
        with copy.open("wb") as file:
            while block := source.read(2**20):
                file.write(block)
                check_size("Standard input", file.tell())

    if os.fspath(stream) == "-":
        save(sys.stdin.buffer)
    else:
        with locate(stream).open("rb") as pipe:
            save(pipe)
    return copy
