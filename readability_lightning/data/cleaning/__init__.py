"""A text as its reader sees it, so that markup, encoding and typography do not move a score.

Each step lists its edits, from which `Cleaned` maps offsets between the user's text and the cleaned one. A step first
looks for the characters that concern it, so plain text passes quickly and imports no library.
"""

from collections.abc import Callable, Sequence

import numpy as np

from readability_lightning.data.cleaning import capitals, characters, hyphens, markdown, tags
from readability_lightning.data.cleaning.edits import Edit, Range, apply, changed_ranges, move

__all__ = ["Cleaned", "Range", "clean"]


def clean(text: str) -> str:
    """Spelling, grammar and the layout of plain text stay as written."""
    return _clean(text, None)


def _clean(text: str, record: Callable[[str, list[Edit]], None] | None) -> str:
    for step in (
        characters.spreadsheet_escapes,
        tags.html_tags,
        tags.entities,
        tags.html_tags,  # a page that was stored escaped, as &lt;p&gt;
        characters.repairs,
        markdown.markup,
        hyphens.line_end_hyphens,
        capitals.sentence_case,
    ):
        edits = step(text)
        if record:
            record(text, edits := list(edits))
        text = apply(text, edits)
    return characters.straight_quotes(text)


class Cleaned:
    """The cleaned `text`, with the offsets of its characters in the text as written."""

    def __init__(self, written: str) -> None:
        self._steps: list[tuple[np.ndarray, np.ndarray]] = []
        self.text = _clean(written, lambda text, edits: self._steps.append(changed_ranges(text, edits)))

    def to_written(self, ranges: Sequence[Range]) -> list[Range]:
        for before, after in reversed(self._steps):
            ranges = move(ranges, after, before)
        return list(ranges)

    def from_written(self, ranges: Sequence[Range]) -> list[Range]:
        """A range that holds only markup becomes blank."""
        for before, after in self._steps:
            ranges = move(ranges, before, after)
        return list(ranges)
