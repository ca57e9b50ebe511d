import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from readability_lightning.data.sentences import split_sentences

PROSE = [
    "On Feb. 3 the U.N. Council met at 9 p.m. Friday.",
    "Gov. Hale and Dr. J. Roy paid approx. 3.50 each, as Kim et al. (2004) had said; I did not.",
    '"Why?" she asked.',
    "So did I.",
    "We bought pens, ink etc. and went home.",
    "it was late.",
    "Nobody in New York City or Los Angeles came!",
]


def split(text):
    return [" ".join(text[start:end].split()) for start, end in split_sentences(text)]


@pytest.mark.parametrize("width", [1000, 72, 41, 30])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_neither_abbreviations_nor_wrapping_end_a_sentence(width, line_end):
    assert split(line_end.join(textwrap.wrap(" ".join(PROSE), width))) == PROSE


@pytest.mark.parametrize(
    ("parts", "separator"),
    [
        (["It rained.", "We stayed in.", "The dog slept."], ""),
        (["好。", "对！", "是"], ""),
        (["Bring:", "• a coat", "• the longest item that there is on this list", "• keys"], "\n"),
        (["Bring", "• a coat", "• keys"], " "),
        (["Steps", "1. Open the door", "2. Go in.", "a) sit down", "- wait", "Then we left."], "\n"),
        (["Warm coat", "Every signed form that the school sent home", "Keys", "Map"], "\n"),
        (["A title", "A paragraph without a full stop", "Another."], "\n\n"),
    ],
)
def test_headings_and_list_items_stand_alone(parts, separator):
    assert split(separator.join(parts)) == parts


def test_a_wrapped_item_or_a_double_spaced_sentence_is_one():
    assert split("- Take the bus that goes to\n  Leeds\n- Walk") == ["- Take the bus that goes to Leeds", "- Walk"]
    assert split("We went to the\n\nriver.") == ["We went to the river."]


@given(st.lists(st.sampled_from(["Cat", "dog", ".", "?", " ", "\n", "\r", "- ", "1.", '"', "(", ")", "n't", "•", "é"])))
def test_the_sentences_hold_the_whole_text_once(pieces):
    text = "".join(pieces)
    assert "".join(split(text)).replace(" ", "") == "".join(text.split())
