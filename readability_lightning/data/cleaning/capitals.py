"""Text in capitals, which a cased tokenizer breaks into rare pieces, as it does the hardest words."""

import re
import string
from collections.abc import Iterator

from readability_lightning.data.cleaning.characters import unusual
from readability_lightning.data.cleaning.edits import Edit, Range

RUN = 20
"""Fewer words in capitals, amid other text, are a heading or emphasis, and stay."""

_CASES = bytes.maketrans(string.ascii_letters.encode(), b"a" * 26 + b"A" * 26)
_NOT_LETTERS = bytes(set(range(256)) - set(string.ascii_letters.encode()))
_WORD = re.compile(r"(?<![\w@])[^\W\d_]++(?:['’][^\W\d_]++)*+(?!\w)")
"""Placeholders such as @PERSON1 and PROPER_NAME are none."""
_SENTENCE_GAP = re.compile(r"""[.!?][)\]"'”’]*\s|\n\s*\n|[,:] ["'“‘]$""")
_TITLES = {"mr", "mrs", "ms", "dr", "st", "prof"}
_ALWAYS_CAPITAL = {
    *("i", "i'm", "i'll", "i've", "i'd", "english", "american", "america", "europe", "european", "christmas"),
    *("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"),
    *("january", "february", "april", "june", "july", "august", "september", "october", "november", "december"),
    *_TITLES,
}


def sentence_case(text: str) -> Iterator[Edit]:
    for start, end in _in_capitals(text) if _has_many_capitals(text) else ():
        previous, previous_end = "", max(0, start - 4)
        for word in _WORD.finditer(text, start, end):
            lower = word[0].lower()
            opens = (not previous and start < 4) or _SENTENCE_GAP.search(text, previous_end, word.start())
            capital = opens or previous in _TITLES or lower.replace("’", "'") in _ALWAYS_CAPITAL
            if not any(map(str.islower, word[0].replace("ß", ""))):
                yield Edit(*word.span(), lower.capitalize() if capital else lower)
            previous, previous_end = lower, word.end()


def _has_many_capitals(text: str) -> bool:
    """A quick test that lets nearly all ordinary text pass."""
    cases = text.encode(errors="ignore").translate(_CASES, _NOT_LETTERS)
    if b"A" * 2 * RUN in cases or 2 * cases.count(b"A") > len(cases):
        return True
    return not text.isascii() and (text.isupper() or sum(map(str.isupper, unusual(text))) > RUN)


def _in_capitals(text: str) -> list[Range]:
    """The whole text if nearly all of its words are in capitals, or else each long run of such words."""
    runs: dict[int, int] = {}
    start = length = capitals = others = 0
    for word in _WORD.finditer(text):
        if word[0].replace("ß", "").isupper():
            start = start if length else word.start()
            length, capitals = length + (len(word[0]) > 1), capitals + (len(word[0]) > 1)
            if length >= RUN:
                runs[start] = word.end()
        else:
            length, others = 0, others + 1
    return [(0, len(text))] if capitals >= max(3, 4 * others) else list(runs.items())
