"""Words that a typesetter cut at the end of a line: off-/ice is joined, and well-/known keeps its hyphen."""

import re
from collections import Counter
from collections.abc import Iterator

from readability_lightning.data.cleaning.edits import Edit
from readability_lightning.data.prose import LIST_MARKER, paragraph_breaks

_CUT = re.compile(r"-(?<=[^\W\d_]-)[ \t]*[\r\n]\s*(?=([^\W\d_]+))")
_SOFT_CUT = re.compile(r"\xad\s*")
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_LAST_WORD = re.compile(r"[^\W\d_]+$")
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\r[ \t]*\r")
_LINE_END = re.compile(r"[\r\n]\s*")
_LANGUAGES = ("de", "fr", "es", "it", "pt", "nl")
"""Those whose word lists are tried for a text that is not in English."""
_CONJUNCTIONS = {"and", "or", "und", "oder"}
"""As in "pre- and post-war"."""


def line_end_hyphens(text: str) -> list[Edit]:
    if "\n" not in text and "\r" not in text:
        return []
    joins = [Edit(*cut.span()) for cut in _SOFT_CUT.finditer(text)] if "\xad" in text else []
    if _CUT.search(text):
        joins += _typeset_hyphens(text)
    if joins and not _BLANK_LINE.search(text):
        # Joining spoils the lines' lengths, which are all that shows this text's paragraphs.
        kept = paragraph_breaks(text) | {join.end for join in joins}
        wraps = (end for end in _LINE_END.finditer(text) if end.end() not in kept)
        joins += [Edit(*end.span(), " ") for end in wraps if not LIST_MARKER.match(text, end.end())]
    return sorted(joins)


def _typeset_hyphens(text: str) -> Iterator[Edit]:
    words = Counter(word[0].casefold() for word in _WORD.finditer(text))
    frequencies = _frequencies(words)
    for cut in _CUT.finditer(text):
        last = _LAST_WORD.search(text, max(0, cut.start() - 40), cut.start())
        assert last
        if cut[1][0].isupper() and not (last[0] + cut[1]).isupper():
            continue
        head, tail = last[0].casefold(), cut[1].casefold()
        whole, hyphenated = words[head + tail], words[f"{head}-{tail}"]
        if whole != hyphenated:  # the writer's own spelling elsewhere
            join = whole > hyphenated
        else:
            join = _is_one_word(head, tail, frequencies, must_be_known=bool(_BLANK_LINE.search(cut[0])))
        if join:
            yield Edit(*cut.span())


def _is_one_word(head: str, tail: str, frequencies: dict[str, float], must_be_known: bool) -> bool:
    whole, first, second = (frequencies.get(word, 0) for word in (head + tail, head, tail))
    if whole:  # word lists hold "wellknown" too, but as rarely as a slip
        return whole > min(first * second * 30, min(first, second) / 300)
    return not must_be_known and tail not in _CONJUNCTIONS and min(first, second) < 1e-7


def _frequencies(words: Counter[str]) -> dict[str, float]:
    """Each word's share of running text, in the text's language."""
    from wordfreq import get_frequency_dict

    def usual(language: str) -> float:
        frequencies = get_frequency_dict(language, "small")
        return sum(count for word, count in words.items() if frequencies.get(word, 0) > 1e-4) / words.total()

    return get_frequency_dict("en" if usual("en") > 0.4 else max(("en", *_LANGUAGES), key=usual))
