"""Labels, types and groups that would train without complaint, but wrongly."""

import numpy as np
import pandas as pd
import pytest

import readability_lightning as rl
from readability_lightning.core.table import maybe_numbers
from readability_lightning.core.targets import Categorical
from readability_lightning.data.labelled import labelled_rows, read_labelled
from readability_lightning.data.labels import check_missing_codes
from readability_lightning.data.tables import read_table
from readability_lightning.tasks import get_task

GRADES = [1, 2, 3, 4, 5] * 4
SPREAD = np.random.default_rng(0).random(40).round(3).tolist()


def corpus(labels, task="readability", **columns):
    texts = [f"text {row}" for row in range(len(labels))]
    spans = {"type": "Claim", "essay": texts} if task == "discourse" else {}
    table = read_table(pd.DataFrame({"text": texts, "target": pd.Series(labels, dtype=object)} | spans | columns))
    settings = get_task(task).data_settings(group_column="author" if "author" in columns else None)
    return get_task(task).read(table, settings, labelled=True)


def rows(labels, task="readability", **columns):
    return labelled_rows(get_task(task), corpus(labels, task, **columns))


@pytest.mark.parametrize(
    ("labels", "classes", "indices"),
    [
        (["1", "1.0", "1,0", "2.00", "2", "10", "+1"], ["1", "2", "10"], [0, 0, 0, 1, 1, 2, 0]),
        (["0", "-0.0", "0,5", ".50"], [".50", "0"], [1, 1, 0, 0]),
        (["1", "1,000"], ["1,000", "1"], [1, 0]),
        (["Élevé", "E\u0301leve\u0301", "Bas", "Ｂａｓ", "Bas."], ["Bas", "Élevé"], [1, 1, 0, 0, 0]),
    ],
)
def test_one_class_however_it_is_written(labels, classes, indices):
    data = rows(labels, "discourse")
    assert (data.target.classes, data.true.argmax(1).tolist()) == (classes, indices)


def test_new_labels_find_the_classes_of_a_stored_run():
    labels = corpus(["1.0", "2,0", "1"], "discourse")
    assert Categorical(["1", "2"]).parse(labels).argmax(1).tolist() == [0, 1, 0]
    assert Categorical(["1.0", "1", "2"]).parse(labels).argmax(1).tolist() == [0, 2, 1]


def test_a_stored_run_rereads_the_table_that_it_was_trained_on(tmp_path):
    labels, task = ["1", "1.0", "2", "-999"], get_task("discourse")
    pd.DataFrame({"text": list("abcd"), "essay": list("abcd"), "type": "Claim", "label": labels}).to_csv(tmp_path / "x")
    data = read_labelled(task, task.data_settings(path=str(tmp_path / "x")), Categorical(labels))
    assert np.array_equal(data.true, np.eye(4))


def test_numbers_as_people_write_them():
    cells = pd.Series(["－３．５", "(3.50)", "3,5-", "−3.5", "2-", "(2)", "2²"])
    np.testing.assert_array_equal(maybe_numbers(cells), [-3.5] * 4 + [np.nan] * 3)


@pytest.mark.parametrize(
    ("ratings", "codes"),
    [
        *((GRADES, [code]) for code in (-999, -99, -9, -1, 99, 999, 9999, "-999.0")),
        (GRADES, [9, 9, 9]),
        (GRADES, [98, 99]),
        ([1, 2, 3], [-999]),
        (SPREAD, [-1]),
        ([value * 5 - 3 for value in SPREAD], [99]),
        (list(range(10, 61)), [99, 99, 99]),
        (list(range(200, 1500, 50)), [9999, -1]),
    ],
)
def test_a_missing_value_code_stops_training_and_evaluating(ratings, codes):
    lines = ", ".join(str(len(ratings) + 1 + at) for at in range(len(codes)))
    for check in (rows, lambda labels: check_missing_codes(corpus([*labels, "NA"]))):
        with pytest.raises(rl.UserError, match=rf"lines? {lines} \(id.*missing value.*\nEmpty those cells"):
            check([*ratings, *codes])
    assert len(rows([*ratings, *[""] * len(codes)]).corpus) == len(ratings)


@pytest.mark.parametrize("labels", [[*GRADES, -9], [0, 1] * 5 + [99], ["Weak", "Strong", -999], ["Weak", "Good", "."]])
def test_a_missing_value_code_is_no_class(labels):
    with pytest.raises(rl.UserError, match=f"line {len(labels)} .*missing value"):
        rows(labels, "discourse")


@pytest.mark.parametrize(
    "ratings",
    [
        [-1, 0, 1] * 5,
        [-1, 1] * 9,
        [-1, 0, 0.5, 1] * 5,
        [*GRADES, 6, 7, 9, 9, 9],
        [-1, 0, 1, 2, 3] * 5,
        [-9, -8, -7, -6, -5] * 5,
        [*range(40, 97, 4), 97, 98, 99, 99, 99],
        [*range(200, 1000, 50), 999],
        [0, 0, 0, 1, 1, 1, 2, 3, 5, 8, 14, 40, 99],
        [*GRADES, 400],
    ],
)
def test_real_ratings_are_no_codes(ratings):
    assert rows(ratings).true[:, 0].tolist() == ratings


@pytest.mark.parametrize(
    ("meant", "slip"),
    [
        ("Effective", "Efective"),
        ("Rebuttal", "Rebuttle"),
        ("Claim", "Clam"),
        ("Claim", "Claims"),
        ("low", "lwo"),
        ("Counterclaim", "Counter-claim"),
        ("Concluding Statement", "Concluding Statment"),
        ("Ausreichend", "Ausreichnd"),
    ],
)
def test_misspelt_classes_and_types_are_named_together(meant, slip):
    with pytest.raises(rl.UserError) as error:
        rows([meant] * 5 + [slip, "Other"], "discourse", type=[slip, "Other"] + [meant] * 5)
    assert f"line 6: the class {slip!r} looks like a misspelling of {meant!r}" in str(error.value)
    assert f"line 1: the type {slip!r} looks like a misspelling of {meant!r}" in str(error.value)


def test_a_misspelling_is_found_even_if_it_is_the_commoner():
    with pytest.raises(rl.UserError, match="lines 1, 2: the class 'Evidance' looks like a misspelling of 'Evidence'"):
        rows(["Evidance", "Evidance", "Evidence"], "discourse")


@pytest.mark.parametrize(
    "pair",
    [
        *("Effective/Ineffective", "Claim/Counterclaim", "B1/B2", "Level 1/Level 2", "Level A/Level B", "Good/Superb"),
        *("LevelA/LevelB", "Band VII/Band VIII", "Good/Good+", "B/B-", "Fair/Fail", "Typical/Atypical", "1.5/15"),
        *("Inductive/Deductive", "Explicit/Implicit", "Relevant/Irrelevant", "非常良好/非常不好", "AAA/AAB"),
    ],
)
def test_a_rare_class_or_type_trains(pair):
    for common, rare in (pair.split("/"), pair.split("/")[::-1]):
        names = [common] * 9 + [rare]
        data = rows(names, "discourse", type=names)
        assert set(data.target.classes) == set(data.kinds) == {common, rare}


@pytest.mark.parametrize("authors", ["a...b...c...", "a.b.cd", "a..b..a..", ".....a"])
def test_the_blanks_that_merged_cells_leave_stop_training(authors):
    with pytest.raises(rl.UserError, match=f"blank for {authors.count('.')} of {len(authors)} texts.*Merged cells"):
        rows(range(len(authors)), author=[name.strip(".") for name in authors])


@pytest.mark.parametrize(("authors", "warned"), [("aabb.cc", False), ("..aa....b.b", True)])
def test_some_texts_may_have_no_group(authors, warned, caplog):
    assert len(rows(range(len(authors)), author=[name.strip(".") for name in authors]).corpus) == len(authors)
    assert ("group column is blank" in caplog.text) == warned


def test_an_essay_needs_its_group_on_one_row_only():
    essays = ["text 0 text 1"] * 2 + ["text 2 text 3"] * 2
    assert len(rows(["x", "y"] * 2, "discourse", essay=essays, author=["a", "", "b", ""]).corpus) == 4
