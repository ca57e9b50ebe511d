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
    first: bool
    """Whether it is the first of its part."""
    rank: int
    """The part's in its list of highlights, from 1; else 0."""


def stretches(explanation: Explanation) -> list[Stretch]:
    """The whole text, cut wherever its look changes. Where parts overlap, the shorter one shows."""
    owner, parts = np.full(len(explanation.text), -1), [*explanation.parts, None]
    for index, part in sorted(enumerate(explanation.parts), key=lambda pair: pair[1].start - pair[1].end):
        owner[part.start : part.end] = index
    cuts = [0, *(1 + np.flatnonzero(np.diff(owner))), len(owner)]
    ranks = {part: rank for _, listed in explanation.highlights() for rank, part in enumerate(listed, 1)}
    firsts = set(np.unique(owner, return_index=True)[1].tolist())
    return [
        Stretch(
            explanation.text[start:end],
            (own := parts[owner[start]]),
            bool(start in firsts),
            ranks.get(own, 0) if own else 0,
        )
        for start, end in pairwise(cuts)
    ]


def write_page(model: str, notes: list[str], chunks: Iterable[Scored], file: IO[bytes]) -> None:
    title = f"Scores from {model}, explained"
    render("explained.html", file, title=title, notes=notes, chunks=chunks, stretches=stretches)
