"""The one place that reads users' files."""

import csv
import io
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.table import Table

PathLike = str | os.PathLike[str]
Source: TypeAlias = PathLike | Sequence[str] | pd.DataFrame

SAMPLES = Path(__file__).parents[1] / "samples"


def locate(path: PathLike) -> Path:
    """`sample:readability/train.csv` names a file that ships with the package."""
    name = os.fspath(path)
    return SAMPLES / name.removeprefix("sample:") if name.startswith("sample:") else Path(name).expanduser()


def read_text(path: Path) -> str:
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f'{path} is not UTF-8 text. Save it as UTF-8 ("CSV UTF-8" in a spreadsheet).') from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    require("\0" not in text, f"{path} is not UTF-8 text: it holds NUL bytes. Save it as UTF-8.")
    return text


def read_table(source: Source) -> Table:
    """Read a delimited file, a .txt file, a folder of those, a DataFrame or a list of texts. Every cell stays text.

    A folder without .txt files stands for its train.csv.
    """
    if not isinstance(source, str | os.PathLike):
        frame = source if isinstance(source, pd.DataFrame) else pd.DataFrame({"text": list(source)})
        cells = frame.astype(object).where(frame.notna(), "").astype(str).rename(columns=str)
        return Table(cells.set_axis(range(1, len(cells) + 1)))
    path = locate(source)
    if files := text_files(path) if path.is_dir() else [path] * (path.suffix.lower() == ".txt"):
        cells = {"id": [file.stem for file in files], "text": [read_text(file) for file in files]}
        return Table(pd.DataFrame(cells, index=range(1, len(files) + 1)), path)
    if path.is_dir():
        require((path / "train.csv").is_file(), f"The folder {path} holds no .txt file and no train.csv.")
        path /= "train.csv"
    return Table(_parse_delimited(read_text(path), path), path)


def text_files(folder: Path) -> list[Path]:
    """Without hidden files, such as those that macOS adds to an archive."""
    return sorted(path for path in folder.iterdir() if path.suffix.lower() == ".txt" and not path.name.startswith("."))


def _parse_delimited(text: str, path: Path) -> pd.DataFrame:
    # pandas pads short rows, shifts long ones and reports no line numbers.
    csv.field_size_limit(2**31 - 1)
    first = re.split("[\r\n]", text.lstrip("\r\n"), maxsplit=1)[0]
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=max(",;\t", key=first.count), strict=True)
    rows, blank, line = {}, [], 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row):
                rows[line] = row
            else:
                blank.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}, line {line}: {error}. Check the quotation marks in that row.") from None
    require(len(rows) > 1, f"{path} needs a line of column names and at least one row.")
    top, bottom = min(rows), max(rows)
    header = rows.pop(top)
    if len(header) == 1:  # here a blank line is an empty text, and dropping it would shift the rows below
        rows = dict(sorted((rows | {line: [""] for line in blank if top < line < bottom}).items()))
    for line, row in rows.items():
        if len(row) != len(header):
            raise UserError(
                f"{path}, line {line}: {len(row)} cells, but the first line names {len(header)} columns "
                f"({some(header)}).\nThe column names must come first, and a cell that holds the delimiter "
                "needs quotation marks."
            )
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=header, dtype=str)
