"""Excel and OpenDocument workbooks, which are held in memory whole."""

import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from readability_lightning.core.errors import UserError, first_line, require, some
from readability_lightning.data.extra_rows import Row
from readability_lightning.data.formats import MAX_WHOLE_BYTES, Rows, as_text, below_header, first_rows
from readability_lightning.data.header import find_header
from readability_lightning.data.text import check_size


def workbook(path: Path, known: Collection[str]) -> Rows:
    """The first visible sheet of those with the most known names."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()), MAX_WHOLE_BYTES)
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = {name: sheet for name in names if (sheet := book.get_sheet_by_name(name)).start}
    except CalamineError as error:
        raise UserError(f"{path} is not a workbook: {first_line(error)}. Save it as .xlsx, .csv or .txt.") from None
    require(sheets, f"{path} is empty.")

    headers = {name: find_header(first_rows(_rows(sheet)), known) for name, sheet in sheets.items()}
    chosen = max(headers, key=lambda name: headers[name][:2])
    table = below_header(_rows(sheets[chosen]), headers[chosen], path)
    if len(sheets) > 1:
        table.notes.append(f"read the sheet {some([chosen])} alone, of {some(sheets)}")
    return table


def _rows(sheet: Any) -> Iterator[Row]:
    """A merged cell gives its value to each row that it covers, unless that row is otherwise empty.

    The value stays in its first column, so that a title merged across the table does not look like column names.
    """
    starting = defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        starting[top].append((left, bottom))
    merged: dict[int, tuple[int, str]] = {}  # by column: the last row covered, and the value
    for row, values in enumerate(sheet.iter_rows()):
        cells = list(map(as_text, values))
        if any(cell.strip() for cell in cells):
            for column, (bottom, value) in merged.items():
                if row <= bottom:
                    cells[column] = value
        omitted = sheet.end[1] + 1 - len(cells)  # calamine leaves out empty columns on the left
        for left, bottom in starting.get(row, ()):
            if 0 <= left - omitted < len(cells):
                merged[left - omitted] = bottom, cells[left - omitted]
        yield row + 1, cells
