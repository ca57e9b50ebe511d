"""`score` as a stream, its answers, and its output files."""

import io
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook
from scipy.stats import percentileofscore

import readability_lightning as rl
from readability_lightning.core.cells import defused, restored
from readability_lightning.core.profile import Profile
from readability_lightning.data import tables
from readability_lightning.scoring.neural import NeuralScorer
from readability_lightning.workflows.score import Scoring

HOSTILE = ["=1+1", "@SUM(A1)", "-a", "+1+1", "-1.5", "007", "'=quoted", "\x1b[2J<b>"]


@pytest.mark.parametrize("task", tiny.TABLES)
@pytest.mark.parametrize("shuffled", [False, True])
def test_chunks_score_as_the_whole_table_in_its_order(task, shuffled, trained, tmp_path, monkeypatch):
    table = tiny.TABLES[task](12, seed=1).iloc[:, 1:]  # without ids, so that rows are numbered
    table = pd.concat([table[:9].sample(frac=1, random_state=0), table[9:]]) if shuffled else table
    table.to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.setattr(tables, "CHUNK", 1000)
    chunks = [
        chunk.table for chunk in Scoring(trained(task), [tmp_path / "new.csv"], None, False, False, None, {}, None)
    ]
    assert len(chunks) >= 6
    pd.testing.assert_frame_equal(
        pd.concat(chunks, ignore_index=True), rl.load(trained(task)).predict(table).reset_index(drop=True), atol=1e-5
    )


def test_memory_does_not_grow_with_the_rows(trained, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "CHUNK", 200_000)
    monkeypatch.setattr(NeuralScorer, "values", lambda self, corpus: np.zeros((len(corpus), 1)))
    peaks = []
    for rows in (1, 40, 400):
        (tmp_path / "new.csv").write_text("text\n" + ("cat" * 7000 + "\n") * rows)
        tracemalloc.start()
        cli("score", trained().path, tmp_path / "new.csv", "--out", tmp_path / "scores.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert len(pd.read_csv(tmp_path / "scores.csv")) == 400
    assert peaks[2] < 1.2 * peaks[1]


def test_a_bad_last_row_is_refused_before_any_is_scored(trained, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "CHUNK", 1000)
    (tmp_path / "new.csv").write_text("id,text\n" + "a,cat\n" * 50 + "b,cat,dog\n")
    output = cli("score", trained().path, tmp_path / "new.csv", status=2)
    assert (output.out, "line 52" in output.err) == ("", True)


def test_the_percentile_is_among_the_training_labels(trained):
    labels = tiny.rated_texts()["target"][trained().folds["fold"] != -2]
    scored = rl.load(trained()).predict(tiny.rated_texts(seed=1))
    np.testing.assert_allclose(scored["percentile"], percentileofscore(labels, scored["score"], "mean"), atol=8)
    at_labels = rl.load(trained()).target.table(labels.to_numpy()[:, None])["percentile"]
    np.testing.assert_allclose(at_labels, percentileofscore(labels, labels, "mean"), atol=0.051)


def test_text_far_from_the_training_texts_is_flagged():
    texts = tables.read_table("sample:readability/train.csv").find("text", "excerpt").tolist()
    profile = Profile.learn(texts[::2])
    assert sum(bool(profile.warning(text)) for text in texts[1::2]) <= 2
    strangers = {
        "Hi there.": "shorter",
        " ".join(texts): "longer",
        "Кошка сидела на окне и смотрела на птиц, которые летали над садом. " * 3: "script (Latin)",
        "12 + 7 = 19; 44 / 4 = 11; 3.5 * 2 = 7; " * 5: "script",
        "Die Katze saß am Fenster und sah den Vögeln zu, die über dem Garten flogen. " * 3: "another language",
    }
    for text, reason in strangers.items():
        assert reason in profile.warning(text)


@pytest.mark.parametrize("task", tiny.TABLES)
def test_a_flagged_row_is_still_scored_and_counted(task, trained, cli, tmp_path):
    odd = {"full_text": "кот", "discourse_text": "кот", "excerpt": "кот", "discourse_type": "Claim", "essay_id": "odd"}
    pd.concat([tiny.TABLES[task](3, seed=1), pd.DataFrame([odd])]).to_csv(tmp_path / "new.csv", index=False)
    output = cli("score", trained(task).path, tmp_path / "new.csv")
    scored = pd.read_csv(io.StringIO(output.out))
    assert scored["warning"].notna().tolist() == [False] * (len(scored) - 1) + [True]
    assert scored.iloc[:, 1].notna().all()
    assert f"1 of {len(scored)} rows are unlike" in output.err


def test_ids_stay_text_in_every_output(trained, cli, tmp_path, monkeypatch):
    pd.DataFrame({"id": HOSTILE, "text": ["cat"] * 7 + [""]}).to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.setattr(tables, "CHUNK", 1000)
    args = ["score", trained().path, tmp_path / "new.csv"]
    readers = {
        "csv": lambda path: pd.read_csv(path, dtype={"id": str}),
        "tsv": lambda path: pd.read_csv(path, dtype={"id": str}, sep="\t"),
        "jsonl": lambda path: pd.read_json(path, lines=True, dtype={"id": str}),
        "parquet": pd.read_parquet,
        "xlsx": lambda path: pd.read_excel(path, engine="calamine", dtype={"id": str}),
    }
    safe = ["'=1+1", "'@SUM(A1)", "'-a", "'+1+1", "-1.5", "007", "''=quoted", HOSTILE[-1]]
    score = rl.load(trained()).predict(["cat"])["score"][0]
    for suffix, read in readers.items():
        cli(*args, "--out", tmp_path / f"scores.{suffix}")
        table = read(tmp_path / f"scores.{suffix}")
        assert table["id"].tolist() == (safe if suffix.endswith("sv") else HOSTILE)
        np.testing.assert_allclose(table["score"], [score] * 7 + [np.nan], atol=1e-5)
    assert CalamineWorkbook.from_path(tmp_path / "scores.xlsx").get_sheet_by_index(0).to_python()[1][0] == "=1+1"
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    for options in ([], ["--explain"]):
        assert "\\x1b[2J<b>" in (shown := cli(*args, *options).out)
        assert "\x1b" not in shown


@given(st.text("'=+-@\t1.a", max_size=5))
def test_defusing_can_be_undone(cell):
    assert restored(defused(cell)) == cell


def test_a_runs_own_tables_hold_no_formula_and_keep_their_ids(fit, tmp_path):
    table = tiny.rated_texts()
    table.assign(id="=" + table["id"]).to_csv(tmp_path / "train.csv", index=False)
    options = ["--data.path", tmp_path / "train.csv", "--trainer.max_steps=1"]
    run = fit(*options)
    assert not [path for path in run.path.rglob("*.csv") if "\n=" in path.read_text()]
    assert set(run.oof["id"]) < set("=" + table["id"])
    assert fit(*options, "--data.folds_file", run.path / "folds.csv", out="again").folds.equals(run.folds)


def test_no_output_lands_on_an_essay_or_a_draft(trained, cli, tmp_path):
    (tmp_path / "new").mkdir()
    (essay := tmp_path / "new" / "e.txt").write_text("cat dog")
    (tmp_path / "new.csv").write_text("essay_id,text,type\ne,cat,Claim\n")
    (tmp_path / "link.csv").symlink_to(tmp_path / "new.csv")
    for task, source, out in [("discourse", "new.csv", essay), ("readability", "new", essay)]:
        assert "is an input" in cli("score", trained(task).path, tmp_path / source, "--out", out, status=2).err
    cli("score", trained("discourse").path, tmp_path / "new.csv", "--out", tmp_path / "link.csv", status=2)
    assert essay.read_text() == "cat dog"
    with (tmp_path / "new.csv").open() as redirected:
        args = [sys.executable, "-m", "readability_lightning", "score", trained().path, "-", "--out", redirected.name]
        assert b"is an input" in subprocess.run(args, stdin=redirected, capture_output=True).stderr


def test_a_bare_text_is_not_taken_for_a_path(trained):
    with pytest.raises(rl.UserError, match="pass it in a list"):
        rl.load(trained()).predict("The cat sat. " * 40)
