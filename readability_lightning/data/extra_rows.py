"""Rows below the column names that are not data: a survey's further headers, units, and totals."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from readability_lightning.core.errors import some

Row = tuple[int, list[str]]
"""A line number and the cells."""

_UNIT = re.compile(r"[-–—]+|[(\[][^\d()\[\]]{1,20}[)\]]")
_TOTAL = re.compile(r"((grand|sub) ?)?totals?:?|(sum|average|mean):?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+−]?[\d.,]+(e[-+]?\d+)?%?", re.IGNORECASE)


def _filled(cells: list[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]


def _is_import_ids(cells: list[str]) -> bool:
    """The last of the three header rows that Qualtrics writes."""
    return any(cell.replace("'", '"').startswith('{"ImportId"') for cell in cells)


def _is_header(cells: list[str], names: list[str]) -> bool:
    def squeezed(text: str) -> str:
        return re.sub(r"[\s_]", "", text).casefold()

    filled = _filled(cells)
    # Qualtrics puts each question under its code, and "Start Date" under StartDate.
    repeats_names = sum(squeezed(cell) == squeezed(name) != "" for cell, name in zip(cells, names, strict=True)) > 1
    survey_monkey = "Open-Ended Response" in filled and not cells[0].strip()
    units = len(cells) > 1 and all(map(_UNIT.fullmatch, filled))
    return repeats_names or survey_monkey or units


def _is_total(cells: list[str], above: list[str]) -> bool:
    """A word such as Total, then numbers, and nothing under the text: the longest cell of the data row `above`."""
    label, *figures = _filled(cells) or [""]
    if not (_TOTAL.fullmatch(label) and figures and all(map(_NUMBER.fullmatch, figures))):
        return False
    return bool(above) and not cells[above.index(max(above, key=len))].strip()


def data_rows(rows: Iterator[Row], names: list[str], notes: list[str]) -> Iterator[Row]:
    """The rows that are data. A note on the others is added to `notes` when they are reached."""
    first = list(islice(rows, 2))
    headers = max((count for count, (_, cells) in enumerate(first, 1) if _is_import_ids(cells)), default=0)
    while headers < len(first) and _is_header(first[headers][1], names):
        headers += 1
    if headers:
        notes.append(f"skipped {_lines(first[:headers])} below the column names, as part of the header")
    totals: list[Row] = []
    above: list[str] = []
    for row in chain(first[headers:], rows):
        if _is_total(row[1], above):
            totals.append(row)
        else:  # only the last rows count as totals
            yield from (*totals, row)
            totals, above = [], row[1]
    if totals:
        notes.append(f"skipped {_lines(totals)} as totals: {some(_filled(cells)[0] for _, cells in totals)}")


def _lines(rows: Iterable[Row]) -> str:
    return " and ".join(f"line {line}" for line, _ in rows)
