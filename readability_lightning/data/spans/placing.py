"""Finding spans in their essay, in time that grows with their number. All matching ignores whitespace."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, product

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq

from readability_lightning.data.spans.substrings import LENGTHS, Substrings, code_points

Range = tuple[int, int]

SIMILARITY = 80
"""The least similarity, out of 100, at which an inexact match is the same span."""
_SHORT, _FEW_GAPS = 10_000, 8
"""Up to this many characters, and gaps between placed spans, searching everywhere is quicker than an index."""
_CANDIDATES = 4
"""The places in the index with which an inexact span is compared."""
_SPACES = [code for code in range(0x3001) if chr(code).isspace()]


class _Essay:
    """An essay without its whitespace. Ranges count in this form until `original` maps them back."""

    def __init__(self, text: str) -> None:
        self.text = "".join(text.split())
        self.positions = np.flatnonzero(~np.isin(code_points(text), _SPACES)).data
        self.taken = bytearray(len(self.text))

    @cached_property
    def _index(self) -> Substrings:
        return Substrings(self.text)

    def original(self, place: Range) -> Range:
        return self.positions[place[0]], self.positions[place[1] - 1] + 1

    def is_edge(self, at: int) -> bool:
        """Whether a word could start or end here."""
        inside = 0 < at < len(self.text) and self.positions[at] == self.positions[at - 1] + 1
        return not (inside and self.text[at - 1 : at + 1].isalnum())

    def take(self, place: Range | None) -> Range | None:
        if place:
            self.taken[place[0] : place[1]] = b"\1" * (place[1] - place[0])
        return place

    def is_free(self, place: Range) -> bool:
        return self.taken.find(1, *place) < 0

    def occurrences(self, span: str) -> list[Range]:
        """Exact matches, in order."""
        if len(self.text) > _SHORT and len(span) >= LENGTHS[0]:
            return [(at, at + len(span)) for at in self._index.possible_starts(span) if self.text.startswith(span, at)]
        found, start = [], self.text.find(span) if span else -1
        while start >= 0:
            found.append((start, start + len(span)))
            start = self.text.find(span, start + 1)
        return found

    def whole_words(self, places: list[Range]) -> list[Range]:
        """Those that cut no word, if there are any."""
        return [place for place in places if all(map(self.is_edge, place))] or places

    def nearest_to(self, offset: int, places: list[Range]) -> Range:
        after = bisect_left(places, offset, key=lambda place: self.positions[place[0]])
        return min(places[max(0, after - 1) : after + 1], key=lambda place: abs(self.positions[place[0]] - offset))

    def nearest_match(self, span: str) -> Range | None:
        """The most similar stretch of the text that no other span has."""
        scored = [self._align(span, gap) for gap in self._gaps_to_search(span)]
        similarity, place = max(scored, key=lambda pair: pair[0], default=(0.0, None))
        return place if similarity >= SIMILARITY else None

    def _gaps_to_search(self, span: str) -> list[Range]:
        if len(self.text) <= _SHORT:
            gaps = list(islice(self._gaps(0, len(self.text)), _FEW_GAPS + 1))
            if len(gaps) <= _FEW_GAPS:
                return gaps
        margin = len(span) // 4 + 64
        starts = self._index.likely_starts(span, self.taken, _CANDIDATES)
        near = {gap for start in starts for gap in self._gaps(max(0, start - margin), start + len(span) + margin)}
        return sorted(gap for gap in near if 2 * (gap[1] - gap[0]) > len(span))

    def _gaps(self, start: int, end: int) -> Iterator[Range]:
        """The stretches that no span has taken."""
        end = min(end, len(self.text))
        while (first := self.taken.find(0, start, end)) >= 0:
            start = after if (after := self.taken.find(1, first, end)) >= 0 else end
            yield first, start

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
    # Rows with the same text and no offset share one list, which is as long as they are many.
    found = {span: essay.occurrences(span) for span in set(squeezed)}
    whole = {span: essay.whole_words(places) for span, places in found.items()}
    options, preferred = [found[span] for span in squeezed], [whole[span] for span in squeezed]
    for row, given in enumerate(offsets):
        if given and options[row]:
            options[row] = preferred[row] = [essay.nearest_to(given[0], options[row])]
    places = list(map(essay.take, _in_row_order(preferred))) or _in_any_order(essay, options, preferred)
    for row in sorted(range(len(spans)), key=lambda row: -len(squeezed[row])):
        if places[row] is None and squeezed[row]:
            places[row] = essay.take(essay.nearest_match(squeezed[row]))
    return [place and essay.original(place) for place in places]


def _in_row_order(options: list[list[Range]]) -> list[Range | None]:
    """Each span at its first occurrence after the one before. Empty unless that places all that occur."""
    places: list[Range | None] = []
    cursor = 0
    for found in options:
        first = bisect_left(found, (cursor, 0))
        if found and first == len(found):
            return []
        places.append(found[first] if found else None)
        cursor = found[first][1] if found else cursor
    return places


def _in_any_order(essay: _Essay, options: list[list[Range]], preferred: list[list[Range]]) -> list[Range | None]:
    """Spans that occur once go first, then the longest, each to the first occurrence that is still free."""
    places: list[Range | None] = [None] * len(options)
    rows = [row for row, found in enumerate(options) if found]
    free: dict[int, Iterator[Range]] = {}
    for row in sorted(
        rows, key=lambda row: (len(options[row]) > 1, options[row][0][0] - options[row][0][1], options[row][0])
    ):
        # Rows that share a list go on from where the last one stopped.
        untried = free.setdefault(id(options[row]), filter(essay.is_free, chain(preferred[row], options[row])))
        places[row] = essay.take(next(untried, preferred[row][0]))
    return places
