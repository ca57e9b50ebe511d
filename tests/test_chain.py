import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tiny
import yaml
from kaggle_f1 import as_submission, in_words
from pages import MARKUP, open_page

import readability_lightning as rl
from readability_lightning.kinds.auto import training

NEW = tiny.marked_essays(12, seed=1)
RAW = NEW[["essay_id", "full_text"]].drop_duplicates()
CLASSES = list(tiny.CLASSES)


@pytest.fixture(scope="module")
def rater(recipe, tmp_path_factory):
    """It has other essays than the segmenter."""
    return rl.probe(recipe("discourse")[1], tiny.marked_essays(seed=3), out=tmp_path_factory.mktemp("rater") / "run")


@pytest.fixture(scope="module")
def chain(probed, rater, tmp_path_factory):
    made = rl.chain(probed("segmentation"), rater, out=tmp_path_factory.mktemp("chain") / "run")
    return rl.Run(shutil.move(made.path, made.path.with_name("moved")))


def test_a_chain_rates_what_its_segmenter_finds_as_its_rater_would(chain, probed, rater):
    essays = pd.concat([RAW[:1].assign(essay_id="empty", full_text=""), RAW], ignore_index=True)
    both, found = (rl.load(run).predict(essays) for run in (chain, probed("segmentation")))
    assert list(both) == [*list(found)[:5], *CLASSES, "label", "problem", "warning"]
    assert both[list(found)].equals(found)
    assert (both["label"].iloc[0], both["problem"].iloc[0]) == ("", "the text is empty")
    rated = rl.load(rater).predict(found[1:].merge(RAW))
    np.testing.assert_allclose(both[CLASSES][1:], rated[CLASSES], atol=1e-5)


def test_it_is_measured_end_to_end_on_essays_that_neither_part_has_seen(chain, rater, cli, tmp_path):
    table = NEW.assign(discourse_type=NEW["discourse_type"].mask(NEW.index % 5 == 1, "Lead"))
    pd.concat([table, tiny.marked_essays(3), tiny.marked_essays(2, seed=3)]).to_csv(tmp_path / "new.csv", index=False)
    held = chain.folds.query("fold == -2")["clause_id"].str.split(":").str[0]
    assert (
        rl.evaluate(chain, tmp_path / "new.csv")["rows"]
        == 12 + held.drop_duplicates().isin(["e0-0", "e0-1", "e0-2"]).sum()
    )

    ratings, scored = rl.evaluate(chain, table)["ratings"], rl.load(chain).predict(RAW)
    pairs = table.join(as_submission(table)).reset_index().merge(scored, on=["essay_id", "discourse_type"])
    words = [
        (
            set(row.predictionstring.split()),
            set(in_words(row.full_text, row.discourse_start, row.discourse_end).split()),
        )
        for row in pairs.itertuples()
    ]
    matched = pairs[[2 * len(a & b) >= max(len(a), len(b)) for a, b in words]].drop_duplicates("index")
    assert 0.6 < ratings["found"] == pytest.approx(len(matched) / len(table))
    assert ratings["found_and_right"] == pytest.approx(
        (matched["label"] == matched["discourse_effectiveness"]).sum() / len(table)
    )
    true = pd.get_dummies(matched["discourse_effectiveness"])[CLASSES].to_numpy()
    on_true = rl.load(rater).predict(table)[CLASSES].loc[matched["index"]]
    losses = [-np.log(values.to_numpy()[true]).mean() for values in (matched[CLASSES], on_true)]
    assert [ratings["log_loss_on_found"], ratings["log_loss_on_true"]] == pytest.approx(losses, abs=1e-5)
    assert "share found and rightly rated" in cli("evaluate", chain, tmp_path / "new.csv").out
    assert "ratings" not in rl.evaluate(chain, table.drop(columns="discourse_effectiveness"))


def test_its_export_scores_alike_without_torch(chain, tmp_path):
    export = rl.export(chain, out=tmp_path / "model", int8=True)
    RAW.to_csv(tmp_path / "raw.csv", index=False)
    program = (
        "import sys; sys.modules['torch'] = None; import readability_lightning as rl;"
        "rl.score('model', ['raw.csv'], out='spans.csv'); rl.score('model', ['raw.csv'], out='page.html')"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    ours, theirs = pd.read_csv(tmp_path / "spans.csv"), rl.load(chain).predict(RAW)
    assert ours["discourse_text"].tolist() == theirs["discourse_text"].tolist()
    np.testing.assert_allclose(ours[CLASSES], theirs[CLASSES], atol=0.1)
    assert rl.evaluate(export, tiny.marked_essays(seed=3).pipe(lambda seen: pd.concat([seen, NEW])))["rows"] == 12


def test_the_page_labels_each_span_and_says_what_is_missing_and_weakest(chain, probed, cli, tmp_path):
    spans = ["Start sun red research proves.", "Start cat dog dunno stuff, dog cat stuff dunno."]
    essay = f"{spans[0]}\n\n{spans[1]}"
    pd.DataFrame({"id": [MARKUP, "b"], "text": [essay, f"{essay} {MARKUP}"]}).to_csv(tmp_path / "new.csv", index=False)
    cli("score", chain, tmp_path / "new.csv", "--out", tmp_path / "page.html")
    first, second = open_page(tmp_path / "page.html").select("section")
    labels = {span.b.extract().text.strip(): span.text for span in first.select(".text .span")}
    for label in second.select(".label"):
        label.extract()
    assert (first.h2.text, second.select_one(".text").text) == (MARKUP, f"{essay} {MARKUP}")
    assert labels == {"Lead, Effective": spans[0], "1 ▸ Claim, Ineffective": spans[1]}
    assert [row.th.text for row in first.select(".missing")] == ["Evidence"]
    assert [spans[1] in item.text for item in first.select("li")] == [True]
    for run, listed in {chain: "(Claim, Ineffective)", probed("segmentation"): "(Lead)"}.items():
        shown = cli("score", run, tmp_path / "new.csv", "--explain").out
        assert ("it lacks: Evidence" in shown, listed in shown) == (True, True)


def test_runs_that_do_not_go_together_are_refused(chain, probed, rater, recipe, cli, tmp_path):
    assert "a segmentation run and then" in cli("chain", rater, rater, "--out", tmp_path / "a", status=2).err
    assert "is a chain" in cli("blend", chain, chain, "--out", tmp_path / "a", status=2).err
    other = rl.features(recipe("discourse")[1], tiny.marked_essays().replace("Lead", "Hook"), out=tmp_path / "other")
    assert "'Lead', which" in cli("chain", probed("segmentation"), other, "--out", tmp_path / "a", status=2).err
    assert not (tmp_path / "a").exists()


def test_a_rater_that_is_given_raw_essays_names_the_way_out(rater, cli, tmp_path):
    (tmp_path / "essay.txt").write_text("Start cat dog.")
    RAW.to_csv(tmp_path / "raw.csv", index=False)
    for name in ("essay.txt", "raw.csv"):
        assert "--task segmentation" in cli("score", rater, tmp_path / name, status=2).err


def test_auto_builds_a_chain_on_one_split_and_adds_to_it(backbone, cli, tmp_path, in_process, monkeypatch):
    table = tiny.marked_essays()
    table.assign(discourse_effectiveness=table["discourse_effectiveness"][20:]).to_csv(
        tmp_path / "train.csv", index=False
    )
    probe = {"method": "probe", "settings": {"model.backbone": str(backbone()), "model.window": 32}}

    def auto(*candidates, status=0):
        (tmp_path / "list.yaml").write_text(yaml.safe_dump({"candidates": [{"method": "features"}, *candidates]}))
        options = [
            "--task=segmentation",
            "--data.holdout=0.2",
            "--data.folds=2",
            "--candidates",
            tmp_path / "list.yaml",
        ]
        cli("auto", tmp_path / "train.csv", *options, "--time=1h", "--out", tmp_path / "run", status=status)
        return rl.Run.open(tmp_path / "run")

    run = auto()
    result = rl.evaluate(run, table)
    assert (run.kind, result["rows"], result["ratings"]["found_and_right"] > 0.7) == ("chain", 8, True)

    def stop(self, candidate, work, shared=False, run=training._Search._run):
        run(self, candidate, work, shared)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(training._Search, "_run", stop)
        auto(probe, status=130).verify()
    assert rl.evaluate(run, table)["rows"] == 8
    auto(probe).verify()
    assert len(list((run.path / "parents").iterdir())) == 2
    for name in ("segmenter", "rater"):
        assert len(rl.Run(run.path / "members" / name).manifest.details["ranking"]) == 2


def test_without_ratings_auto_finds_the_task_and_trains_a_segmenter(tmp_path, in_process):
    (tmp_path / "list.yaml").write_text("candidates: [{method: features}]")
    table, settings = (
        tiny.marked_essays().drop(columns="discourse_effectiveness"),
        {"candidates": tmp_path / "list.yaml"},
    )
    run = rl.auto(table, out=tmp_path / "run", overrides=settings | {"data.folds": 2})
    assert (run.kind, run.manifest.task, run.metrics["f1"] > 0.8) == ("auto", "segmentation", True)
