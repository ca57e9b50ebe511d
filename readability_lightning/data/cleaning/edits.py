"""Replacements in a text, and how they move offsets."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from itertools import groupby
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

Range = tuple[int, int]
"""Characters, end exclusive."""


class Edit(NamedTuple):
    """A step's edits are in order and do not overlap."""

    start: int
    end: int
    new: str = ""
    rewritten: bool = False
    """`new` keeps most of the old characters. They are only aligned if offsets are asked for."""


def apply(text: str, edits: Iterable[Edit]) -> str:
    result, cursor = None, 0
    for start, end, new, _ in edits:
        result = result or StringIO()
        result.write(text[cursor:start] + new)
        cursor = end
    return result.getvalue() + text[cursor:] if result else text


def pieces(text: str, size: int) -> Iterator[Range]:
    """Cut between paragraphs, or else lines, sentences or words, for work that is quadratic in a piece's length."""
    start = 0
    while len(text) - start > size:
        marks = ("\n\n", "\n\r\n", "\n", ". ", " ")
        ends = (at + len(mark) for mark in marks if (at := text.rfind(mark, start + size // 2, start + size)) >= 0)
        end = next(ends, start + size)
        yield start, end
        start = end
    yield start, len(text)


def changed_ranges(text: str, edits: Iterable[Edit]) -> tuple[np.ndarray, np.ndarray]:
    """(E, 2) twice: where each edit that changes the length lies before the edits, and after them."""
    found, shift = array("q"), 0
    for edit in edits:
        for start, end, length in _differences(text, edit):
            if length != end - start:
                found.extend((start, end, start + shift, start + shift + length))
                shift += length - (end - start)
    ranges = np.array(found, dtype=np.int64).reshape(-1, 4)
    return ranges[:, :2], ranges[:, 2:]


def _differences(text: str, edit: Edit) -> Iterator[tuple[int, int, int]]:
    """The start and end of what is replaced, and the length of its replacement."""
    if not edit.rewritten:
        yield edit.start, edit.end, len(edit.new)
        return
    steps = Levenshtein.opcodes(text[edit.start : edit.end], edit.new)
    for equal, group in groupby(steps, lambda step: step.tag == "equal"):
        if not equal:
            run = list(group)
            yield edit.start + run[0].src_start, edit.start + run[-1].src_end, run[-1].dest_end - run[0].dest_start


def move(ranges: Sequence[Range], source: np.ndarray, target: np.ndarray) -> Sequence[Range]:
    """Carry ranges from one side of `changed_ranges` to the other. An end inside an edit takes in all of the edit."""
    if not len(source) or not len(ranges):
        return ranges
    characters = np.array(ranges) - [0, 1]  # the first and the last
    edit = np.searchsorted(source[:, 0], characters, side="right") - 1
    shift = np.where(edit < 0, 0, target[edit, 1] - source[edit, 1])
    inside = (edit >= 0) & (characters < source[edit, 1])
    moved = np.where(inside, target[edit, [0, 1]], characters + shift + [0, 1])
    return [(start, max(start, end)) for start, end in moved.tolist()]
