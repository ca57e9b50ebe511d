"""Texts as words and punctuation marks, in any script, and how frequent those words are in their language.

Stored `features` runs depend on these rules: a change moves their scores.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""Scripts that put no spaces between words. Each of their characters counts as a word."""
_LETTERS = rf"[\w--[{_UNSPACED}]]+"
_TOKEN = regex.compile(rf"{_LETTERS}(?:'{_LETTERS})*|\S", regex.V1)
_SAMPLED_TEXTS, _SAMPLED_CHARACTERS = 500, 2000
"""How much is read to tell the language."""
_COMMON = 400
"""A language's common words have a frequency above 10 ** (-400 / 100), or once in 10,000 words."""


class Tokens(NamedTuple):
    """The T words and marks of N texts, one text after another."""

    distinct: list[str]
    """Each different one once, as it is written."""
    ids: np.ndarray
    """(T,) positions in `distinct`."""
    text: np.ndarray
    """(T,) the text that each is in, from 0 to N - 1."""

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Tokens":
        found = [_TOKEN.findall(text) for text in texts]
        ids, distinct = pd.factorize(np.array(list(chain.from_iterable(found)), dtype=object))
        return cls(distinct.tolist(), ids, np.repeat(np.arange(len(texts)), list(map(len, found))))


def frequencies(language: str | None) -> Mapping[str, float]:
    """Each word's share of all the words that are written in the language, by its case-folded form."""
    from wordfreq import get_frequency_dict

    return get_frequency_dict(language) if language else {}


@cache
def _common_words(file: str) -> dict[str, int]:
    """Each with its rank. The file lists the words for each hundredth of a power of ten, the most frequent first."""
    from wordfreq import read_cBpack

    return {word: rank for rank, words in enumerate(read_cBpack(file)[:_COMMON]) for word in words}


def find_language(texts: Sequence[str]) -> str | None:
    """The code of the language whose common words best fit the texts, if they make up over 35% of their words."""
    from wordfreq import available_languages

    sample = [text[:_SAMPLED_CHARACTERS].casefold() for text in texts[:: len(texts) // _SAMPLED_TEXTS + 1]]
    used = Counter(word for text in sample for word in _TOKEN.findall(text) if word[0].isalpha())
    likelihoods, covered = {}, {}
    for language, file in sorted(available_languages("small").items()):
        ranks = _common_words(file)
        likelihoods[language] = sum(used[word] * (_COMMON - rank) for word, rank in ranks.items())
        covered[language] = sum(used[word] for word in ranks)
    best = max(likelihoods, key=likelihoods.__getitem__)
    return best if covered[best] > 0.35 * used.total() else None
