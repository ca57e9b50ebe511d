"""Words that a typesetter cut at the end of a line: off-/ice is joined, and well-/known keeps its hyphen."""

import re
from collections import Counter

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


def _typeset_hyphens(text: str) -> list[Edit]:
    """Plain wrapping breaks lines at real hyphens, so a doubtful word is joined only if the text has a sure one."""
    words = Counter(word[0].casefold() for word in _WORD.finditer(text))
    frequencies = _frequencies(words)
    joins, typeset = [], False
    for cut in _CUT.finditer(text):
        last = _LAST_WORD.search(text, max(0, cut.start() - 40), cut.start())
        assert last
        if cut[1][0].isupper() and not (last[0] + cut[1]).isupper():
            continue
        head, tail = last[0].casefold(), cut[1].casefold()
        if words[head + tail] != words[f"{head}-{tail}"]:  # the writer's own spelling elsewhere
            likely = sure = words[head + tail] > words[f"{head}-{tail}"]
        elif text[last.start() - 1] == "-" and min(frequencies.get(part, 0) for part in (head, tail)) > 1e-4:
            continue  # day-to-/day
        else:
            likely, sure = _is_one_word(head, tail, frequencies)
        if sure or (likely and not _BLANK_LINE.search(cut[0])):
            joins.append(Edit(*cut.span()))
            typeset = typeset or sure
    return joins if typeset else []


def _is_one_word(head: str, tail: str, frequencies: dict[str, float]) -> tuple[bool, bool]:
    """Whether that is likely, and whether it is sure."""
    whole, first, second = (frequencies.get(word, 0) for word in (head + tail, head, tail))
    rarer = min(first, second)
    if not whole:
        possible = head != tail and len(head) > 1 and tail not in _CONJUNCTIONS
        return possible and rarer < 1e-6, possible and not max(first, second)
    # Word lists hold "wellknown" too, but as rarely as a slip.
    sure = whole > min(rarer, 1e-5)
    return sure or (len(head) > 1 and whole > min(first * second * 30, rarer / 100, 5e-6)), sure


def _frequencies(words: Counter[str]) -> dict[str, float]:
    """Each word's share of running text, in the text's language."""
    from wordfreq import get_frequency_dict

    def usual(language: str) -> float:
        frequencies = get_frequency_dict(language, "small")
        return sum(count for word, count in words.items() if frequencies.get(word, 0) > 1e-4) / words.total()

    return get_frequency_dict("en" if usual("en") > 0.4 else max(("en", *_LANGUAGES), key=usual))
