"""Writing tables of results, a chunk at a time, with users' text kept as text."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import pandas as pd

from readability_lightning.core.cells import defused, with_text
from readability_lightning.core.errors import require

EXCEL_ROWS = 2**20 - 1

Tables = Iterable[pd.DataFrame]


def write_delimited(tables: Tables, file: IO[bytes], delimiter: str = ",") -> None:
    for number, table in enumerate(tables):
        rows = with_text(table, defused).to_csv(sep=delimiter, index=False, header=not number, lineterminator="\n")
        file.write(rows.encode())
        file.flush()


def _write_json_lines(tables: Tables, file: IO[bytes]) -> None:
    for table in tables:
        file.write(table.to_json(orient="records", lines=True, force_ascii=False, double_precision=15).encode())


def _write_parquet(tables: Tables, file: IO[bytes]) -> None:
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    parts = (pyarrow.Table.from_pandas(table, preserve_index=False) for table in tables)
    with ParquetWriter(file, (first := next(parts)).schema) as writer:
        for part in chain([first], parts):
            writer.write_table(part)


def _write_workbook(tables: Tables, file: IO[bytes]) -> None:
    from xlsxwriter import Workbook

    with Workbook(file, {"constant_memory": True}) as book:
        sheet, line = book.add_worksheet("scores"), 0
        for table in tables:
            for row in [tuple(table.columns)] * (not line) + list(table.itertuples(index=False, name=None)):
                for column, cell in enumerate(row):
                    if pd.notna(cell) and cell != "":
                        (sheet.write_string if isinstance(cell, str) else sheet.write_number)(line, column, cell)
                line += 1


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
