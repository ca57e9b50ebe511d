"""The classic readability formulas, for English. docs/scoring.md gives their sources."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import pandas as pd

from readability_lightning.data.sentences import split_sentences

NAMES = ["flesch", "flesch_kincaid", "smog", "gunning_fog", "coleman_liau", "ari"]
_WORD = re.compile(r"[^\W_]+(?:(?:['-]|(?<=\d)[.,](?=\d)|(?<=\b\w)\.(?=\w\b))[^\W_]+)*")
"""Also one such as don't, well-known, 3.5 or U.S."""
_SILENT = re.compile(
    r"(?:(?<=[^aeiouy])(?<![^aeiouylrw]l)e|(?<=[^aeiouytd])(?<![^aeiouylrw][lr])ed|(?<=[^aeiouyscxzg])(?<![cs]h)(?<![^aeiouylrw]l)es"
    r"|(?<=[gq])ues?)$|(?<=[aeiouy][^aeiouy])e(?=ly$|ments?$|ful|less$|ness$|thing|times?$|body|where|fore$)"
)
"""Endings and joints that are written with a vowel and spoken without."""
_PARTED = re.compile(
    r"(?<![cst])ia|(?<![cgnstlx])io|(?<![gq])u[ao]|iu|[aeiouy]ing|ie(?=st$|r$|t|nce)|ism$|[^aeiouy]n't$"
)
"""Vowels side by side that are spoken apart, and syllables without a vowel."""


@lru_cache(2**16)
def syllables(word: str) -> int:
    """By rules of spelling. A number counts as one."""
    parts = unicodedata.normalize("NFD", word.lower()).encode("ascii", "ignore").decode().removesuffix("'s").split("-")
    return sum(max(1, len(re.findall("[aeiouy]+", _SILENT.sub("", p))) + len(_PARTED.findall(p))) for p in parts)


def readability_formulas(texts: Sequence[str]) -> pd.DataFrame:
    """A row for each cleaned text, which is empty if it has no word in Latin letters."""
    return pd.DataFrame(list(map(_formulas, texts)), columns=NAMES, dtype=float)


def _formulas(text: str) -> list[float]:
    if not (words := _WORD.findall(text)) or not re.search("[A-Za-z]", text):
        return [math.nan] * len(NAMES)
    length = len(words) / sum(bool(_WORD.search(text, *place)) for place in split_sentences(text))
    counts = list(map(syllables, words))
    mean, long = sum(counts) / len(words), sum(count > 2 for count in counts) / len(words)
    letters = sum(character.isalnum() for word in words for character in word) / len(words)
    return [
        206.835 - 1.015 * length - 84.6 * mean,
        0.39 * length + 11.8 * mean - 15.59,
        1.043 * math.sqrt(30 * long * length) + 3.1291,
        0.4 * (length + 100 * long),
        5.88 * letters - 29.6 / length - 15.8,
        4.71 * letters + 0.5 * length - 21.43,
    ]
