"""Finding spans in essays, and the tokens that they get."""

import functools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz import fuzz

from readability_lightning.core.model_spec import ModelSpec
from readability_lightning.data.prose import paragraph_breaks
from readability_lightning.data.spans.placing import place_spans
from readability_lightning.data.tables import read_table
from readability_lightning.nn.pretrained import load_tokenizer
from readability_lightning.tasks import get_task

TASK = get_task("discourse")
tokenizer_of = functools.cache(load_tokenizer)


def place(text, *spans):
    return place_spans(text, spans, [None] * len(spans))


def test_repeats_land_on_successive_occurrences():
    assert place("no. yes. no. yes.", "no.", "yes.", "no.", "yes.") == [(0, 3), (4, 8), (9, 12), (13, 17)]
    assert place("yes. no. yes.", "no.", "yes.") == [(5, 8), (9, 13)]


def test_a_shuffled_short_span_does_not_land_inside_a_longer_one():
    text = "Cars pollute the air. So? Cars pollute"
    assert place(text, "Cars pollute", "Cars pollute the air.") == [(26, 38), (0, 21)]


def test_whitespace_is_ignored_and_whole_words_are_preferred():
    assert place("with\xa0it  all\r\nnow", " it all now\n") == [(5, 17)]
    assert place("with it", "it") == [(5, 7)]


@pytest.mark.parametrize("name", ["Al", "PROPER_NAME", "Generic_School_Name"])
def test_an_anonymised_word_still_matches(name):
    middle = "My friend {} said that buses are far cheaper than cars for a family."
    text = f"Cars cost a lot. {middle.format(name)} So take the bus."
    places = place(text, "So take the bus.", middle.format("Jonathan"), "Cars cost a lot.")
    assert text[slice(*places[1])] == middle.format(name)


def test_an_absent_span_is_not_placed():
    assert place("Cars cost a lot. .", "Cars cost a lot.", "Trains are always late.", " ")[1:] == [None, None]


def test_offsets_choose_between_repeats_even_when_slightly_off():
    assert place_spans("no. yes. no. yes.", ["no."], [(8, 11)]) == [(9, 12)]


def numbered_spans(count):
    random = np.random.default_rng(count)
    words = ["cars", "pollute", "because", "people", "drive", "to", "school", "every", "day", "buses", "cost", "less"]
    return [f"Point {number} is that {' '.join(random.choice(words, 9))}." for number in range(count)]


@pytest.mark.parametrize("count", [30, 400])
def test_many_inexact_spans_are_each_compared_with_a_few_places(count, monkeypatch):
    real, compared = fuzz.partial_ratio_alignment, []
    monkeypatch.setattr(fuzz, "partial_ratio_alignment", lambda a, b, **k: compared.append(len(b)) or real(a, b, **k))
    spans, order = numbered_spans(count), np.random.default_rng(0).permutation(count)
    text = " ".join(spans)
    found = place(text, *(spans[i].replace("that", "taht") if i % 3 else spans[i] for i in order), "Trains are late.")
    assert found == [*((at := text.index(spans[i]), at + len(spans[i])) for i in order), None]
    assert sum(compared) < 1200 * count


@pytest.mark.parametrize("span", ["The cat sat on the mat.", "The cat sat on teh mat."])
def test_each_of_many_equal_spans_gets_its_own_occurrence(span):
    text = "The cat sat on the mat. " * 600 + "So."
    assert sorted(place(text, "So.", *[span] * 600)) == [*((24 * i, 24 * i + 23) for i in range(600)), (14400, 14403)]


def read_spans(essay, **columns):
    corpus = TASK.read(read_table(pd.DataFrame(columns).assign(essay=essay, type="Claim")), TASK.data_settings(), False)
    return corpus.unit_texts(), corpus.units["start"].tolist(), corpus.units["problem"].tolist()


def test_a_span_is_found_whatever_its_quotes_and_markup():
    essay = '<p title="No.">It’s **so** [“ﬁne”](https://example.org/a/long/address).</p><p>**No. Not** mine.</p>'
    spans = ["""It's so "fine".""", "**No.", "<i>Not mine.</i>", "<br>"]
    texts, starts, problems = read_spans(essay, text=spans)
    assert (texts, starts) == (["""It's so "fine".""", "No.", "Not mine.", ""], [0, 17, 21, 0])
    assert problems == ["", "", "", "the text is empty"]
    assert read_spans("<p> </p>", text=["No."])[2] == ["the essay is empty"]


@pytest.mark.parametrize("columns", [{}, {"text": ["no."]}])
def test_given_offsets_count_in_the_essay_as_written(columns):
    essay = '<p style="margin: 0">no. yes. no. yes. no.</p>'
    start = essay.index("no. yes. no.<")
    assert read_spans(essay, discourse_start=[start], discourse_end=[start + 3], **columns) == (["no."], [9], [""])


def test_single_line_breaks_are_paragraphs_only_without_blank_lines():
    assert paragraph_breaks("a\nb\r\nc\n") == {2, 5}
    assert paragraph_breaks("\n\na\nb\n \nc") == {8}


def encode(frame, folder, markers="words"):
    tokenizer, settings = tokenizer_of(str(folder)), TASK.model_settings(markers=markers)
    corpus = TASK.read(read_table(frame), TASK.data_settings(), labelled=False)
    fitted = TASK.learn_fitted(corpus, np.eye(2), ["Claim", "Lead"], settings, tokenizer)
    (example,) = TASK.encode(corpus, ModelSpec(settings, 2, fitted, tokenizer))
    return example, tokenizer, fitted


def letters(tokenizer, ids):
    return "".join(tokenizer.backend.decode(list(ids)).replace("¶", "").replace("|", "").lower().split())


WORDS = st.lists(st.sampled_from(["cat", "dog.", "x", "(Claim start)", "paradigm,", "\n\n", "zq"]), max_size=6)


@pytest.mark.parametrize("markers", ["words", "tokens"])
@pytest.mark.parametrize("family", ["bert", "roberta", "deberta-v3"])
@given(st.lists(st.tuples(WORDS, WORDS, st.sampled_from(["Claim", "Lead"])), min_size=1, max_size=5), st.randoms())
def test_each_span_maps_to_its_own_tokens(backbone, family, markers, pieces, random):
    rows, text = [], ""
    for index, (gap, words, kind) in enumerate(pieces):
        rows.append({"discourse_text": " ".join([f"s{index}", *words]), "discourse_type": kind})
        text += " ".join([*gap, rows[-1]["discourse_text"], ""])
    random.shuffle(rows)
    example, tokenizer, fitted = encode(pd.DataFrame(rows).assign(full_text=text), backbone(family), markers)

    assert sorted(example.rows) == list(range(len(rows)))
    unmarked = np.ones(len(example.tokens), dtype=bool)
    for unit, row in enumerate(example.rows):
        own = example.tokens[slice(*example.ranges["text"][unit])]
        assert letters(tokenizer, own) == "".join(rows[row]["discourse_text"].lower().split())
        assert letters(tokenizer, own).startswith(f"s{unit}")
        for edge in ("opening", "closing"):
            where = slice(*example.ranges[edge][unit])
            assert (
                example.tokens[where].tolist() == getattr(fitted, edge)[fitted.types.index(rows[row]["discourse_type"])]
            )
            unmarked[where] = False
    assert letters(tokenizer, example.tokens[unmarked]) == "".join(text.lower().split())


def test_the_model_sees_markers_and_paragraph_breaks(backbone):
    frame = pd.DataFrame({"text": ["cat", "dog"], "type": ["Lead", "Claim"], "essay": "cat sun\n\ndog"})
    example, tokenizer, _ = encode(frame, backbone("roberta"))
    assert (
        tokenizer.backend.decode(example.tokens) == " (Lead start) cat (Lead end) sun\n (Claim start) dog (Claim end)"
    )
    for family, sign in [("bert", "¶"), ("deberta-v3", "|")]:
        example, tokenizer, _ = encode(frame, backbone(family))
        assert f"sun {sign}" in tokenizer.backend.decode(example.tokens)


@pytest.mark.parametrize("family", ["bert", "roberta", "deberta-v3"])
def test_special_tokens_in_a_text_are_only_text_and_no_text_is_cut(backbone, family):
    tokenizer = tokenizer_of(str(backbone(family)))
    posing, long, invisible = tokenizer.encode(["a [SEP] [CLS] [MASK] [PAD]", "cat " * 500, "\u200b"])
    assert not {0, 1, 2, 4} & set(posing)
    assert len(long) >= 500
    assert len(invisible) >= 1
