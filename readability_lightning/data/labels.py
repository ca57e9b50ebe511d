"""Labels that would train without complaint but are mistakes: missing-value codes, and misspelt names."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import permutations

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus, has_label
from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.table import maybe_numbers
from readability_lightning.core.targets.categorical import class_key

_NINES = [int("9" * digits + last) for digits in range(1, 9) for last in "789"]
_LARGE = [*_NINES, 77, 88, 777, 888, 7777, 8888, 99.9, 99.99, 999.9, 999.99, 9999.9]
MISSING_CODES = [-1, -7, -8, -9, 9, -100, *_LARGE, *(-code for code in _LARGE)]
"""What surveys and statistics programs write for "no answer"."""
_MISSING_MARK = r"\.|#[A-Z/0]+[!?]"
"""Stata's and SAS's full stop, and a spreadsheet's errors."""
_MAX_NAMES = 200
"""More different names than this are no list of classes or types, and are refused elsewhere."""


def check_labels(corpus: Corpus) -> None:
    """One message for all the mistakes in the labels and types of labelled rows."""
    faults = list(_misspelt(corpus.units["kind"], "type"))
    for name, labels in corpus.labels.items():
        faults += _missing_codes(labels, corpus.units["id"])
        if not corpus.levels.get(str(name)):  # listed levels are checked as they are parsed
            faults += _misspelt(labels[has_label(labels)].str.strip(), "class")
    require(not faults, "\n".join(f"{corpus.source}, {fault}" for fault in faults[:10]))


def check_missing_codes(corpus: Corpus) -> None:
    """For measuring a model, which refuses unknown classes by itself."""
    for _, labels in corpus.labels.items():
        check_codes_in(corpus, labels)


def check_codes_in(corpus: Corpus, labels: "pd.Series[str]") -> None:
    for fault in _missing_codes(labels, corpus.units["id"]):
        raise UserError(f"{corpus.source}, {fault}")


def _lines(rows: pd.Index) -> str:
    shown = ", ".join(map(str, rows[:10])) + (f" and {len(rows) - 10} more" if len(rows) > 10 else "")
    return f"lines {shown}" if len(rows) > 1 else f"line {shown}"


def _missing_codes(labels: "pd.Series[str]", ids: "pd.Series[str]") -> Iterator[str]:
    rated = has_label(labels)
    labels, ids = labels[rated].str.strip(), ids[rated]
    values = maybe_numbers(labels)
    numeric, listed = np.isfinite(values), np.isin(values, MISSING_CODES)
    if (numeric & ~listed).any():
        codes = np.isin(values, _far_codes(values[numeric]))
        others = values[numeric & ~codes]
        rest = f"the other labels run from {others.min():g} to {others.max():g}"
    else:
        codes, rest = listed & (labels[~numeric].nunique() > 1), "the other labels are words"
    if (codes := codes | labels.str.fullmatch(_MISSING_MARK).to_numpy(bool)).any():
        yield (
            f"{_lines(labels.index[codes])} (id {some(ids[codes])}): {some(labels[codes].unique())} in "
            f"column {labels.name!r} looks like a code for a missing value, since {rest}.\n"
            "Empty those cells or write NA, and the rows are left out. If it is a real label, alter it slightly, "
            "as from 99 to 99.001."
        )


def _far_codes(values: np.ndarray) -> list[float]:
    """The usual codes that lie far outside the other ratings."""
    distinct, counts = np.unique(values, return_counts=True)
    listed = np.isin(distinct, MISSING_CODES)
    scale, far = distinct[~listed], []
    # Nearest first, so that the 97, 98 and 99 of a percentage extend the scale step by step.
    for at in sorted(np.flatnonzero(listed), key=lambda at: np.abs(scale - distinct[at]).min()):
        code, steps = distinct[at], np.diff(scale)
        gap, span = max(scale[0] - code, code - scale[-1]), scale[-1] - scale[0]
        rows = counts[np.isin(distinct, scale)].sum()
        if len(steps) and rows >= 10:
            # A long tail has wide steps and no value twice, where a code stands alone and is repeated.
            repeated = counts[at] >= 3
            apart = gap >= 3 * steps.max() and gap >= (span / 2 if repeated else 2 * span)
            usual_step = np.median(steps) if repeated else steps.max()
            only_negative = code < 0 <= scale[0] and len(scale) > 2 and gap > usual_step and -code != scale[-1]
            is_code = apart or only_negative
        else:
            is_code = gap > 10 * max(span, 1)
        if is_code:
            far.append(code)
        else:
            scale = np.sort(np.append(scale, code))
    return far


def _misspelt(names: "pd.Series[str]", what: str) -> Iterator[str]:
    if names.nunique() > 10 * _MAX_NAMES:  # as ratings on a fine scale are; their keys would take long
        return
    keys = names.map({name: class_key(name) for name in names.unique()})
    counts = keys.value_counts().to_dict()
    if len(counts) > _MAX_NAMES:
        return
    spelling = {class_key(name): name for name in reversed(names.value_counts().index)}  # the commonest wins
    pairs = {}
    for meant, written in permutations(counts, 2):  # the commonest candidate first
        if written not in pairs and _is_slip(spelling[written], spelling[meant], counts[written], counts[meant]):
            pairs[written] = meant
    slips = [(keys == written, spelling[meant]) for written, meant in pairs.items()]
    if what == "type":  # 1 and 1.0 are one class, but would be two types
        slips += [((keys == key) & (names != usual), usual) for key, usual in spelling.items()]
    for rows, meant in slips:
        if rows.any():
            yield (
                f"{_lines(names.index[rows])}: the {what} {some(names[rows][:1])} looks like a misspelling of "
                f"{some([meant])}. Correct it, or if both are meant, give one a more distinct name."
            )


@lru_cache(1024)
def _words(name: str) -> list[str]:
    """Words, numbers and signs. A hyphen between letters separates words, and the one of "B-" is a sign."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z]$)|(?<=[^\W\d])-(?=[^\W\d])|_", " ", name)
    return re.findall(r"[^\W\d]+|\d+|\S", class_key(spaced))


def _is_slip(written: str, meant: str, times_written: int, times_meant: int) -> bool:
    """Whether one name is a slip of the keyboard for the other. Names that differ in a number or a sign never are."""
    ours, theirs = _words(written), _words(meant)
    if "".join(ours) == "".join(theirs):  # Counter-claim and Counterclaim
        return "".join(ours).isalpha() and (times_written, written) < (times_meant, meant)
    differing = [(a, b) for a, b in zip(ours, theirs, strict=False) if a != b]
    if len(ours) != len(theirs) or len(differing) != 1:
        return False
    word, right = differing[0]
    # Not short codes or Roman numerals, nor scripts such as Chinese in which one character is a word.
    if not all(w.isalpha() and w.islower() and len(w) > 2 and w.strip("ivx") for w in (word, right)):
        return False
    from rapidfuzz.distance import OSA

    allowed = 2 if len(right) >= 8 and word[0] == right[0] else 1
    edits = OSA.distance(word, right)
    if edits > allowed or (len(right) < 4 and set(word) != set(right)) or word == f"a{right}" or right == f"a{word}":
        return False
    rare = 3 * times_written <= times_meant
    if _is_english(word):  # Fail beside Fair is a class of its own, but hardly Clam or Claims beside Claim
        return rare and edits == 1 and len(word) != len(right) and word[0] == right[0]
    return rare or (edits == 1 and _is_english(right))


def _is_english(word: str) -> bool:
    from wordfreq import zipf_frequency

    return bool(zipf_frequency(word, "en") >= 2.5)  # three times in ten million words, which few misspellings reach
