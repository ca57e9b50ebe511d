"""Sentences, headings and list items, as a reader would count them."""

import re
from collections.abc import Iterator
from itertools import pairwise

from readability_lightning.data.prose import LIST_MARKER, WRAPS

_PARAGRAPH = re.compile(r"\S[^\r\n]*+(?:(?:\r\n|[\r\n])[^\S\r\n]*+\S[^\r\n]*+)*+")
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_STOPS = tuple(".!?:\"')")
_ALWAYS_AN_END = re.compile(r"""[。！？।؟]+["'」』）]*|\s(?=•)|\.(?<=[a-z] I\.)(?=\s+["A-Z])""")
_LOWER_CASE_START = re.compile(r"(?<=[a-z]{3}\.)(?<!\betc\.)(?<!\bviz\.) +[a-z]")
_TITLE = re.compile(r"\b(?:Gov|Rev|Rep|Pres|Hon|Lt|Sgt|Maj|Messrs|Mme|Mlle)\.\s*$")
"""Those that syntok does not know."""


def split_sentences(text: str) -> list[tuple[int, int]]:
    """The characters of each. Together they hold all but whitespace."""
    blocks = sorted({0, len(text), *_layout_breaks(text), *(end.end() for end in _ALWAYS_AN_END.finditer(text))})
    starts = [start + at for start, end in pairwise(blocks) for at in _sentence_starts(text[start:end])]
    pieces = ((start, text[start:end]) for start, end in pairwise([*starts, len(text)]))
    return [(at + len(piece) - len(piece.lstrip()), at + len(piece.rstrip())) for at, piece in pieces if piece.strip()]


def _layout_breaks(text: str) -> Iterator[int]:
    """The starts of paragraphs, list items and other lines that are not merely where a long line was wrapped."""
    above = "."
    for paragraph in _PARAGRAPH.finditer(text):
        lines = list(_LINE.finditer(text, *paragraph.span()))
        items = [bool(LIST_MARKER.match(line[0])) for line in lines]
        if items[0] or above.endswith(_STOPS) or not lines[0][0][0].islower():  # or it is double spacing
            yield paragraph.start()
        width, is_list = max(len(line[0]) for line in lines), sum(items) > 1
        wrapped = width < WRAPS.stop and (len(lines) < 4 or any(line[0][0].islower() for line in lines))
        for (line, below), item in zip(pairwise(lines), items[1:], strict=True):
            had_room = len(line[0]) + 1 + len(below[0].split(maxsplit=1)[0]) < 0.7 * width
            if item:
                if is_list or had_room or line[0].endswith(_STOPS):
                    yield below.start()
            elif (had_room or not wrapped) and not below[0][0].islower() and not line[0].endswith((",", ";")):
                yield below.start()
        above = lines[-1][0]


def _sentence_starts(block: str) -> Iterator[int]:
    from syntok.segmenter import segment
    from syntok.tokenizer import Tokenizer

    yield 0
    marker = LIST_MARKER.match(block)  # "1." ends no sentence
    skipped = marker.end() if marker else 0
    sentences = segment(Tokenizer().tokenize(_for_syntok(block[skipped:])))
    next(sentences, None)
    for sentence in sentences:
        start = skipped + sentence[0].offset
        if sentence[0].value and not _TITLE.search(block, max(0, start - 12), start):
            yield start


def _for_syntok(block: str) -> str:
    """With the same offsets. syntok ends a sentence at a semicolon, and starts none in lower case, as pupils do."""
    spaced = re.sub(r"\s", " ", block).replace(";", ",")
    return _LOWER_CASE_START.sub(lambda letter: letter[0].upper(), spaced)
