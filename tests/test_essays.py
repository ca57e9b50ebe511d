"""Telling essays from excerpts and from spans, and reading them whole."""

import numpy as np
import pandas as pd
import pytest
import tiny

import readability_lightning as rl
from readability_lightning.runs.model_spec import load_fitted


def test_length_counts_only_where_it_varies_and_bears_on_the_rating():
    def essays(table):
        return rl.inspect(table, data={"target_column": "Ideas"})["essays"]

    table = tiny.rated_essays(200)
    assert essays(table) and essays(table.assign(Ideas=-table["Ideas"] / 3))
    assert not essays(table.assign(Ideas=np.random.default_rng(0).permutation(table["Ideas"])))
    padding = tiny.rated_essays(200, seed=1)["text"].map(lambda text: (f" {text}" * 20)[:1500])
    assert not essays(table.assign(text=table["text"] + padding))  # excerpts of nearly one length


@pytest.mark.parametrize("command", ["probe", "cross_validate"])
def test_a_network_reads_an_essay_whole_and_sees_its_length(on_rubric, command):
    scorer, sentence = rl.load(on_rubric(command)), " ".join(tiny.EASY[:6]) + ". "
    assert load_fitted(scorer.task, scorer.folder(0)).passage is None
    varied = " ".join(tiny.rated_essays(5, seed=2)["text"])
    ideas = scorer.predict([sentence * 3, sentence * 12, varied])["Ideas"]
    assert ideas[0] + 3 < ideas[1] and ideas[2] > 9


@pytest.mark.parametrize("command", ["features", "probe"])
def test_paragraphs_count_however_they_are_written(command, recipe, tmp_path):
    table = tiny.rated_essays(80)
    parted = table["text"].str.replace(". ", ".\n\n")
    table = table.assign(
        text=parted.where(table.index % 2 == 1, table["text"]), target=table["Ideas"] + 4 * (table.index % 2)
    )
    model = rl.load(getattr(rl, command)(recipe()[1], table, out=tmp_path / "run"))
    text = tiny.rated_essays(20, seed=1).query("Ideas == 5")["text"].iloc[0]
    forms = [text, *(text.replace(". ", mark) for mark in (".\n\n", ".\r\n", ".</p><p>"))]
    plain, *others = model.predict([*forms[:3], f"<p>{forms[3]}</p>"])["score"]
    assert others[0] > plain + 0.5 and others == pytest.approx([others[0]] * 3, abs=1e-4)


def test_a_column_named_type_does_not_make_essays_spans():
    table = tiny.rated_essays(30).rename(columns={"text": "full_text", "Ideas": "score"}).assign(Type=range(30))
    for data in ({}, {"text_column": "full_text"}, {"target_column": ["score", "Ideas 2"]}):
        found = rl.inspect(table, data=data)
        assert found["task"] == "readability" and "cannot_train" not in found
    spans = tiny.rated_spans()
    assert rl.inspect(spans)["task"] == "discourse"
    with pytest.raises(rl.UserError, match="discourse_type"):
        rl.inspect(pd.DataFrame(spans.drop(columns="discourse_type")))
