"""Each kind of file as a row of names, then numbered rows of text."""

import csv
import datetime
import json
import math
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, tee
from pathlib import Path
from typing import Any

from readability_lightning.core.errors import UserError, first_line, require, some
from readability_lightning.data.documents import PROBLEM, is_document, read_file
from readability_lightning.data.extra_rows import Row, data_rows
from readability_lightning.data.header import LOOKAHEAD, Header, find_header
from readability_lightning.data.text import MAX_CHARACTERS, TOO_LONG, check_size, lines, open_text

MAX_WHOLE_BYTES = 2 * 10**9
"""Of a workbook when unpacked, or of a JSON array."""
_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')


@dataclass
class Rows:
    names: list[str]
    body: Iterator[Row]
    decimal: str = "."
    """The decimal mark that goes with the file's delimiter."""
    notes: list[str] = field(default_factory=list)
    """What was assumed or skipped. Reading the body may add more."""


def as_text(value: Any) -> str:
    """A typed cell as a CSV file would have it. Workbooks store the id 411 as 411.0."""
    if isinstance(value, float):
        value = float(value)  # NumPy's repr names the type
        return "" if math.isnan(value) else str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None else str(value).encode(errors="replace").decode()  # JSON can spell half a character


def column_name(name: str, nested: bool) -> str:
    """A column of lists or objects is no text, so it must not be found under its own name."""
    return f"{as_text(name)} (nested)" if nested else as_text(name)


def _filled(row: Row) -> bool:
    return any(cell.strip() for cell in row[1])


def first_rows(rows: Iterable[Row]) -> list[list[str]]:
    return [cells for _, cells in islice(filter(_filled, rows), LOOKAHEAD)]


def below_header(rows: Iterator[Row], header: Header, path: Path) -> Rows:
    *titles, (at, names) = list(islice(filter(_filled, rows), header.position + 1)) or [(0, [])]
    if header.rival is not None:
        raise UserError(
            f"{path}: line {titles[header.rival][0]} and line {at} both look like the column names.\nDelete any "
            "lines above the real ones, or name two of their columns, as with --data.text_column and --data.id_column."
        )

    def body() -> Iterator[Row]:
        blank: list[Row] = []
        for line, cells in rows:
            if not _filled((line, cells)):
                if len(names) == 1:  # here a blank line is an empty text, and dropping it would shift the rows below
                    blank.append((line, [""]))
                continue
            if len(cells) != len(names):
                if cells == ["```"]:  # a table copied from Markdown; the opening fence counts as a title
                    continue
                raise UserError(
                    f"{path}, line {line}: {len(cells)} cells, but the header names {len(names)} columns "
                    f"({some(names)}).\nA cell that holds the delimiter needs quotation marks."
                )
            yield from [*blank, (line, cells)]
            blank.clear()

    skipped = some(" ".join(cells).strip() for _, cells in titles)
    notes = [f"skipped {skipped} above the column names"] if titles else []
    # Separators at the end of each line make columns without a name, which no option could choose.
    width = max((column for column, name in enumerate(names, 1) if name.strip()), default=0)
    data = ((line, cells[:width]) for line, cells in data_rows(body(), names, notes))
    return Rows([name.strip() for name in names[:width]], data, notes=notes)


def _split(text: Iterable[str], delimiter: str, path: Path, spaced: bool = False) -> Iterator[Row]:
    # pandas pads short rows, shifts long ones and reports no line numbers.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    reader, line = csv.reader(text, delimiter=delimiter, strict=True, skipinitialspace=spaced), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        cause = TOO_LONG if "field limit" in str(error) else f"{error}."
        raise UserError(f"{path}, line {line}: {cause} Check the quotation marks in that row.") from None


def _layout(path: Path, known: Collection[str]) -> tuple[Header, str, list[list[str]]]:
    """The likeliest header, its delimiter, and the first rows."""
    with open_text(path) as file:
        layouts = []
        for delimiter, start in zip(",;\t", tee(lines(file, path), 3), strict=True):
            head: list[list[str]] = []
            with suppress(UserError):  # if this is the delimiter, reading will say so again
                head.extend(cells for _, cells in islice(filter(_filled, _split(start, delimiter, path)), LOOKAHEAD))
            layouts.append((find_header(head, known), delimiter, head))
    return max(layouts, key=lambda layout: layout[0][:4])


def is_table(path: Path, known: Collection[str], piped: bool) -> bool:
    """For standard input and .txt files, which may as well be prose. In prose a space follows a comma."""
    header, delimiter, head = _layout(path, known)
    if len(head) < header.position + 2 or header.known > 1:
        return len(head) > header.position + 1
    names = [name for name in head[header.position] if name]
    if header.several:
        plain = not any(name[0] == " " or name[-1] in ":!?" or len(name.split()) > 4 for name in names)
        plain = plain and (header.known > 0 or not any(name.endswith((".", ")")) for name in names))
        return header.regular and header.position == 0 and plain and (piped or delimiter == "\t")
    return piped and header.known > 0 and header.position == 0


def _a_row_a_line(path: Path, width: int) -> bool:
    with open_text(path) as file:
        return all(line.count("\t") == width - 1 for line in lines(file, path) if "\t" in line or '"' in line)


def _split_at_tabs(text: Iterable[str]) -> Iterator[Row]:
    """Many programs write TSV without quoting, so a text's own opening quotation mark must not open a cell."""
    for line, content in enumerate(text, 1):
        cells = content.rstrip("\r\n").split("\t")
        yield line, [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in cells]


def _swallowed_rows(cells: list[str], delimiter: str) -> int:
    """How many rows a stray quotation mark has drawn into a cell of this one, up to the next such mark.

    Each line of the row then has as many cells as the row itself, and some other column holds only ids or numbers.
    """
    at = next((column for column, cell in enumerate(cells) if "\n" in cell or "\r" in cell), None)
    if at is None or len(cells) == 1:
        return 0
    raw = delimiter.join(cells).splitlines()
    rows = [line.split(delimiter) for line in raw if line.strip()]
    if len(rows) < 2 or any(len(row) != len(cells) or not row[at] for row in rows):
        return 0
    if any(cell.startswith(" ") for row in rows for cell in row[1:]):  # in prose, a space follows a comma
        return 0
    if len(rows) == 2 < len(raw):  # two paragraphs
        return 0
    token = r"\S+" if len(rows) > 2 else r"(?=.*\d)\S+"  # two lines are weak evidence, so plain words do not count
    others = (column for number, column in enumerate(zip(*rows, strict=True)) if number != at)
    return len(rows) - 1 if any(all(re.fullmatch(token, cell) for cell in column) for column in others) else 0


def delimited(path: Path, known: Collection[str]) -> Rows:
    header, delimiter, head = _layout(path, known)
    indented = [name.startswith(" ") for name in head[header.position] if name] if head else []
    spaced = len(indented) > 1 and not indented[0] and all(indented[1:])  # as in: id, text, target
    by_line = delimiter == "\t" and header.several and _a_row_a_line(path, header.width)

    def rows() -> Iterator[Row]:
        with open_text(path) as file:
            if by_line:
                yield from _split_at_tabs(lines(file, path))
                return
            for line, cells in _split(lines(file, path), delimiter, path, spaced):
                if swallowed := _swallowed_rows(cells, delimiter):
                    raise UserError(
                        f"{path}, line {line}: a quotation mark opens a cell that takes in the lines below it, "
                        f"which look like {swallowed} more of the table's rows.\nDelete that quotation mark. "
                        "If they really are one text, save the table as .xlsx or .jsonl."
                    )
                yield line, cells

    return replace(below_header(rows(), header, path), decimal="," if delimiter == ";" else ".")


def parquet(path: Path) -> Rows:
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile
    from pyarrow.types import is_nested

    def rows() -> Iterator[list[Any]]:
        try:
            with ParquetFile(path, pre_buffer=False, buffer_size=2**20) as file:
                groups = map(file.metadata.row_group, range(file.num_row_groups))
                check_size(path, sum(group.total_byte_size for group in groups))
                yield [column_name(column.name, is_nested(column.type)) for column in file.schema_arrow]
                for batch in file.iter_batches(256, use_threads=False):
                    yield from map(list, zip(*(column.to_pylist() for column in batch.columns), strict=True))
        except (ArrowException, OSError) as error:
            raise UserError(f"{path} is not readable Parquet: {first_line(error)}") from None

    values = rows()
    return Rows(next(values), ((line, list(map(as_text, row))) for line, row in enumerate(values, 1)))


def opening(path: Path) -> str:
    """A file's first characters, without whitespace."""
    with open_text(path) as file:
        return "".join(file.read(4096).split())


def json_records(path: Path) -> Rows:
    """An object a line, or one array of them. Numbers keep their spelling, since they may be ids."""

    def parse(text: str, line: int) -> Any:
        try:
            return json.loads(text, parse_int=str, parse_float=str, parse_constant=float)
        except (ValueError, RecursionError) as error:
            raise UserError(f"{path}, line {line}: not JSON ({first_line(error)}). Write one object a line.") from None

    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        with open_text(path) as file:
            if array:
                check_size(path, path.stat().st_size, MAX_WHOLE_BYTES)
                parsed: Iterable[tuple[int, Any]] = enumerate(parse(file.read(), 1), 1)
            else:
                parsed = ((line, parse(text, line)) for line, text in enumerate(lines(file, path), 1) if text.strip())
            for line, record in parsed:
                require(isinstance(record, dict), f'{path}, line {line}: not an object such as {{"text": "..."}}.')
                yield line, record

    array = opening(path).startswith("[")
    nested: dict[str, bool] = {}
    for _, record in records():
        nested |= {name: nested.get(name) or isinstance(value, list | dict) for name, value in record.items()}
    require(not all(nested.values()), f'{path} needs an object for each row, as from to_json(orient="records").')
    body = ((line, [as_text(record.get(name)) for name in nested]) for line, record in records())
    return Rows([column_name(*column) for column in nested.items()], body)


def texts(files: list[tuple[str, Path]]) -> Rows:
    """One text a file, by id."""
    names = ["id", "text", *([PROBLEM] if any(is_document(file) for _, file in files) else [])]
    body = ((line, [as_text(name), *read_file(file)][: len(names)]) for line, (name, file) in enumerate(files, 1))
    return Rows(names, body)
