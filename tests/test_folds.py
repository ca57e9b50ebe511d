import numpy as np
import pandas as pd
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st

import readability_lightning as rl
from readability_lightning import UserError
from readability_lightning.data import folds as splitting
from readability_lightning.data.folds import ALWAYS_TRAIN, HOLDOUT, split
from readability_lightning.data.tables import read_table
from readability_lightning.tasks import get_task

TASK = get_task("readability")


def folds_of(frame, **settings):
    settings = TASK.data_settings(**settings)
    corpus = TASK.read(read_table(frame), settings, labelled=True)
    target = TASK.learn_target(corpus)
    return split(corpus, target.strata(target.parse(corpus)), settings).folds


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 30)), max_size=40), st.integers(2, 5), st.booleans())
def test_no_group_or_text_straddles_folds_and_none_is_empty(pairs, count, hold):
    pairs = pairs + [(100 + i, 100 + i) for i in range(9)]
    frame = pd.DataFrame({"author": [a for a, _ in pairs], "text": [f"text {t}" for _, t in pairs]})
    frame["target"] = np.arange(len(frame)) % 7
    frame["fold"] = folds_of(frame, folds=count, group_column="author", holdout=0.2 * hold)
    assert set(frame["fold"]) == set(range(count)) | ({HOLDOUT} if hold else set())
    for column in ("author", "text"):
        assert frame.groupby(column)["fold"].nunique().max() == 1


def test_copies_that_differ_in_case_spacing_or_quotes_share_a_fold():
    texts = [form.format(i) for i in range(20) for form in ('He said "{}".', "he  said\n“{}”.")]
    folds = folds_of(pd.DataFrame({"text": texts, "target": range(40)}))
    assert (folds[0::2] == folds[1::2]).all()


def test_spellings_of_a_group_name_are_one_group():
    forms = ["writer {}", "WRITER  {}", " Writer_{}\u200b", "writer\xa0{}.0"]
    authors = [form.format(i) for i in range(10) for form in forms]
    frame = pd.DataFrame({"author": authors, "text": [f"t{i}" for i in range(40)], "target": range(40)})
    folds = folds_of(frame, group_column="author", folds=10).reshape(10, 4)
    assert sorted(map(set, folds.tolist()), key=min) == [{fold} for fold in range(10)]


def test_many_groups_are_split_in_bundles_that_stay_whole_and_stratified(monkeypatch):
    monkeypatch.setattr(splitting, "MOST_GROUPS", 200)
    random = np.random.default_rng(0)
    author = random.integers(1500, size=3000)
    frame = pd.DataFrame({"author": author, "text": [f"t{i}" for i in range(3000)], "target": author % 3})
    frame["fold"] = folds_of(frame, group_column="author")
    assert frame.groupby("author")["fold"].nunique().max() == 1
    counts = pd.crosstab(frame["target"], frame["fold"])
    assert (counts.max(axis=1) < 1.15 * counts.min(axis=1)).all()
    assert (folds_of(frame, group_column="author", split_seed=1) == frame["fold"]).mean() < 0.4


def test_a_cv_splits_once_and_keeps_that_split_when_repeated(recipe, tmp_path, in_process, monkeypatch):
    calls, find = [], splitting.find_groups
    monkeypatch.setattr(splitting, "find_groups", lambda corpus: calls.append(corpus) or find(corpus))
    for _ in range(2):
        run = rl.cross_validate(recipe()[1], out=tmp_path / "cv", overrides={"trainer.max_steps": 1})
    rl.stack(run, out=tmp_path / "stack")
    assert len(calls) == 1


def test_folds_are_stratified_and_do_not_depend_on_row_order():
    frame = pd.DataFrame({"text": [f"t{i}" for i in range(500)], "target": np.random.default_rng(0).normal(size=500)})
    frame["fold"] = folds_of(frame)
    assert (pd.crosstab(pd.qcut(frame["target"], 10), frame["fold"]) == 10).all(axis=None)
    shuffled = frame.sample(frac=1, random_state=0)
    assert (folds_of(shuffled) == shuffled["fold"]).all()
    assert (folds_of(frame, split_seed=1) != frame["fold"]).any()


def test_the_benchmark_is_in_no_fold_but_mere_agreement_makes_no_benchmark():
    frame = tiny.rated_texts()
    assert np.flatnonzero(folds_of(frame, holdout=0.5) == ALWAYS_TRAIN).tolist() == [0]
    frame.loc[1, "standard_error"] = 0
    assert ALWAYS_TRAIN not in folds_of(frame)


def test_unused_folds_always_train_and_leave_the_rest_of_the_split_as_it_was():
    every, two = (folds_of(tiny.rated_texts(), holdout=0.2, used_folds=count) for count in (None, 2))
    pairs = {(ALWAYS_TRAIN, ALWAYS_TRAIN), (HOLDOUT, HOLDOUT), (0, 0), (1, 1), *((k, ALWAYS_TRAIN) for k in (2, 3, 4))}
    assert set(zip(every, two, strict=True)) == pairs
    for count, message in {1: "use `fit`", 6: "only 5 folds"}.items():
        with pytest.raises(UserError, match=message):
            folds_of(tiny.rated_texts(), used_folds=count)


@pytest.mark.parametrize("task", tiny.TABLES)
def test_some_folds_are_enough_for_every_later_stage(task, recipe, tmp_path, in_process):
    config, table = recipe(task)[1], tiny.TABLES[task]()
    settings = {"data.folds": 5, "data.used_folds": 2, "data.holdout": 0.2}
    tuned = rl.cross_validate(config, out=tmp_path / "cv", overrides=settings)
    mix = rl.blend([tuned, rl.probe(config, out=tmp_path / "probe", overrides=settings)], out=tmp_path / "mix")
    tiny.TABLES[task](seed=1).drop(columns="essay_id", errors="ignore").to_csv(tmp_path / "pool.csv", index=False)
    taught = rl.pseudo_label(mix, pool=tmp_path / "pool.csv", out=tmp_path / "taught")
    last, rows = rl.stack(taught, out=tmp_path / "stack"), tuned.folds["fold"].value_counts()
    assert last.models == [0, 1]
    assert last.metrics["rows"] == rows[0] + rows[1] < rows[ALWAYS_TRAIN]
    result = rl.evaluate(last, table)
    assert result["rows"] == rows[HOLDOUT]
    assert result[last.target.metric] < result["baseline"]


def test_saved_folds_are_reused_by_id(trained):
    run = trained()
    shuffled = tiny.rated_texts().sample(frac=1, random_state=0)
    reused = folds_of(shuffled, folds_file=str(run.path / "folds.csv"), split_seed=9)
    assert reused.tolist() == run.folds.set_index("id")["fold"][shuffled["id"]].tolist()


@pytest.mark.parametrize(
    ("ids", "folds", "message"),
    [
        ("abcd", [0, 1, 0, 1], "would leak"),
        ("abc", [0, 0, 1], "no fold for the id 'd'"),
        ("abcd", [1, 1, 2, 2], "from 0"),
    ],
)
def test_a_folds_file_that_does_not_fit_is_refused(ids, folds, message, tmp_path):
    pd.DataFrame({"id": list(ids), "fold": folds}).to_csv(tmp_path / "folds.csv", index=False)
    frame = pd.DataFrame({"id": list("abcd"), "text": ["same", "same", "x", "y"], "target": range(4)})
    with pytest.raises(UserError, match=message):
        folds_of(frame, folds_file=str(tmp_path / "folds.csv"))
