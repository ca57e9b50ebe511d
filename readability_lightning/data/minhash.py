"""MinHash signatures of texts' word trigrams, computed on whole arrays.

Runs store signatures, so the hash functions here are part of the run format and must not change.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

_CHUNK = 400_000
"""Characters hashed at a time: few enough that their trigrams stay in the processor's cache."""
_UNSPACED = ((0x0E00, 0x109F), (0x1780, 0x17FF), (0x3040, 0x9FFF))
"""Thai to Burmese, Khmer, and Japanese and Chinese. They put no spaces between words, so a character counts as one."""


class Trigrams(NamedTuple):
    """The distinct runs of three words in some texts, ignoring case and punctuation."""

    hashes: np.ndarray
    """(M,) uint32, text by text."""
    text: np.ndarray
    """(M,) the position of each trigram's text, ascending."""

    def take(self, mask: np.ndarray) -> "Trigrams":
        return Trigrams(self.hashes[mask], self.text[mask])


def _mixed(values: np.ndarray) -> np.ndarray:
    """A 32-bit hash of each number."""
    values = values.astype(np.uint32)
    for multiplier in (0x85EBCA6B, 0xC2B2AE35):
        values = (values ^ (values >> 15)) * np.uint32(multiplier)
    return values ^ (values >> 16)


@cache
def _characters() -> tuple[np.ndarray, np.ndarray]:
    """For each 16-bit character: its hash, or 0 if it is no part of a word; and whether it is a word by itself."""
    codes = np.arange(2**16)
    in_word = np.array([unicodedata.category(chr(code))[0] in "LMN" for code in range(2**16)])
    alone = np.any([(first <= codes) & (codes <= last) for first, last in _UNSPACED], axis=0)
    return _mixed(codes) * in_word, alone


def trigrams(texts: Sequence[str]) -> Iterator[Trigrams]:
    """In chunks of whole texts."""
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text)
        if size >= _CHUNK or end == len(texts):
            yield _chunk(texts[start:end], start)
            start, size = end, 0


def _chunk(texts: Sequence[str], first: int) -> Trigrams:
    encoded = [f" {text.casefold()}".encode("utf-16-le", "replace") for text in texts]
    codes = np.frombuffer(b"".join(encoded), "<u2")
    hashes, alone = (table.take(codes) for table in _characters())
    starts = 1 + np.flatnonzero((hashes[1:] != 0) & ((hashes[:-1] == 0) | alone[1:] | alone[:-1]))
    hashes[1:] *= 2 * hashes[:-1] + 1  # ties each letter to the one before, so that their order counts
    words = _mixed(np.add.reduceat(hashes, starts, dtype=np.uint32))
    text = first + np.searchsorted(np.cumsum([len(part) // 2 for part in encoded]), starts, side="right")
    threes = _mixed(_mixed(_mixed(words[:-2]) + words[1:-1]) + words[2:])
    keys = np.sort(((text[2:] << 32) | threes)[text[:-2] == text[2:]])
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return Trigrams(keys.astype(np.uint32), (keys >> 32).astype(np.int32))


def signatures(chunks: Sequence[Trigrams], bands: int, least: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The positions (N,) of the texts with at least `least` trigrams, and their signatures (N, bands).

    A band is one hash of two minima, so two texts agree in it with a probability of their Jaccard similarity squared.
    Unrelated texts then rarely agree in any, and no band is the hash of a single phrase.
    """
    multipliers = _mixed(1 + np.arange(2 * bands)) | 1
    texts, values = [np.empty(0, np.int32)], [np.empty((0, bands), np.uint32)]
    for chunk in chunks:
        starts = np.flatnonzero(np.diff(chunk.text, prepend=-1))
        enough = np.diff(starts, append=len(chunk.text)) >= least
        minima = np.array([np.minimum.reduceat(chunk.hashes * multiplier, starts) for multiplier in multipliers])
        texts.append(chunk.text[starts][enough])
        values.append((_mixed(minima[0::2]) + minima[1::2]).T[enough])
    return np.concatenate(texts), np.concatenate(values)
