"""Finding spans in their essay. All matching ignores whitespace."""

import re
from collections.abc import Iterator, Sequence
from itertools import product

from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq

Range = tuple[int, int]

SIMILARITY = 80
"""The least similarity, out of 100, at which an inexact match is the same span."""


class _Essay:
    """An essay without its whitespace. Ranges count in this form until `original` maps them back."""

    def __init__(self, text: str) -> None:
        words = list(re.finditer(r"\S+", text))
        self.text = "".join(word[0] for word in words)
        self.positions = [position for word in words for position in range(*word.span())]

    def original(self, place: Range) -> Range:
        return self.positions[place[0]], self.positions[place[1] - 1] + 1

    def is_edge(self, at: int) -> bool:
        """Whether a word could start or end here."""
        inside = 0 < at < len(self.text) and self.positions[at] == self.positions[at - 1] + 1
        return not (inside and self.text[at - 1 : at + 1].isalnum())

    def occurrences(self, span: str) -> list[Range]:
        """Exact matches, in order."""
        found, start = [], self.text.find(span) if span else -1
        while start >= 0:
            found.append((start, start + len(span)))
            start = self.text.find(span, start + 1)
        return found

    def whole_words(self, places: list[Range]) -> list[Range]:
        """Those that cut no word, if there are any."""
        return [place for place in places if all(map(self.is_edge, place))] or places

    def nearest_match(self, span: str, taken: list[Range]) -> Range | None:
        """The most similar stretch of the text that no other span has."""
        scored = [self._align(span, gap) for gap in _gaps(taken, len(self.text))]
        similarity, place = max(scored, key=lambda pair: pair[0], default=(0.0, None))
        return place if similarity >= SIMILARITY else None

    def _align(self, span: str, gap: Range) -> tuple[float, Range]:
        def fit(place: Range) -> float:
            stretch = self.text[place[0] : place[1]]
            return LCSseq.similarity(span, stretch, processor=str.lower) - 0.25 * len(stretch)

        rough = fuzz.partial_ratio_alignment(span, self.text[gap[0] : gap[1]], processor=str.lower)
        assert rough is not None
        # A replaced word shifts one end of the rough match, or cuts it short. An edge moves out wherever more
        # than a quarter of what it adds matches.
        first, last = gap[0] + rough.dest_start, gap[0] + rough.dest_end

        def edges(*anchors: int) -> list[int]:
            near = range(max(gap[0], min(anchors) - 24), min(gap[1], max(anchors) + 24) + 1)
            return [at for at in near if self.is_edge(at) or at in gap]

        slack = min(len(span) - (last - first), 48)
        starts, ends = edges(first, first - slack), edges(last, last + slack)
        best = max((place for place in product(starts, ends) if place[0] < place[1]), key=fit, default=gap)
        return fuzz.ratio(span, self.text[best[0] : best[1]], processor=str.lower), best


def place_spans(text: str, spans: Sequence[str], offsets: Sequence[Range | None]) -> list[Range | None]:
    """Each span's characters in `text`, or None if it is not there.

    Offsets choose between repeats but are not trusted further, since edited essays shift them.
    """
    essay = _Essay(text)
    squeezed = ["".join(span.split()) for span in spans]
    options = [essay.occurrences(span) for span in squeezed]
    for row, given in enumerate(offsets):
        if given and options[row]:
            distances = [abs(essay.positions[start] - given[0]) for start, _ in options[row]]
            options[row] = [options[row][distances.index(min(distances))]]
    places = _in_row_order([essay.whole_words(found) for found in options]) or _in_any_order(essay, options)
    for row in sorted(range(len(spans)), key=lambda row: -len(squeezed[row])):
        if places[row] is None and squeezed[row]:
            places[row] = essay.nearest_match(squeezed[row], [place for place in places if place])
    return [place and essay.original(place) for place in places]


def _in_row_order(options: list[list[Range]]) -> list[Range | None] | None:
    """Each span at its first occurrence after the one before, if that places all that occur."""
    places: list[Range | None] = []
    cursor = 0
    for found in options:
        place = next((place for place in found if place[0] >= cursor), None)
        if found and place is None:
            return None
        places.append(place)
        cursor = place[1] if place else cursor
    return places


def _in_any_order(essay: _Essay, options: list[list[Range]]) -> list[Range | None]:
    """Spans that occur once go first, then the longest, each to the first occurrence that is still free."""
    places: list[Range | None] = [None] * len(options)
    rows = [row for row, found in enumerate(options) if found]
    for row in sorted(
        rows, key=lambda row: (len(options[row]) > 1, options[row][0][0] - options[row][0][1], options[row])
    ):
        taken = [place for place in places if place]
        free = [(a, b) for a, b in options[row] if all(b <= start or end <= a for start, end in taken)]
        places[row] = essay.whole_words(free or options[row])[0]
    return places


def _gaps(taken: list[Range], length: int) -> Iterator[Range]:
    cursor = 0
    for start, end in [*sorted(taken), (length, length)]:
        if start > cursor:
            yield cursor, start
        cursor = max(cursor, end)
