"""The counts of a text: its length, the lengths and frequencies of its words and sentences, and its punctuation.

Stored `features` runs, `auto` runs and stacks depend on these columns and their order: a change moves their scores.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from readability_lightning.data.prose import unwrapped
from readability_lightning.data.words import Tokens
from readability_lightning.data.words import frequencies as word_frequencies

_SENTENCE_ENDS = set(".!?…。！？।؟")
_MARKS = {
    "commas": ",，、،",
    "semicolons": ";；",
    "colons": ":：",
    "quotation marks": '"«»„「」',
    "brackets": "(（",
    "dashes": "-–—",
    "question marks": "?？؟",
    "exclamation marks": "!！",
}
_ENGLISH = {
    "first-person pronouns": "i me my we us our",
    "second-person pronouns": "you your",
    "third-person pronouns": "he him his she her they them their",
    "subordinating words": "although because if since though unless whereas whether which while who whose when",
}
"""In other languages these columns stay near 0, and the n-grams take their place."""
_VOWELS = re.compile("[aeiouyæøœаеиоуыэюяієαεηιουω]+")
_SPACE_BEFORE_MARK = re.compile(r" [,.]")
CHUNK = 2000
"""Texts that are split into words at once. Words take much more memory than their counts."""
VARIETY_WINDOW = 50
"""A word counts as fresh if it is not among this many before it."""


def in_chunks(texts: Sequence[str], size: int = CHUNK) -> Iterator[tuple[list[str], Tokens]]:
    """The texts without their line wrapping, and their tokens."""
    for start in range(0, len(texts), size):
        chunk = [unwrapped(text) for text in texts[start : start + size]]
        yield chunk, Tokens.of(chunk)


def count_texts(texts: Sequence[str], language: str | None) -> pd.DataFrame:
    return pd.concat([count(*chunk, word_frequencies(language)) for chunk in in_chunks(texts)], ignore_index=True)


def count(texts: Sequence[str], tokens: Tokens, frequencies: Mapping[str, float]) -> pd.DataFrame:
    """A row for each text. `tokens` are theirs, and `frequencies` those of their language, if there are any."""
    size, folded = len(texts), [token.casefold() for token in tokens.distinct]

    def of_tokens(function: Callable[[str], float], forms: list[str] = tokens.distinct) -> np.ndarray:
        return np.array(list(map(function, forms)), dtype=float)[tokens.ids]

    is_word = of_tokens(lambda token: token[0].isalnum()) > 0
    owner = tokens.text[is_word]
    words = np.bincount(owner, minlength=size)

    def of_words(function: Callable[[str], float], forms: list[str] = tokens.distinct) -> np.ndarray:
        return of_tokens(function, forms)[is_word]

    def mean(values: np.ndarray, owners: np.ndarray = owner) -> np.ndarray:
        return np.bincount(owners, values, size) / np.bincount(owners, minlength=size).clip(1)

    def spread(values: np.ndarray, owners: np.ndarray = owner) -> np.ndarray:
        return np.sqrt(mean((values - mean(values, owners)[owners]) ** 2, owners))

    ends = of_tokens(_SENTENCE_ENDS.__contains__)
    sentence = (np.cumsum(ends) - ends + tokens.text)[is_word]
    _, first_words, sentence_lengths = np.unique(sentence, return_index=True, return_counts=True)
    sentence_owner = owner[first_words]
    letters, syllables = of_words(len), of_words(_syllables, folded)
    # The Zipf scale: 3 is once in a million words, 6 once in a thousand, and 0 unknown. Numbers count as ordinary.
    zipf = of_words(lambda word: 5 if word.isdigit() else math.log10(frequencies.get(word, 1e-9)) + 9, folded)
    gap = _distance_to_repeat(pd.factorize(np.array(folded, dtype=object))[0][tokens.ids[is_word]], owner)
    new, content = np.isinf(gap), zipf < 5.5
    columns = {
        "log characters": np.log1p([len(text) for text in texts]),
        "log words": np.log1p(words),
        "log sentences": np.log1p(np.bincount(sentence_owner, minlength=size)),
        "log distinct words": np.log1p(np.bincount(owner[new], minlength=size)),
        "log words a sentence": np.log1p(mean(sentence_lengths, sentence_owner)),
        "spread of log sentence length": spread(np.log(sentence_lengths), sentence_owner),
        "letters a word": mean(letters),
        "spread of word length": spread(letters),
        "share of words over 6 letters": mean(letters > 6),
        "share of words over 9 letters": mean(letters > 9),
        "syllables a word": mean(syllables),
        "share of words over 2 syllables": mean(syllables > 2),
        "word frequency": mean(zipf),
        "spread of word frequency": spread(zipf),
        "frequency of distinct words": mean(zipf[new], owner[new]),
        "frequency of content words": mean(zipf[content], owner[content]),
        **{f"share of words below Zipf {limit}": mean(zipf < limit) for limit in (6, 5, 4, 3, 2)},
        "share of unknown words": mean(zipf == 0),
        "share of fresh words": mean(gap > VARIETY_WINDOW),
        "share of capitalised words": mean(capitalised := of_words(lambda word: word[0].isupper())),
        "share of rare lower-case words": mean((zipf < 3.5) & (capitalised == 0)),
        "share of words in capitals": mean(of_words(lambda word: len(word) > 1 and word.isupper())),
        "share of numbers": mean(of_words(str.isdigit)),
        "share of contractions": mean(of_words(lambda word: "'" in word)),
        "share of lower-case i": mean(of_words("i".__eq__)),
        "share of lower-case sentence starts": mean(of_words(str.islower)[first_words], sentence_owner),
        "spaces before a mark, a word": np.array([len(_SPACE_BEFORE_MARK.findall(t)) for t in texts]) / words.clip(1),
    }
    for name, marks in _MARKS.items():
        columns[f"{name} a word"] = np.bincount(tokens.text, of_tokens(set(marks).__contains__), size) / words.clip(1)
    for name, members in _ENGLISH.items():
        columns[f"share of {name}"] = mean(of_words(set(members.split()).__contains__, folded))
    columns["Flesch reading ease"] = 206.835 - 1.015 * mean(sentence_lengths, sentence_owner) - 84.6 * mean(syllables)
    return pd.DataFrame(columns, dtype=np.float32)


def _syllables(word: str) -> int:
    """Roughly: groups of vowels, without an English silent e."""
    plain = word if word.isascii() else "".join(unicodedata.normalize("NFD", letter)[0] for letter in word)
    return max(1, len(_VOWELS.findall(plain)) - (word.endswith("e") and not word.endswith(("le", "ee"))))


def _distance_to_repeat(words: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """For each word, how many words back its text last used it, or infinity."""
    order = np.lexsort((words, owner))
    repeats = (np.diff(words[order]) == 0) & (np.diff(owner[order]) == 0)
    distance = np.full(len(words), np.inf)
    distance[order[1:][repeats]] = np.diff(order)[repeats]
    return distance
