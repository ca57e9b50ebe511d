"""How much of a text only makes it longer: repeated passages, filler words and filler characters."""

import re
from collections.abc import Collection

import numpy as np

_PHRASE = 8
"""Words. Ordinary prose repeats shorter phrases."""
_PASSAGE = 30
"""Words. A conclusion may repeat the thesis, but seldom this much word for word."""
_STRETCH = 30
"""Words. One that did not occur among so many before it counts as new."""

_WORD = re.compile("[\u3040-\u9fff]|[^\\W\u3040-\u9fff]+")
"""In Chinese and Japanese, a character."""
_FILLER_CHARACTERS = re.compile(r"(\S{1,4}?)\1{9,}+|(?:[^\w\s] ?){20,}+|(?<![!-~])[!-.0-~]{50,}+(?!/)")
"""A few characters over and over, punctuation alone, or an endless word that is no address."""


class Words:
    """A whole text's words, since padding tends to come last."""

    def __init__(self, text: str) -> None:
        self._numbers: dict[str, int] = {}
        numbers = (self._numbers.setdefault(word[0], len(self._numbers)) for word in _WORD.finditer(text.casefold()))
        self._words = np.fromiter(numbers, dtype=np.uint64)

    def are_repeated(self) -> bool:
        """Whether phrases that came before make up a third of the text, or whole passages an eighth."""
        if len(self._words) <= _PHRASE:
            return False
        count = len(self._words) - _PHRASE + 1
        phrases = np.zeros(count, dtype=np.uint64)
        for offset in range(_PHRASE):
            phrases = phrases * np.uint64(0x9E3779B97F4A7C15) + self._words[offset : offset + count]
        again = _previous(phrases) >= 0
        passages = _sums(again, _PASSAGE - _PHRASE + 1) == _PASSAGE - _PHRASE + 1
        return self._share(again, _PHRASE) > 1 / 3 or self._share(passages, _PASSAGE) > 1 / 8

    def lack_variety(self) -> bool:
        """Whether a twelfth of the text is stretches of the same few words."""
        distances = np.arange(len(self._words)) - (previous := _previous(self._words))
        distances[previous < 0] = _STRETCH + 1
        few_words = self._share(_sums(distances <= _STRETCH, _STRETCH) >= _STRETCH - 2, _STRETCH)
        one_word = self._share(_sums(distances <= 2, 10) == 10, 10)
        return max(few_words, one_word) > 1 / 12

    def lack(self, common: Collection[str]) -> bool:
        """Whether a twelfth of the text is stretches with hardly a common word, as lorem ipsum is."""
        is_common = np.isin(self._words, [self._numbers[word] for word in common if word in self._numbers])
        return self._share(_sums(is_common, 40) <= 1, 40) > 1 / 12

    def _share(self, starts: np.ndarray, length: int) -> float:
        """Of all words, those in the stretches of this length that start where the mask says."""
        return float(np.count_nonzero(np.convolve(starts, np.ones(length))) / len(self._words)) if starts.any() else 0


def has_filler_characters(text: str) -> bool:
    filler = sum(run.end() - run.start() for run in _FILLER_CHARACTERS.finditer(text))
    return filler >= max(20, len(text) / 25)


def _previous(values: np.ndarray) -> np.ndarray:
    """For each value, the position at which it last occurred, or -1."""
    order, previous = np.argsort(values, kind="stable"), np.full(len(values), -1)
    same = values[order[1:]] == values[order[:-1]]
    previous[order[1:][same]] = order[:-1][same]
    return previous


def _sums(mask: np.ndarray, length: int) -> np.ndarray:
    """Over every stretch of this length."""
    totals = np.concatenate([[0], np.cumsum(mask)])
    return totals[length:] - totals[:-length]
