"""What the training texts were like, so that one far outside them, or one that is no real writing, can be flagged."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from readability_lightning.core.padding import Words, has_filler_characters
from readability_lightning.core.word_order import is_shuffled, learn_unlikely_pairs

_TEXTS, _CHARACTERS = 2000, 5000
"""The most texts, and the most of each, whose letters and words are counted."""


@cache
def _script(character: str) -> str:
    letter = unicodedata.category(character)[0] in "LM"
    return unicodedata.name(character, "unnamed").split()[0].title() if letter else ""


def _scripts(text: str) -> Counter[str]:
    """Characters by script, without whitespace. Those that are no letters count under ""."""
    scripts: Counter[str] = Counter()
    for character, count in Counter("".join(text[:_CHARACTERS].split())).items():
        scripts[_script(character)] += count
    return scripts


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text[:_CHARACTERS].casefold())


def _share(counts: Counter[str], among: Collection[str]) -> float:
    return sum(counts[name] for name in among) / max(counts.total(), 1)


def _length(text: str) -> int:
    return len(" ".join(text.split()))


@dataclass(frozen=True)
class Profile:
    """A "least" is the first percentile among the training texts, and a "most" the 99th."""

    least_length: float
    most_length: float
    scripts: list[str]
    least_letters: float
    """The share of a text's characters that are letters of those scripts."""
    common_words: list[str]
    """The most frequent of those that stand in a tenth of the texts, and in three groups: so no one author's name."""
    least_common: float
    unlikely_pairs: dict[str, list[str]]
    """For some common words, those that hardly ever follow them."""

    @classmethod
    def learn(cls, texts: Sequence[str], groups: Sequence[int] = ()) -> "Profile":
        """`groups` has each text's, such as its author. By default, each text is a group of its own."""
        groups = (groups or range(len(texts)))[:: len(texts) // _TEXTS + 1]
        lengths, texts = list(map(_length, texts)), texts[:: len(texts) // _TEXTS + 1]
        scripts, words = list(map(_scripts, texts)), [Counter(_words(text)) for text in texts]
        letters = sum(scripts, Counter[str]())
        used = sorted(name for name, count in letters.items() if name and count >= 0.01 * letters.total())
        spread = Counter(word for counts in words for word in counts)
        common = [
            word
            for word, count in spread.most_common(100)
            if count >= max(5, len(texts) / 10)
            and len({group for group, counts in zip(groups, words, strict=True) if word in counts}) >= 3
        ]
        return cls(
            least_length=float(np.quantile(lengths, 0.01)),
            most_length=float(np.quantile(lengths, 0.99)),
            scripts=used,
            least_letters=float(np.quantile([_share(counts, used) for counts in scripts], 0.01)),
            common_words=common,
            least_common=float(np.quantile([_share(counts, common) for counts in words], 0.01)),
            unlikely_pairs=learn_unlikely_pairs([text[:_CHARACTERS] for text in texts], common),
        )

    def warning(self, text: str) -> str:
        """The reasons not to trust a score for this text, or "" if there are none."""
        length, words, reasons = _length(text), _words(text), []
        if _share(_scripts(text), self.scripts) < 0.6 * self.least_letters:
            reasons.append(f"much of it is not in the training texts' script ({', '.join(self.scripts)})")
        elif len(words) >= 20 and _share(Counter(words), self.common_words) < 0.5 * self.least_common:
            reasons.append("it has few of the training texts' common words, as in another language")
        elif is_shuffled(text[:_CHARACTERS], self.unlikely_pairs):
            reasons.append("its words seem to be in random order")
        if padding := self._padding(text, is_foreign=bool(reasons)):
            reasons.append(padding)
        if length < self.least_length / 2:
            reasons.append("far shorter than the training texts")
        if length > self.most_length * 4:
            reasons.append("far longer than the training texts")
        return "; ".join(reasons)

    def _padding(self, text: str, is_foreign: bool) -> str:
        words = Words(text)
        if words.are_repeated():
            return "much of it is repeated word for word"
        if has_filler_characters(text):
            return "it is padded with filler characters"
        # Neither test says anything if the training texts have only common words, or hardly any.
        monotonous = self.least_common < 0.9 and words.lack_variety()
        if monotonous or (self.least_common > 0.15 and not is_foreign and words.lack(self.common_words)):
            return "it is padded with filler words"
        return ""


NO_PROFILE = Profile(0, 1e15, [], 0, [], 0, {})
"""The profile of no texts. It gives only the warnings that need no training texts, such as that of repetition."""
