"""A PDF's paragraphs, without headers, footers and page numbers. A PDF itself holds only lines at places on a page."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import Any, BinaryIO, NamedTuple

from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LAParams, LTAnno, LTContainer, LTFigure, LTTextBox, LTTextLine
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage

from readability_lightning.data.text import MAX_CHARACTERS

logging.getLogger("pdfminer").setLevel(logging.ERROR)  # it warns of faults in fonts and colours

MARGIN = 0.12
"""The share of a page's height, at its top and its bottom, in which headers and footers lie."""
_PAGE_NUMBER = re.compile(r"\W*(?:page )?(?:\d+|[ivx]+)(?: ?(?:of|/) ?\d+)?[^\w.%]*", re.IGNORECASE)
_UNKNOWN_LETTER = re.compile(r"\(cid:\d+\)")
"""What pdfminer writes for a glyph whose font does not say which letter it is."""


class _Line(NamedTuple):
    text: str
    left: float
    right: float
    bottom: float
    column_right: float
    in_margin: bool
    """With the whole block of lines that it belongs to."""


class _Body(PDFPageAggregator):
    """Leaves out what the PDF marks as an artifact, as word processors do with headers and footers."""

    def __init__(self, resources: PDFResourceManager) -> None:
        # Justified lines have wide spaces, and a stamped or rearranged PDF holds each page as a figure.
        super().__init__(resources, laparams=LAParams(char_margin=4, all_texts=True))
        self._marks: list[bool] = []

    def begin_tag(self, tag: Any, props: Any = None) -> None:
        self._marks.append(tag.name == "Artifact")

    def end_tag(self) -> None:
        del self._marks[-1:]

    def render_string(self, *args: Any) -> None:
        if not any(self._marks):
            super().render_string(*args)


def pdf_text(file: BinaryIO) -> str:
    """Empty if the PDF has no text, or if over 1% of its letters are unknown."""
    pages = list(_pages(file))
    repeats = Counter(key for page in pages for key in {_without_numbers(line) for line in page if line.in_margin})

    def is_body(line: _Line) -> bool:
        return not (line.in_margin and (_PAGE_NUMBER.fullmatch(line.text) or repeats[_without_numbers(line)] > 1))

    lines = [line for page in pages for line in page if is_body(line)]
    steps = [step for above, below in pairwise(lines) if (step := above.bottom - below.bottom) > 1]
    usual = median(steps) if steps else 0
    joints = ["", *(_joint(above, below, usual) for above, below in pairwise(lines))]
    text, unknown = _UNKNOWN_LETTER.subn("", "".join(j + line.text for j, line in zip(joints, lines, strict=False)))
    return text if unknown <= 0.01 * len(text) else ""


def _boxes(part: LTContainer) -> Iterator[LTTextBox]:
    for child in part:
        if isinstance(child, LTTextBox):
            yield child
        elif isinstance(child, LTFigure):
            yield from _boxes(child)


def _pages(file: BinaryIO) -> Iterator[list[_Line]]:
    device, size = _Body(resources := PDFResourceManager()), 0
    for source in PDFPage.get_pages(file):
        PDFPageInterpreter(resources, device).process_page(source)
        page = device.get_result()
        found = {line: box for box in _boxes(page) for line in box if line.get_text().strip()}
        yield [
            _Line(
                _text_of(line),
                line.x0,
                line.x1,
                line.y0,
                max(other.x1 for other in found if abs(other.x0 - line.x0) < 40),
                box.y1 - line.height / 2 < MARGIN * page.height
                or box.y0 + line.height / 2 > (1 - MARGIN) * page.height,
            )
            for line, box in found.items()
        ]
        if (size := size + sum(len(line.get_text()) for line in found)) > 2 * MAX_CHARACTERS:
            return  # the caller refuses it


def _text_of(line: LTTextLine) -> str:
    """In a justified line, a hyphen at the end may stand so far from its word that pdfminer adds a space."""
    *letters, _ = line
    if len(letters) > 1 and letters[-1].get_text() == "-" and isinstance(letters[-2], LTAnno):
        del letters[-2]
    return " ".join("".join(letter.get_text() for letter in letters).split())


def _without_numbers(line: _Line) -> str:
    return re.sub(r"\d+", "", line.text)


def _joint(above: _Line, below: _Line, usual_step: float) -> str:
    """A paragraph ends before a wide gap or an indent, or where the next word would have fitted."""
    letter = (below.right - below.left) / len(below.text)
    had_room = above.right + (len(below.text.split()[0]) + 6) * letter < above.column_right
    indented = 2 * letter < below.left - above.left < 12 * letter and not below.text[0].islower()
    if above.text.endswith(("-", "\xad")) and below.text[0].islower():
        return "\n"  # cleaning decides whether the hyphen belongs to the word
    if had_room or indented or above.bottom - below.bottom > 1.25 * usual_step:
        return "\n\n"
    return "" if re.search(r"\S[-–—/]$", above.text) else " "
