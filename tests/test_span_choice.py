"""Clauses, the choice of spans from their tags, and the spans' F1, without any model."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kaggle_f1 import f1_by_class

from readability_lightning.core.span_matching import COLUMNS, span_metrics
from readability_lightning.core.targets import Tags
from readability_lightning.core.targets.tags import Choice
from readability_lightning.data.clauses import LAYOUT_WIDTH, layout, split_clauses
from readability_lightning.data.tables import read_table
from readability_lightning.tasks import get_task
from readability_lightning.tasks.segmentation.candidates import find_candidates
from readability_lightning.tasks.segmentation.choosing import conclude, find_spans

TASK, TAGS = get_task("segmentation"), Tags.of_types(["A", "B"], "")
SPANS = st.lists(st.tuples(st.integers(0, 2), st.sampled_from("AB"), st.integers(0, 8), st.integers(1, 6)), max_size=12)
PIECES = [
    "One",
    "two",
    ". ",
    ", ",
    " ",
    "\r\n",
    "\r\n\r\n",
    "<b>",
    "</p>",
    "&amp;",
    "👩‍🏫",
    "…",
    "ﬁ",
    "â€¦",
    "。",
    "**",
    ".",
]


@given(SPANS, SPANS)
def test_f1_is_kaggles(true, found):
    def in_words(spans):
        rows = [(essay, kind, " ".join(map(str, range(a, a + size)))) for essay, kind, a, size in spans]
        return pd.DataFrame(rows, columns=["id", "class", "predictionstring"])

    def as_ranges(spans):
        rows = [(essay, kind, a, a + size) for essay, kind, a, size in spans]
        return pd.DataFrame(rows, columns=COLUMNS).astype({"document": int, "kind": object})

    expected = f1_by_class(in_words(true), in_words(found))
    metrics = span_metrics(as_ranges(true), as_ranges(found), "AB", np.arange(3))
    assert {name: own["f1"] for name, own in metrics["types"].items()} == pytest.approx(expected)
    assert metrics["f1"] == pytest.approx(np.mean(list(expected.values()) or [0]))


def test_clauses_end_at_marks_and_paragraphs_but_not_where_a_line_is_wrapped():
    text = 'I ride, but he\nwalks because he can.He said "No!" It is 1,000.5 km\n\nSo it ends'
    clauses = [(text[start:end], opens) for start, end, opens in split_clauses(text)]
    assert clauses == [
        ("I ride,", 3),
        ("but he\nwalks", 0),
        ("because he can.", 0),
        ('He said "No!"', 1),
        ("It is 1,000.5 km", 1),
        ("So it ends", 2),
    ]
    assert [end - start for start, end, _ in split_clauses("a " * 90)] == [59] * 3


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), min_size=1, max_size=3), st.integers(0, 9))
def test_spans_never_overlap_and_equal_the_text_at_their_offsets(essays, seed):
    corpus = TASK.read(read_table(essays), TASK.data_settings(), labelled=False)
    assert layout(corpus).shape == (len(corpus), LAYOUT_WIDTH)
    values = np.random.default_rng(seed).dirichlet([0.1] * 5, len(corpus))
    table = TASK.answers(corpus, TAGS, np.where(corpus.usable[:, None], values, np.nan))[1]
    assert table["essay_id"].unique().tolist() == [str(n + 1) for n in range(len(essays))]
    for number, spans in table.dropna().groupby("essay_id"):
        places = spans[["discourse_start", "discourse_end"]].to_numpy().tolist()
        assert [essays[int(number) - 1][start:end] for start, end in places] == spans["discourse_text"].tolist()
        assert all(start < end for start, end in places)
        assert all(end <= start for (_, end), (start, _) in itertools.pairwise(places))


def clauses_of(*counts):
    """Of five words each."""
    places = np.concatenate([np.arange(count) for count in counts])
    return pd.DataFrame({"opens": np.where(places, 1, 3), "first_word": 5 * places, "end_word": 5 * places + 5})


def spans_of(tags, target=TAGS, counts=None):
    values = np.eye(5)[[TAGS.classes.index(tag) for tag in tags]] * 0.995 + 0.001
    found = find_spans(target, clauses_of(*counts or [len(tags)]), values)
    return [tuple(row) for row in found[["kind", "first", "last"]].to_numpy()]


def test_sure_tags_give_their_spans():
    assert spans_of(["B-A", "I-A", "I-A", "B-A", "O", "B-B"]) == [("A", 0, 2), ("A", 3, 3), ("B", 5, 5)]
    assert spans_of(["I-A", "I-B", "I-B"]) == [("A", 0, 0), ("B", 1, 2)]  # a span needs a start
    assert spans_of(["B-A", "I-A"], counts=[1, 1]) == [("A", 0, 0), ("A", 1, 1)]  # and stays in its essay
    single = Tags(TAGS.classes, choices=[Choice(single=True), Choice()])
    assert [kind for kind, *_ in spans_of(["B-A", "B-A", "B-B", "B-B"], single)] == ["A", "B", "B"]


def test_a_candidates_first_chance_is_that_of_matching_a_span_drawn_from_the_tags():
    values = np.zeros((4, 5))
    values[:, 1] = begins = np.array([1, 0.3, 0.6, 0.2])
    values[:, 2] = 1 - begins
    candidates, expected = find_candidates(clauses_of(4), values), {}
    for cuts in itertools.product([0, 1], repeat=3):
        chance = np.where(cuts, begins[1:], 1 - begins[1:]).prod()
        for a, b in itertools.pairwise([0, *(1 + np.flatnonzero(cuts)), 4]):
            for c, d in itertools.combinations(range(5), 2):
                matches = 2 * (min(b, d) - max(a, c)) >= max(b - a, d - c)
                expected[c, d - 1] = expected.get((c, d - 1), 0) + chance * matches
    chances = dict(zip(map(tuple, candidates.spans[["first", "last"]].to_numpy()), candidates.margins, strict=True))
    assert {span: 1 / (1 + np.exp(-margin)) for span, margin in chances.items()} == pytest.approx(
        {span: min(chance, 0.99) for span, chance in expected.items()}
    )


def test_choices_learn_what_the_tagger_gets_wrong_but_not_from_the_essays_that_they_are_scored_on():
    """The tagger half believes in a second span, which is there only in the essays with an odd number."""
    count, values = 400, np.array([[0.01, 0.96, 0.01, 0.01, 0.01], [0.48, 0.01, 0.01, 0.49, 0.01]])
    rows, values = clauses_of(*[2] * count).assign(group=np.arange(2 * count) // 2), np.tile(values, (count, 1))
    lists = [json.dumps([["A", 0, 5], ["B", 5, 10]][: 1 + number % 2]) for number in range(count)]
    target, metrics = conclude(TAGS, rows.assign(marked=np.repeat(lists, 2)), values)
    assert {name: own["f1"] for name, own in metrics["types"].items()} == {"A": 1, "B": 0}
    assert [choice.single for choice in target.choices] == [True, True]
    never, _ = conclude(TAGS, rows.assign(marked=lists[0]), values)
    assert [set(find_spans(own, rows, values)["kind"]) for own in (target, never)] == [{"A", "B"}, {"A"}]
