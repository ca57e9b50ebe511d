"""Reading new data the way a run read its training data."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields, replace
from functools import partial
from typing import Any

import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.settings import DataSettings
from readability_lightning.core.table import Table
from readability_lightning.core.task import Task
from readability_lightning.data.documents import with_file_problems
from readability_lightning.data.folders import TRAINING_TABLE, is_data_set
from readability_lightning.data.tables import Reader, Source, labelled_source, locate, read_table

log = logging.getLogger(__name__)


def reading_settings(task: Task) -> list[str]:
    """The `data.*` settings that say where and how a table is read."""
    others = {*task.data_settings.PATHS, *task.data_settings.READING} - {"folds_file"}
    names = [field.name for field in fields(task.data_settings)]
    return [name for name in names if name in others or name.endswith(("_column", "_columns"))]


def check_given(task: Task, given: dict[str, Any]) -> None:
    known = reading_settings(task)
    unknown = given.keys() - known
    require(not unknown, f"--data.{min(unknown, default='')} does not apply here. These do: {some(known, 30)}.")


def remembered_columns(trained: DataSettings, table: Table) -> dict[str, Any]:
    """The column names that training used, where the table has them."""

    def present(value: str | list[str]) -> bool:
        return all(table.find(name) is not None for name in ([value] if isinstance(value, str) else value))

    return {
        key: value
        for key, value in asdict(trained).items()
        if key.endswith(("_column", "_columns")) and value and (present(value) or (key, value) == ("id_column", "row"))
    }


def _settings(
    task: Task, trained: DataSettings, table: Table, given: dict[str, Any], labelled: bool = False
) -> DataSettings:
    remembered = remembered_columns(trained, table) | task.remembered(trained, table)
    if labelled and trained.target_column:  # another column of ratings is not the one that was learnt
        remembered["target_column"] = trained.target_column
    return task.data_settings(**remembered | given)


def _refuse_data_set(source: Source) -> None:
    """Whoever scores such a folder hardly means its training table."""
    if isinstance(source, str | os.PathLike) and is_data_set(folder := locate(source)):
        inside = [path.name for path in sorted(folder.glob("[!.]*")) if path.is_dir() or path.suffix == ".csv"]
        raise UserError(
            f"{folder} holds a {TRAINING_TABLE}, and no texts beside it.\n"
            f"Name the table or subfolder in it that is to be scored: {some(inside, 10)}."
        )


def read_like(
    task: Task,
    trained: DataSettings,
    source: Source,
    given: dict[str, Any],
    labelled: bool,
    option: str = "data",
    keep: Sequence[str] = (),
) -> Corpus:
    """`given` settings override the remembered ones. Errors call them `--<option>.*`. `keep` names columns to keep."""
    try:
        check_given(task, given)
        # A pool, and a folder given as --data.path, stand for their train.csv as they do in training.
        if not (labelled or option == "pool_data" or "path" in given):
            _refuse_data_set(source)
        table = read_table(labelled_source(source) if labelled else source, task.known_names(asdict(trained), given))
        if table.path and isinstance(source, str | os.PathLike) and table.path != locate(source):
            log.warning("%s is a folder, so its %s is read.", source, TRAINING_TABLE)
        corpus = task.read(table, _settings(task, trained, table, given, labelled), labelled)
        return with_kept(with_file_problems(corpus, table), table, keep)
    except UserError as error:
        raise UserError(str(error).replace("--data.", f"--{option}.")) from None


def with_kept(corpus: Corpus, table: Table, names: Sequence[str]) -> Corpus:
    if not names:
        return corpus
    kept = table.columns(names)
    return replace(corpus, kept=kept if kept.index.equals(corpus.units.index) else kept.loc[corpus.units.index])


class Chunks:
    """Like `read_like`, but a few documents at a time. The whole file and its columns are checked first."""

    def __init__(
        self, task: Task, trained: DataSettings, source: Source, given: dict[str, Any], keep: Sequence[str] = ()
    ) -> None:
        check_given(task, given)
        self._keep = keep
        _refuse_data_set(source)
        self.reader, self._task = Reader(source, task.known_names(asdict(trained), given)), task
        self._settings = partial(_settings, task, trained, given=given)
        self.sizes = self.reader.chunk_sizes(self._documents)

    def _documents(self, table: Table) -> "pd.Series[str] | None":
        if not table.before:
            table.columns(self._keep)
            self._task.read(replace(table, cells=table.cells[:20]), self._settings(table), labelled=False)
        return self._task.document_keys(table, self._settings(table))

    def __iter__(self) -> Iterator[Corpus]:
        for table in self.reader.chunks(self.sizes):
            corpus = self._task.read(table, self._settings(table), labelled=False)
            yield with_kept(with_file_problems(corpus, table), table, self._keep)
