"""Writing tables of results, a chunk at a time, with users' text kept as text."""

import csv
import json
import math
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd

from readability_lightning.core.cells import defused, with_text
from readability_lightning.core.errors import UserError, require, some

EXCEL_ROWS = 2**20 - 1
EXCEL_CHARACTERS = 32_767
"""In one cell."""

Tables = Iterable[pd.DataFrame]


def write_delimited(tables: Tables, file: IO[bytes], delimiter: str = ",") -> None:
    for number, table in enumerate(tables):
        safe = with_text(table, defused)
        write = partial(safe.to_csv, sep=delimiter, index=False, header=not number, lineterminator="\n")
        if "\r" in (rows := write()):  # Python's writer leaves it unquoted, and a reader would end the row there
            rows = write(quoting=csv.QUOTE_NONNUMERIC)
        file.write(rows.encode())
        file.flush()


def as_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """For JSON. pandas' own writer keeps only 15 decimal places, so that a small probability becomes 0."""

    def plain(cell: Any) -> Any:
        return None if pd.isna(cell) or cell in (math.inf, -math.inf) else cell

    return [{name: plain(cell) for name, cell in record.items()} for record in table.to_dict("records")]


def _write_json_lines(tables: Tables, file: IO[bytes]) -> None:
    for table in tables:
        for row in as_records(table):
            file.write(json.dumps(row, ensure_ascii=False, separators=(",", ":")).encode() + b"\n")


def _write_parquet(tables: Tables, file: IO[bytes]) -> None:
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    parts = (pyarrow.Table.from_pandas(table, preserve_index=False) for table in tables)
    with ParquetWriter(file, (first := next(parts)).schema) as writer:
        for part in chain([first], parts):
            writer.write_table(part)


class _AllDigits(float):
    """XlsxWriter formats a number with 16 digits, and a float needs up to 17."""

    def __format__(self, specification: str) -> str:
        return repr(float(self)).upper()


def _write_workbook(tables: Tables, file: IO[bytes]) -> None:
    from xlsxwriter import Workbook

    with Workbook(file, {"constant_memory": True}) as book:
        sheet, line = book.add_worksheet("scores"), 0
        for table in tables:
            header = [] if line else [tuple(table.columns)]
            for row in chain(header, table.itertuples(index=False, name=None)):
                for column, cell in enumerate(row):
                    if not isinstance(cell, str):
                        if pd.notna(cell):
                            sheet.write_number(line, column, _AllDigits(cell))
                    elif len(cell.encode("utf-16-le")) > 2 * EXCEL_CHARACTERS:  # Excel counts an emoji as two
                        raise UserError(
                            f"In row {line}, the column {some([table.columns[column]])} has over {EXCEL_CHARACTERS:,} "
                            "characters, which no cell of a workbook holds. Use .csv, .jsonl or .parquet."
                        )
                    elif cell:
                        sheet.write_string(line, column, cell)
                line += 1
                require(line <= 1 + EXCEL_ROWS, f"A workbook holds {EXCEL_ROWS:,} rows, and there are more. Use .csv.")


def table_writer(path: Path, rows: int) -> Callable[[Tables, IO[bytes]], None]:
    """By the file's ending. Any that is not listed means CSV."""
    suffix = path.suffix.lower()
    require(suffix not in (".xls", ".ods", ".json"), f"{suffix} files are not written. Use .csv, .xlsx or .jsonl.")
    require(suffix != ".xlsx" or rows <= EXCEL_ROWS, f"A workbook holds {EXCEL_ROWS:,} rows, not {rows:,}. Use .csv.")
    writers: dict[str, Callable[[Tables, IO[bytes]], None]] = {
        ".tsv": partial(write_delimited, delimiter="\t"),
        ".jsonl": _write_json_lines,
        ".parquet": _write_parquet,
        ".xlsx": _write_workbook,
    }
    return writers.get(suffix, write_delimited)
