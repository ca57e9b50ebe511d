"""The one reader of users' tables and texts. Every cell stays text."""

import logging
import math
import os
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
import pandas as pd

from readability_lightning.core.errors import require, some
from readability_lightning.core.table import Table
from readability_lightning.data import formats
from readability_lightning.data.formats import Row, Rows
from readability_lightning.data.text import MAX_CHARACTERS, TOO_LONG, check_size, readable, text_files, visible_files

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]
Source: TypeAlias = PathLike | Sequence[str] | pd.DataFrame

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


def read_table(source: Source, known: Collection[str] = ()) -> Table:
    return Reader(source, known).whole()


class Reader:
    """A file, a folder of .txt files, standard input, a DataFrame or a list of texts, to be read any number of times.

    `known` are likely column names, as `loose` gives them. They settle the delimiter, the header and the sheet.
    """

    def __init__(self, source: Source, known: Collection[str] = ()) -> None:
        self.path: Path | None = None
        self.name, self._known, self._noted = "the input", known, False
        self._open: Callable[[], Rows]
        if not isinstance(source, str | os.PathLike):
            self._open = partial(_from_memory, source)
        elif is_stream(source):
            self.name, self._scratch = "standard input", tempfile.TemporaryDirectory()
            self._open = self._file(_saved(source, Path(self._scratch.name) / "stdin"), piped=True)
        else:
            self.path = path = locate(source)
            if path.is_dir() and not text_files(path):  # it stands for its train.csv
                require((path / "train.csv").is_file(), f"The folder {path} holds no .txt file and no train.csv.")
                self.path = path = path / "train.csv"
            self.name = str(path)
            self._open = partial(_from_folder, path) if path.is_dir() else self._file(path, piped=False)

    def _file(self, path: Path, piped: bool) -> Callable[[], Rows]:
        with readable(path), path.open("rb") as file:
            signature, suffix = file.read(4), path.suffix.lower()
        check_size(path, path.stat().st_size)
        require(signature != b"%PDF", f"{self.name} is a PDF. Save its text as a .txt file.")
        if signature in (b"PK\3\4", b"\xd0\xcf\x11\xe0"):
            return partial(formats.workbook, path, self._known)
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
        for note in [] if self._noted else rows.notes:
            log.warning("%s: %s.", self.name, note)
        self._noted = True
        for row in rows.body:
            length = sum(map(len, row[1]))
            if length > MAX_CHARACTERS:
                require(max(map(len, row[1])) <= MAX_CHARACTERS, f"{self.name}, line {row[0]}: {TOO_LONG}")
            if size >= characters:
                yield self._table(rows, part, before)
                part, size, before = [], 0, before + len(part)
            part.append(row)
            size += max(length, 500)
        require(part or self.name == "the input", f"{self.name} needs a line of column names and at least one row.")
        yield self._table(rows, part, before)

    def _table(self, rows: Rows, part: list[Row], before: int) -> Table:
        cells = pd.DataFrame([row for _, row in part], [line for line, _ in part], rows.names, dtype=str)
        return Table(cells, self.name, self.path, rows.decimal, before)


def _from_memory(source: Sequence[str] | pd.DataFrame) -> Rows:
    frame = source if isinstance(source, pd.DataFrame) else pd.DataFrame({"text": list(source)}, dtype=object)
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    return Rows(list(map(str, frame)), ((line, list(map(formats.as_text, row))) for line, row in enumerate(rows, 1)))


def _from_folder(folder: Path) -> Rows:
    files = text_files(folder)
    rows = formats.texts([(file.stem, file) for file in files])
    if others := sorted(set(visible_files(folder)) - set(files)):
        rows.notes.append(f"skipped {len(others)} files that are not .txt: {some(file.name for file in others)}")
    return rows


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
