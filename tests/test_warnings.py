"""Texts that are no real writing: shuffled, repeated or padded."""

import json
import random
import re
from dataclasses import asdict, replace
from functools import cache

import pytest

from readability_lightning.core.profile import NO_PROFILE, Profile
from readability_lightning.data.tables import read_table


@cache
def texts():
    return read_table("sample:readability/train.csv").find("text", "excerpt").tolist()


@cache
def essays():
    """Of over 120 words, which the profiles have not seen."""
    return [" ".join(texts()[1::2][start::8]) for start in range(8)]


@cache
def profile(kind):
    learnt = Profile.learn(texts()[::2])
    stored = replace(learnt, unlikely_pairs={})
    return replace({"new": learnt, "stored": stored, "none": NO_PROFILE}[kind], most_length=1e9)


def shuffled(text):
    return " ".join(random.Random(0).sample(text.split(), len(text.split())))


def drawn(choices, count, separator=" "):
    return separator.join(random.Random(0).choices(choices, k=count))


TRICKS = {
    "shuffled": (shuffled, "random order"),
    "one sentence": (lambda text: " ".join(text.split()[:9] * 15), "repeated"),
    "an appended passage": (lambda text: f"{text} {text[: len(text) // 4]}", "repeated"),
    "one word": (lambda text: text + " very" * (len(text.split()) // 7), "filler words|repeated"),
    "a few words": (lambda text: f"{text} {drawn(['um', 'like', 'so', 'well', 'really', 'okay'], 90)}", "filler words"),
    "dots": (lambda text: text + ". " * (len(text) // 20), "filler characters"),
    "random letters": (lambda text: f"{text} {drawn('asdfghjkl', len(text) // 10, '')}", "filler characters"),
}


@pytest.mark.parametrize("kind", ["new", "stored", "none"])
@pytest.mark.parametrize("trick", TRICKS)
def test_each_trick_is_named_and_ordinary_text_passes(kind, trick):
    change, reason = TRICKS[trick]
    for essay in essays():
        assert profile(kind).warning(essay) == ""
        assert re.search(reason, profile(kind).warning(change(essay)))


def test_made_up_words_at_the_end_of_a_long_text_are_padding():
    padding = " ".join(f"zx{number}" for number in range(1000))
    assert "filler words" in profile("new").warning(" ".join([*essays(), padding]))


def test_word_order_is_learnt_in_another_language_and_no_phrase_is_kept():
    chance = random.Random(0)
    grammar = [["der", "ein"], ["hund", "mann", "vogel"], ["sieht", "sucht"], ["den", "einen"]]

    def text():
        sentences = ([*map(chance.choice, grammar), f"name{chance.randrange(10**6)}."] for _ in range(20))
        return " ".join(word for sentence in sentences for word in sentence)

    stored = json.dumps(asdict(Profile.learn([text() for _ in range(40)])))
    learnt = Profile(**json.loads(stored))
    assert (learnt.warning(text()), learnt.warning(shuffled(text()))) == ("", "its words seem to be in random order")
    assert "name" not in stored
    assert "hund" not in learnt.unlikely_pairs["der"]
