"""Keeping users' text from running as a formula when a spreadsheet opens our CSV files."""

import re
from collections.abc import Callable

import pandas as pd

_FORMULA = re.compile(r"'*(?![+-]?[\d.]+\Z)[=+\-@\t\r]")


def defused(cell: str) -> str:
    """An apostrophe goes before anything that starts like a formula and is not a plain number."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def restored(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def with_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    """Apply `change` to the column names and to every cell of text."""
    table = table.apply(
        lambda column: column if column.dtype.kind in "biuf" else column.map(change, na_action="ignore")
    )
    return table.rename(columns=change)
