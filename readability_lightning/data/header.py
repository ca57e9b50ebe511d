"""Finding the row of column names, which may stand below a title."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from readability_lightning.core.table import loose

LOOKAHEAD = 30
"""Rows that are looked at."""


class Header(NamedTuple):
    """Of two ways to read a file, the one with the greater header is the likelier."""

    known: int
    """Names in it that the task or the user gave."""
    several: bool
    """It names more than one column."""
    regular: bool
    """The rows below are as wide."""
    width: int
    position: int
    rival: int | None = None
    """An earlier row that may as well be the header, with data between the two."""


def find_header(rows: Sequence[list[str]], known: Collection[str]) -> Header:
    """The first row with known names, or else the first that is as wide as most, and mostly filled.

    `rows` are a file's first, without blank ones.
    """
    if not rows:
        return Header(0, False, False, 0, 0)
    names = [{loose(cell) for cell in row if len(cell) < 200}.intersection(known) for row in rows]
    counts = list(map(len, names))
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    wide = [i for i, row in enumerate(rows) if len(row) == usual and 2 * filled[i] > max(filled)]
    # One known name may be a cell of data, unless the rows above it look like titles.
    fullest = [i for i in wide if counts[i] and (usual == 1 or filled[i] > max(filled[:i], default=0))]
    plausible = sorted([*wide, *(i for i, count in enumerate(counts) if count)])
    at = [*(i for i, count in enumerate(counts) if count > 1), *fullest, *plausible, 0][0]
    if at + 1 < len(rows) and counts[at] > 1 and names[at] < names[at + 1]:  # a header of two rows, partly merged
        at += 1
    width = len(rows[at])
    rival = next((i for i in fullest if i < at - 1 and all(len(row) == width for row in rows[i:at])), None)
    return Header(counts[at], filled[at] > 1, all(len(row) == width for row in rows[at:]), width, at, rival)
