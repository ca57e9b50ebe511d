"""Whether a text's words are in random order: it then has pairs such as "the of" about as often as chance gives."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

_ARTICLES = "the a an my your his its our their"
_PREPOSITIONS = "of from into with at"
_PARTICLES = "to in on for by"
_CONJUNCTIONS = "and but or"
_SUBJECTS = "i he she we they"
_OTHER_PRONOUNS = "me him her us them it you this that"
_VERBS = "is are was were has had would could should"
_LINKS = f"{_PREPOSITIONS} {_PARTICLES} {_CONJUNCTIONS} {_SUBJECTS} {_VERBS} have be been as not"
_ENGLISH = {
    word: set(followers.split())
    for words, followers in {
        _ARTICLES: f"{_ARTICLES} {_LINKS} {_OTHER_PRONOUNS} these which who",
        _PREPOSITIONS: _LINKS,
        _PARTICLES: f"{_PREPOSITIONS} {_SUBJECTS} {_VERBS} been",
        _CONJUNCTIONS: _CONJUNCTIONS,
        _SUBJECTS: f"{_ARTICLES} {_PREPOSITIONS} {_PARTICLES} {_SUBJECTS} {_OTHER_PRONOUNS}",
        _VERBS: f"{_VERBS} {_CONJUNCTIONS}",
    }.items()
    for word in words.split()
}
"""For each word, those that seldom come straight after it. These need no training texts."""

_TOKEN = re.compile(r"\w+(?:['-]\w+)*|[^\w\s]")


def learn_unlikely_pairs(texts: Sequence[str], common: Sequence[str]) -> dict[str, list[str]]:
    """For each common word, the common words that the texts avoid after it. So no phrase of theirs is kept."""
    numbers, other = {word: number for number, word in enumerate(common)}, len(common)
    seen, chance = np.zeros((2, other + 1, other + 1))
    for pairs in filter(None, map(_pairs, texts)):
        sides = np.array([[numbers.get(word, other) for word in pair] for pair in pairs]).T
        np.add.at(seen, tuple(sides), 1)
        chance += np.outer(*(np.bincount(side, minlength=other + 1) for side in sides)) / len(pairs)
    unlikely: dict[str, list[str]] = {}
    for first, second in np.argwhere(((chance >= 5) & (seen < 0.05 * chance))[:other, :other]):
        unlikely.setdefault(common[first], []).append(common[second])
    return unlikely


def is_shuffled(text: str, learnt: Mapping[str, Sequence[str]]) -> bool:
    pairs = _pairs(text)
    firsts, seconds = Counter(first for first, _ in pairs), Counter(second for _, second in pairs)
    english = _ENGLISH if firsts["the"] + firsts["and"] > len(pairs) / 100 else {}  # "for at" is good Danish
    unlikely = {word: {*english.get(word, ()), *learnt.get(word, ())} for word in firsts.keys() & {*english, *learnt}}
    found = sum(second in unlikely.get(first, ()) for first, second in pairs)
    possible = sum(firsts[word] * seconds.get(other, 0) for word, others in unlikely.items() for other in others)
    return found >= 3 and found > 0.35 * possible / len(pairs)


def _pairs(text: str) -> list[tuple[str, str]]:
    """Neighbouring words without punctuation between them."""
    tokens = _TOKEN.findall(text.casefold())
    return [(first, second) for first, second in pairwise(tokens) if first[0].isalnum() and second[0].isalnum()]
