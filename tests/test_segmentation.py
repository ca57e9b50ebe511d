import io
import shutil

import numpy as np
import pandas as pd
import pytest
import tiny
from kaggle_f1 import as_submission, f1_by_class
from pages import open_page, tables
from processes import command
from scipy.special import softmax

import readability_lightning as rl
from readability_lightning.data import tables as reading
from readability_lightning.data.tables import read_table
from readability_lightning.learners.sequence import Clauses, SequenceHead
from readability_lightning.tasks import get_task

NEW = tiny.marked_essays(12, seed=1)
RAW = NEW[["essay_id", "full_text"]].drop_duplicates()
COLUMNS = ["essay_id", "discourse_start", "discourse_end", "discourse_type", "discourse_text"]


@pytest.fixture(scope="module")
def counted(recipe, tmp_path_factory):
    return rl.features(
        recipe("segmentation")[1], out=tmp_path_factory.mktemp("clauses"), overrides={"data.holdout": 0.1}
    )


def test_every_kind_of_run_learns_to_find_the_spans(counted, trained, probed, tmp_path):
    runs = [counted, trained("segmentation"), probed("segmentation")]
    runs += [rl.blend(runs, out=tmp_path / "blend"), rl.stack(runs[:1], out=tmp_path / "stack")]
    for run in runs:
        assert min(run.metrics["f1"], rl.evaluate(run, NEW)["f1"]) > 0.8, run.kind
    assert rl.compare(runs[:2])["runs"][0]["f1"] > 0.8


def test_the_network_tags_each_token(trained):
    scorer = rl.load(trained("segmentation"))
    classes, true = np.array(scorer.target.classes), scorer.read(NEW, {}, labelled=True).labels["tag"]
    by_clause = [classes[tokens.argmax(1)] for tokens in scorer.predict_tokens(RAW)]
    assert np.mean([tags[0][0] == tag[0] for tags, tag in zip(by_clause, true, strict=True)]) > 0.8
    later = [tags[1:] == tag.replace("B-", "I-") for tags, tag in zip(by_clause, true, strict=True)]
    assert np.concatenate(later).mean() > 0.7


def test_it_trains_under_ddp_in_bf16(recipe, tmp_path):
    options = ["--config=overlays/ddp", "--config=overlays/bf16", "--config=overlays/awp", "--trainer.devices=2"]
    command(
        "fit", *recipe("segmentation"), *options, "--data.batch_size=2", "--trainer.max_epochs=4", "--out", tmp_path
    )
    run = rl.Run.open(tmp_path)
    assert len(run.oof) == (run.folds["fold"] == 0).sum()
    assert run.metrics["log_loss"] < 0.8 * run.metrics["baseline"]


def test_evaluate_gives_kaggles_f1_of_the_submission(counted, cli, tmp_path):
    table = NEW.assign(discourse_type=np.where(NEW.index % 4, NEW["discourse_type"], "Claim"))
    table = table.assign(school=table["essay_id"].str[-1].isin(["1", "2", "3"]).map({True: "North", False: "South"}))
    RAW.to_csv(tmp_path / "raw.csv", index=False)
    submitted = pd.read_csv(io.StringIO(cli("score", counted, tmp_path / "raw.csv", "--submission").out), dtype=str)
    assert list(submitted) == ["id", "class", "predictionstring"]
    result, expected = rl.evaluate(counted, table, by="school"), f1_by_class(as_submission(table), submitted)
    assert {name: own["f1"] for name, own in result["types"].items()} == pytest.approx(expected)
    assert result["interval_95"][0] < result["f1"] == pytest.approx(np.mean(list(expected.values())))
    assert (result["rows"], result["f1"] < result["interval_95"][1] < 1) == (12, True)
    assert result["by"]["school"]["North"]["f1"] == rl.evaluate(counted, table[table["school"] == "North"])["f1"]

    table.to_csv(tmp_path / "new.csv", index=False)
    assert f"{result['f1']:.4f}" in cli("evaluate", counted, tmp_path / "new.csv", "--by=school").out.splitlines()[0]
    page = open_page(rl.report([counted], out=tmp_path / "report.html", evaluate=tmp_path / "new.csv"))
    assert tables(page)["Score"][0]["f1"] == f"{result['f1']:.4f}"


def test_evaluate_leaves_out_the_essays_that_trained(counted):
    result = rl.evaluate(counted, tiny.marked_essays())
    assert (result["rows"], result["left_out"]["trained_on"]) == (4, 36)


def test_offsets_count_in_the_users_own_files(counted, cli, tmp_path):
    plain = RAW["full_text"].iloc[0]
    essays = {
        "plain": plain,
        "windows": plain.replace("\n", "\r\n"),
        "markup": "<p>" + plain.replace("Start", "<b>St\xadart</b>").replace("\n\n", "</p>\n<p>") + "</p>",
        "emoji": plain.replace("Start", "Start 👩‍🏫"),
        "empty": " \n",
        "long": "\n\n".join(RAW["full_text"].tolist() * 2),
    }
    (tmp_path / "essays").mkdir()
    for name, text in essays.items():
        (tmp_path / "essays" / f"{name}.txt").write_bytes(text.encode())
    printed = cli("score", counted, tmp_path / "essays", "--out", tmp_path / "spans.parquet").out
    table = pd.read_parquet(tmp_path / "spans.parquet")
    assert (list(table)[:5], f"Wrote {len(table)} rows" in printed) == (COLUMNS, True)
    assert table[table["problem"] != ""][["essay_id", "problem"]].to_numpy().tolist() == [
        ["empty", "the text is empty"]
    ]
    found = dict(list(table[table["problem"] == ""].groupby("essay_id")))
    for name, spans in found.items():
        assert [essays[name][a:b] for a, b in spans[COLUMNS[1:3]].to_numpy()] == spans["discourse_text"].tolist()
    true = NEW[NEW["full_text"] == plain]
    assert found["plain"]["discourse_text"].tolist() == true["discourse_text"].tolist()
    for name in ("windows", "markup"):
        assert found[name]["discourse_type"].tolist() == true["discourse_type"].tolist()
    assert found["long"]["discourse_end"].max() > 0.95 * len(essays["long"])


def test_each_span_has_its_essays_index_and_kept_columns(counted, tmp_path):
    frame = RAW.assign(pupil=[f"pupil {n}" for n in range(12)]).set_axis(list("abcdefghijkl"))
    found = rl.load(counted).predict(frame)
    assert frame["essay_id"][found.index].tolist() == found["essay_id"].tolist()
    frame.to_csv(tmp_path / "raw.csv", index=False)
    assert (
        rl.score(counted, [tmp_path / "raw.csv"], keep="pupil")["pupil"].tolist()
        == frame["pupil"][found.index].tolist()
    )
    assert rl.load(counted).predict(NEW)["discourse_text"].tolist() == found["discourse_text"].tolist()


def test_the_2021_layout_gives_the_same_tags_and_is_told_from_rated_spans(tmp_path):
    (tmp_path / "train").mkdir()
    for essay, text in RAW.to_numpy():
        (tmp_path / "train" / f"{essay}.txt").write_text(text)
    starts = np.array([float(text.index(span)) for text, span in NEW[["full_text", "discourse_text"]].to_numpy()])
    old = NEW[["essay_id", "discourse_text", "discourse_type"]].rename(columns={"essay_id": "id"})
    old = old.assign(discourse_start=starts, discourse_end=starts + old["discourse_text"].str.len())
    old.to_csv(tmp_path / "train.csv", index=False)
    task = get_task("segmentation")
    ours, theirs = (task.read(read_table(s), task.data_settings(), True) for s in (NEW, tmp_path / "train.csv"))
    assert ours.labels["tag"].tolist() == theirs.labels["tag"].tolist()
    assert set(zip(ours.labels["tag"].str[0], (text[:5] for text in ours.unit_texts()), strict=True)) >= {
        ("O", "Parad")
    }
    assert (ours.labels["tag"].str[0] == "B").tolist() == [text.startswith("Start") for text in ours.unit_texts()]
    assert [rl.inspect(s)["task"] for s in (tmp_path / "train.csv", NEW, RAW)] == [
        "segmentation",
        "discourse",
        "readability",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"discourse_type": "Evidance"}, "line 23: the type 'Evidance' looks like a misspelling"),
        ({"discourse_text": "Nothing like it at all"}, "line 23, id 'e1-1:1': the span is not in its essay"),
    ],
)
def test_a_faulty_span_stops_training_at_its_line(change, message, recipe, cli, tmp_path):
    table = NEW.copy()
    table.loc[5, list(change)] = list(change.values())
    table.to_csv(tmp_path / "train.csv", index=False)
    args = ["--data.path", tmp_path / "train.csv", "--out", tmp_path / "run"]
    assert message in cli("features", *recipe("segmentation"), *args, status=2).err
    assert not (tmp_path / "run").exists()


def test_no_label_of_a_fold_reaches_its_model(counted, recipe, tmp_path):
    table, folds = tiny.marked_essays(), counted.folds
    changed = table["essay_id"].isin(folds["clause_id"][folds["fold"].isin([0, -2])].str.split(":").str[0])
    table.loc[changed, "discourse_type"] = table["discourse_type"][changed].map({"Lead": "Claim"}).fillna("Lead")
    shutil.copyfile(counted.path / "folds.csv", tmp_path / "folds.csv")
    settings = {"data.folds_file": tmp_path / "folds.csv"}
    other = rl.features(recipe("segmentation")[1], table, out=tmp_path / "run", overrides=settings)
    before, after = (run.oof.query("fold == 0")[run.target.columns] for run in (counted, other))
    assert before.equals(after)


@pytest.mark.parametrize("probe", [False, True], ids=["fine-tuned", "probe"])
def test_a_student_learns_the_tags_from_raw_essays(probe, counted, recipe, tmp_path, in_process):
    settings = {"trainer.max_epochs": 6, "probe": probe}
    student = rl.distill(counted, recipe("segmentation")[1], pool=RAW, out=tmp_path / "run", overrides=settings)
    assert rl.evaluate(student, tiny.marked_essays(12, seed=2))["f1"] > 0.6


def test_a_probes_second_level_keeps_the_doubt_of_soft_labels():
    classes = np.random.default_rng(0).integers(3, size=3000)
    clauses = Clauses(np.eye(3)[classes], np.zeros((3000, 1)), np.tile([3, 1, 1, 1, 1], 600))
    soft = 0.2 + 0.4 * np.eye(3)[classes]
    margins = SequenceHead.fit(clauses, soft, np.arange(3000) // 5).margins(clauses)
    assert np.abs(softmax(margins, axis=1) - soft).mean() < 0.06


def test_scoring_a_table_of_spans_reads_only_its_essays_and_numbers_them_across_chunks(counted, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "CHUNK", 2000)
    table = NEW.assign(discourse_text="Not in the essay").drop(columns=["essay_id", "discourse_type"])
    table.to_csv(tmp_path / "spans.csv", index=False)
    found = rl.score(counted, [tmp_path / "spans.csv"])
    assert found["essay_id"].unique().tolist() == [str(row + 1) for row in RAW.index]
    assert found["discourse_text"].tolist() == rl.load(counted).predict(RAW)["discourse_text"].tolist()
    assert rl.load(counted).predict(RAW, id_column="row")["essay_id"].iloc[0] == "e1-0"


def test_offsets_beyond_the_essay_do_not_train_as_unmarked_text(recipe, tmp_path):
    table = NEW.drop(columns="discourse_text").assign(discourse_start=0, discourse_end=5 + 9999 * (NEW.index == 3))
    with pytest.raises(rl.UserError, match="the span's offsets are not in its essay"):
        rl.features(recipe("segmentation")[1], table, out=tmp_path)
