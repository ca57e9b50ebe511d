"""Texts, coloured by their explanations."""

from collections.abc import Iterable
from itertools import pairwise
from typing import IO, NamedTuple

import numpy as np

from readability_lightning.core.explanation import Explanation, Part, Scored
from readability_lightning.reporting.pages import render


class Stretch(NamedTuple):
    text: str
    part: Part | None
    rank: int
    """The part's in its list of highlights, from 1, on its first stretch; else 0."""
    marked: bool


def stretches(explanation: Explanation) -> list[Stretch]:
    """The whole text, cut wherever its look changes. Where parts overlap, the earlier in rank shows."""
    owner, marked = np.full(len(explanation.text), -1), np.zeros(len(explanation.text), dtype=bool)
    for index, part in reversed(list(enumerate(explanation.parts))):
        owner[part.start : part.end] = index
        for start, end in part.words:
            marked[start:end] = True
    cuts = [0, *(1 + np.flatnonzero(np.diff(owner) | np.diff(marked))), len(owner)]
    parts = [*explanation.parts, None]
    ranks = {part[:2]: rank for _, listed in explanation.highlights() for rank, part in enumerate(listed, 1)}

    def stretch(start: int, end: int) -> Stretch:
        part = parts[owner[start]]
        rank = ranks.get(part[:2], 0) if part and part.start == start else 0
        return Stretch(explanation.text[start:end], part, rank, marked[start])

    return [stretch(start, end) for start, end in pairwise(cuts)]


def write_page(model: str, notes: list[str], chunks: Iterable[Scored], file: IO[bytes]) -> None:
    title = f"Scores from {model}, explained"
    render("explained.html", file, title=title, notes=notes, chunks=chunks, stretches=stretches)
