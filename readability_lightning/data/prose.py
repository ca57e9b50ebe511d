"""Text without its layout, so that no score depends on line ends, indentation or hard wrapping."""

import re
from itertools import pairwise

WRAPS = range(30, 201)
"""Widths at which text is hard-wrapped."""

LIST_MARKER = re.compile(r"[•◦▪‣●■·]\s*|(?:[-–*+]|\(?(?:\d{1,2}|[a-z])\)|\d{1,2}\.\)?)[ \t]+")

_LINE_END = re.compile(r"\r\n|[\r\n]")
_SENTENCE_END = re.compile(r"""[.!?…]+["'”’)\]]*(?=\s)|[。！？]+[”」]*|(?<=\S)(?=[ \t]*(?:\r\n|\n)[ \t]*(?:\r\n|\n))""")
_ABBREVIATION = re.compile(r"(?:\b(?:Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|vs|No|Fig|e\.g|i\.e)|(?<![\w'’])[A-HJ-Z])\.$")


def is_blank(text: str) -> bool:
    return not re.search(r"[^\s\u200b-\u200f\u2060\ufeff]", text)


def unwrapped(text: str) -> str:
    """Single spaces, and none beside a hyphen, dash or slash, where wrapping may break a word."""
    return re.sub(r"(?<=\S[-–—/]) | (?=--)", "", " ".join(text.split()))


def paragraph_breaks(text: str) -> set[int]:
    """Where paragraphs start. If any blank line parts them, single line breaks are only wrapping."""
    runs = [run for run in re.finditer(r"\s+", text) if run.start() > 0 and run.end() < len(text)]
    breaks = {run: count for run in runs if (count := len(_LINE_END.findall(run[0])))}
    if any(count > 1 for count in breaks.values()):
        return {run.end() for run, count in breaks.items() if count > 1}
    starts = [0, *(run.end() for run in breaks), len(text)]
    lines = [text[start:end].strip() for start, end in pairwise(starts)]
    width = max(map(len, lines))
    mid_sentence = sum(line[-1] not in ".!?:\"'”’)" for line in lines[:-1])
    if width not in WRAPS or 2 * mid_sentence <= len(breaks):
        return set(starts[1:-1])
    # Wrapped, without blank lines: a paragraph ends where the next word would have fitted.
    pairs = zip(starts[1:-1], pairwise(lines), strict=True)
    return {start for start, (line, below) in pairs if len(line) + 1 + len(below.split()[0]) < 0.9 * width}


def sentences(text: str) -> list[tuple[int, int]]:
    """Rough sentences, between which a long text is cut into passages. Any change moves stored runs' scores.

    What is shown to users as a sentence comes from `split_sentences`.
    """
    cuts = [0]
    for end in _SENTENCE_END.finditer(text):
        following = text[end.end() : end.end() + 40].lstrip()[:1]
        if not following.islower() and not _ABBREVIATION.search(text, max(0, end.end() - 6), end.end()):
            cuts.append(end.end())
    pieces = [(start, text[start:end]) for start, end in pairwise([*cuts, len(text)])]
    return [(at + len(p) - len(p.lstrip()), at + len(p.rstrip())) for at, p in pieces if not is_blank(p)]
