"""A table of text cells that knows where it came from, for error messages."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from readability_lightning.core.errors import UserError, require, some

_UNSEEN = dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufeff"))
_PLAIN_DIGITS = str.maketrans("０１２３４５６７８９．，－＋−", "0123456789.,-+-")
_ONE_CANDIDATE = ("text_column", "target_column")
"""Endings of the options whose column is never chosen among several by its order."""


def loose(name: str) -> str:
    """A header or label, regardless of case, spacing and Unicode form."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).translate(_UNSEEN)).strip().casefold()


@dataclass(frozen=True)
class Table:
    """`cells` holds strings only. Its index is each row's line number in the file."""

    cells: pd.DataFrame
    name: str = "the input"
    path: Path | None = None
    decimal: str = "."
    """The decimal mark that the file's form suggests."""
    before: int = 0
    """Rows of the same file that precede these."""
    chosen: dict[str, str | list[str]] = field(default_factory=dict)
    """The column, or columns, that each option has been resolved to."""

    def find(self, *names: str) -> "pd.Series[str] | None":
        """The first of these columns that the table has."""
        for name in names:
            found = [i for i, column in enumerate(self.cells) if loose(column) == loose(name)]
            require(len(found) < 2, f"{self.name} has {len(found)} columns named {name!r}. Rename all but one.")
            if found:
                return self.cells.iloc[:, found[0]]
        return None

    def column(self, option: str, given: str | None, usual: Sequence[str] = ()) -> "pd.Series[str]":
        """The column that `--data.<option>` names or, if it names none, one with a usual name."""
        names = [given] if given else usual
        column = self.find(*names)
        if column is None:
            several = option == "target_column" and given and "," in given
            hint = f" Several go in brackets: '[{str(given).strip('[]')}]'." if several else ""
            raise UserError(
                f"{self.name} has no column {' or '.join(map(repr, names))}.\n"
                f"Its columns are {some(self.cells, 40)}.\nChoose one with --data.{option}.{hint}"
            )
        if option.endswith(_ONE_CANDIDATE) and (rivals := self._rivals(column, names)):
            raise UserError(
                f"{self.name} has the columns {some([column.name, *rivals])}, which differ. Any of them could be the "
                f"{option.removesuffix('_column').replace('_', ' ')}.\nChoose one with --data.{option}."
            )
        self.chosen[option] = str(column.name)
        return column

    def columns(self, names: Sequence[str]) -> pd.DataFrame:
        """Columns that the user named, under those names."""
        found = {name: self.find(name) for name in names}
        if missing := [name for name, column in found.items() if column is None]:
            raise UserError(f"{self.name} has no column {some(missing)}.\nIts columns are {some(self.cells, 40)}.")
        return pd.DataFrame(found, index=self.cells.index)

    def _rivals(self, column: "pd.Series[str]", names: Sequence[str]) -> list[str]:
        """Other columns with one of these names and other content. `text` is no rival to `discourse_text`."""
        if " " in loose(str(column.name)):
            names = [name for name in names if " " in loose(name)]
        wanted = set(map(loose, names)) - {loose(str(column.name))}
        return [
            str(name)
            for name, other in self.cells.items()
            if loose(str(name)) in wanted
            and any(b.split() not in ([], a.split()) for a, b in zip(column, other, strict=True))
        ]

    def optional(self, option: str, given: str | None, usual: Sequence[str] = ()) -> "pd.Series[str] | None":
        return self.column(option, given, usual) if given or self.find(*usual) is not None else None

    def given_ids(self, given: str | None, usual: Sequence[str]) -> list[str]:
        """The id column, or nothing."""
        ids = self.find("row") if given == "row" else self.optional("id_column", given, usual)
        return [] if ids is None else ids.str.strip().tolist()

    def ids(self, given: str | None, usual: Sequence[str]) -> list[str]:
        """The id column, or else row numbers from 1."""
        return self.given_ids(given, usual) or [str(self.before + row + 1) for row in range(len(self.cells))]


def maybe_numbers(column: "pd.Series[str]") -> np.ndarray:
    """With either decimal mark. NaN where a cell is no number."""
    plain = column.str.strip().str.translate(_PLAIN_DIGITS).str.replace(",", ".")
    # Accountants' negative numbers. Without decimals, "2-" is more likely a grade, and "(2)" a doubtful one.
    plain = plain.str.replace(r"^\((\d+\.\d+)\)$", r"-\1", regex=True).str.replace(r"^(\d+\.\d+)-$", r"-\1", regex=True)
    return pd.to_numeric(plain, errors="coerce").to_numpy(float, na_value=np.nan)


def numbers(column: "pd.Series[str]", source: str, decimal: str = ".") -> np.ndarray:
    """Parse a column in which every cell must be a finite number."""
    values, cells = maybe_numbers(column), column.str.translate(_PLAIN_DIGITS).str.strip().str.strip("()+-")
    bad = column[~np.isfinite(values)]
    if len(bad):
        raise UserError(
            f"{source}, line {bad.index[0]}: {some(bad[:1])} in column {column.name!r} is not a number "
            f"({len(bad)} of {len(column)} rows are not).\nWrite numbers like -1.5, or choose another column."
        )
    mark = "," if decimal == "." else "."
    marked = cells[cells.str.contains(mark, regex=False)]
    if len(marked) and marked.str.fullmatch(rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}").all():
        raise UserError(
            f"{source}, line {marked.index[0]}: {some(column[marked.index[:1]])} in column {column.name!r} could have "
            "a decimal mark or a thousands separator.\n"
            f"Save the numbers without separators, like 1200 or 1{decimal}2."
        )
    return values
