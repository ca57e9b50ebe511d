"""A table of text cells that knows where it came from, for error messages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from readability_lightning.core.errors import UserError, require, some


def loose(name: str) -> str:
    """A header or label, regardless of case and spacing."""
    return re.sub(r"[\s_]+", " ", name).strip().casefold()


@dataclass(frozen=True)
class Table:
    """`cells` holds strings only. Its index is each row's line number in the file."""

    cells: pd.DataFrame
    path: Path | None = None

    @property
    def name(self) -> str:
        return str(self.path or "the input")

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
            raise UserError(
                f"{self.name} has no column {' or '.join(map(repr, names))}.\n"
                f"The columns in its first line are {some(self.cells, 40)}.\nChoose one with --data.{option}."
            )
        return column

    def optional(self, option: str, given: str | None, usual: Sequence[str] = ()) -> "pd.Series[str] | None":
        return self.column(option, given) if given else self.find(*usual)

    def given_ids(self, given: str | None, usual: Sequence[str]) -> list[str]:
        """The id column, or nothing."""
        ids = self.find("row") if given == "row" else self.optional("id_column", given, usual)
        return [] if ids is None else ids.str.strip().tolist()

    def ids(self, given: str | None, usual: Sequence[str]) -> list[str]:
        """The id column, or else row numbers from 1."""
        return self.given_ids(given, usual) or [str(row + 1) for row in range(len(self.cells))]


def numbers(column: "pd.Series[str]", source: str) -> np.ndarray:
    """Parse a column in which every cell must be a finite number."""
    values = pd.to_numeric(column.str.strip(), errors="coerce").to_numpy(float)
    bad = column[~np.isfinite(values)]
    if len(bad):
        raise UserError(
            f"{source}, line {bad.index[0]}: {some(bad[:1])} in column {column.name!r} is not a number "
            f"({len(bad)} of {len(column)} rows are not).\nWrite numbers like -1.5, or choose another column."
        )
    return values
