"""Text in capitals, which a cased tokenizer breaks into rare pieces, as it does the hardest words."""

import re
import string
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

from readability_lightning.data.cleaning.characters import unusual
from readability_lightning.data.cleaning.edits import Edit, Range

RUN = 20
"""Fewer words in capitals, amid other text, are a heading or emphasis, and stay."""

_CASES = bytes.maketrans(string.ascii_letters.encode(), b"a" * 26 + b"A" * 26)
_NOT_LETTERS = bytes(set(range(256)) - set(string.ascii_letters.encode()))
_WORD = re.compile(r"(?<![\w@])[^\W\d_]++(?:['’][^\W\d_]++)*+(?!\w)")
"""Placeholders such as @PERSON1 and PROPER_NAME are none."""
_SENTENCE_GAP = re.compile(r"""(?<!\.[A-Z])[.!?][)\]"'”’]*\s|\n\s*\n|[,:] ["'“‘]$""")
_TITLES = {"mr", "mrs", "ms", "dr", "st", "prof"}
_USUALLY_NAMES = {
    *("i", "john", "jack", "tom", "peter", "harry", "bob", "jimmy", "billy", "sally", "molly", "china", "japan"),
    *("french", "august", "god"),
}
"""The dictionary also has these in lower case."""
_ENGLISH = {"the", "and", "of", "to", "that", "it", "with", "you"}


def sentence_case(text: str) -> Iterator[Edit]:
    """Names get their capital back too, since a name in lower case is as rare a token as a word in capitals."""
    for start, end in _in_capitals(text) if _has_many_capitals(text) else ():
        counts = Counter(word[0].lower() for word in _WORD.finditer(text, start, end))
        english = sum(counts[word] for word in _ENGLISH) > counts.total() / 50
        forms = {word: _english_form(word, count) for word, count in counts.items()} if english else {}
        previous, previous_end = "", max(0, start - 4)
        for word in _WORD.finditer(text, start, end):
            lower = word[0].lower()
            form = forms.get(lower, lower)
            opens = (not previous and start < 4) or _SENTENCE_GAP.search(text, previous_end, word.start())
            if opens or previous in _TITLES:
                form = form[0].upper() + form[1:]
            initial = len(lower) == 1 and text.startswith(".", word.end())  # U.S., J. Smith
            if word[0].replace("ß", "").isupper() and not initial:
                yield Edit(*word.span(), form)
            previous, previous_end = lower, word.end()


def _english_form(word: str, count: int) -> str:
    """As a dictionary has it: river, Arthur's, NASA, McKinley. An unknown word that recurs is taken for a name."""
    stem, *ending = re.split("(['’])", word, maxsplit=1)
    if stem in _USUALLY_NAMES or stem in _TITLES:
        return word.capitalize()
    if len(word) > 40 or _dictionary().lookup(word.replace("’", "'")):
        return word
    listed = [entry.stem for entry in _dictionary().dic.homonyms(stem, ignorecase=True)]
    for form in (stem, stem.capitalize(), *sorted(listed)):
        if _dictionary().lookup(form):
            return "".join([form, *ending])
    return word.capitalize() if count > 1 else word


@cache
def _dictionary() -> Any:
    from spylls.hunspell import Dictionary

    with warnings.catch_warnings(action="ignore", category=ResourceWarning):  # it leaves its files unclosed
        return Dictionary.from_files("en_US")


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
