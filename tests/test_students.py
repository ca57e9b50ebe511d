"""`pseudo-label` and `distill`."""

import json

import numpy as np
import pandas as pd
import pytest
import tiny
import yaml
from probes import add, events
from processes import ENVIRONMENT

import readability_lightning as rl
from readability_lightning.config.students import inherited_config
from readability_lightning.jobs import launch
from readability_lightning.kinds.student import distilling, teaching
from readability_lightning.runs.building import Work
from readability_lightning.runs.folder import read_rows
from readability_lightning.scoring.scorer import Scorer
from readability_lightning.tasks import get_task


def soft_labels(run, fold):
    return read_rows(run.fold(fold).soft_labels).iloc[:, 1:].to_numpy()


def labels_of(teacher, table, fold):
    scorer = rl.load(teacher)
    return scorer.values(scorer.read(table, {}), fold)


def test_each_round_is_taught_by_the_last_and_overlap_is_dropped(trained, cli, tmp_path, in_process):
    teacher, labelled, fresh = trained("discourse"), tiny.rated_spans(), tiny.rated_spans(12, seed=1)
    same_id = fresh[fresh["essay_id"] == "e0"]
    fresh = fresh[fresh["essay_id"] != "e0"].assign(essay_id=lambda table: "new-" + table["essay_id"])
    same_text = labelled[labelled["essay_id"] == "e5"].map(str.upper).assign(essay_id="renamed")
    lost = fresh[:1].assign(discourse_text="not there at all")
    pd.concat([same_id, fresh, same_text, lost]).to_csv(tmp_path / "pool.csv", index=False)
    args = [
        "--pool",
        tmp_path / "pool.csv",
        "--rounds=2",
        "--pool_epochs=2",
        "--data.fold=1",
        "--out",
        tmp_path / "run",
    ]
    out, error = cli("pseudo-label", teacher.path, *args)

    run, first = rl.Run.open(tmp_path / "run"), rl.Run.open(tmp_path / "run/rounds/1")
    assert run.manifest.details["pool"] == {"documents": 11, "overlapping_documents": 2, "unusable_rows": 1}
    np.testing.assert_allclose(soft_labels(first, 1), labels_of(teacher, fresh, 1), atol=1e-6)
    np.testing.assert_allclose(soft_labels(run, 1), labels_of(first, fresh, 1), atol=1e-6)
    assert run.metrics["log_loss"] < 0.3
    scores = [teacher.metrics["folds"][1]["log_loss"], first.metrics["log_loss"]]
    assert [other["log_loss"] for other in run.metrics["against"]] == pytest.approx(scores)
    assert all(f"{score:.4f}" in out for score in [*scores, run.metrics["log_loss"]])
    assert "Dropped 2" in error


def test_a_student_learns_from_the_pool_before_gold_and_resumes(probed, cli, tmp_path, in_process):
    (tmp_path / "pool").mkdir()
    for index, text in enumerate(tiny.rated_texts(61, seed=1)["excerpt"][1:]):
        (tmp_path / "pool" / f"{index}.txt").write_text(text)
    args = ["pseudo-label", probed().path, "--pool", tmp_path / "pool", "--data.fold=0", "--pool_epochs=6"]
    args += ["--trainer.max_epochs=1", "--resume.every=5"]
    cli(*args, add("probes.Record", folder=tmp_path / "seen"), "--out", tmp_path / "whole")
    whole, folds = rl.Run.open(tmp_path / "whole"), probed().folds["fold"]
    rows = [row for event in events(tmp_path / "seen", "rows") for row in event["rows"]]
    assert sorted(rows[:360]) == sorted([*range(60, 120)] * 6)
    assert sorted(rows[360:]) == folds.index[~folds.isin([0, -2])].tolist()
    assert whole.metrics["rmse"] < 0.35

    args += [add("probes.Stop", marker=tmp_path / "stopped", epoch=2, batch=3), "--out", tmp_path / "resumed"]
    with pytest.raises(AssertionError):
        cli(*args)
    cli(*args)
    assert rl.Run.open(tmp_path / "resumed").oof.equals(whole.oof)
    (tmp_path / "pool" / "0.txt").write_text("dog")
    assert "pool_hash" in cli(*args, status=2).err


@pytest.mark.parametrize("task", tiny.TABLES)
@pytest.mark.parametrize("probe", [False, True], ids=["fine-tuned", "probe"])
def test_the_whole_teacher_teaches_the_student_and_one_fold_its_twin(task, probe, probed, recipe, tmp_path, in_process):
    teacher, table, pool = probed(task), tiny.TABLES[task](), tiny.TABLES[task](21, seed=1)[1:]
    pool = pool.drop(columns="essay_id", errors="ignore")
    pool.to_csv(tmp_path / "pool.csv", index=False)
    overrides = {"trainer.max_epochs": 5, "data.fold": 2, "probe": probe}
    run = rl.distill(teacher, recipe(task)[1], pool=tmp_path / "pool.csv", out=tmp_path / "run", overrides=overrides)

    folds = teacher.folds["fold"]
    for fold, unseen in [(2, [2, -2]), ("all", [-2])]:
        expected = np.vstack([labels_of(teacher, table, fold), labels_of(teacher, pool, fold)])
        expected[folds.index[folds.isin(unseen)]] = np.nan
        np.testing.assert_allclose(soft_labels(run, fold), expected, atol=1e-4)
    assert set(run.oof["fold"]) == {2}
    scorer = rl.load(run)
    assert scorer.folds == ["all"]
    result = rl.evaluate(run, table)
    assert result["rows"] == (folds == -2).sum()
    assert max(result[scorer.target.metric], run.metrics[scorer.target.metric]) < 0.6 * result["baseline"]


@pytest.mark.parametrize("task", tiny.TABLES)
def test_a_teacher_labels_in_bf16_if_its_student_trains_in_it(task, probed, recipe, tmp_path, in_process):
    teacher, overrides = probed(task), {"trainer.precision": "bf16-mixed", "trainer.max_steps": 1, "data.fold": "all"}
    run = rl.distill(teacher, recipe(task)[1], out=tmp_path / "run", overrides=overrides)
    rounded, exact = soft_labels(run, "all"), labels_of(teacher, tiny.TABLES[task](), "all")
    margin = run.target.to_margin  # probabilities near 0 and 1 hardly move
    assert np.nanmax(np.abs(margin(rounded) - margin(exact))) > 5e-5
    assert np.nanmax(np.abs(rounded - exact)) < 0.02


def test_a_probe_learns_its_teachers_scores_and_not_the_labels(probed, recipe, tmp_path, monkeypatch):
    """This teacher has the labels backwards on the pool, which outnumbers the table."""
    values, pool = Scorer.values_by_fold, tiny.rated_texts(300, seed=1)[1:].drop(columns="id")

    def backwards(self, rows, folds):
        return values(self, rows, folds) * np.where(rows.units.index >= len(probed().folds), -1, 1)[:, None]

    with monkeypatch.context() as patch:
        patch.setattr(Scorer, "values_by_fold", backwards)
        run = rl.distill(probed(), recipe()[1], pool=pool, out=tmp_path / "run", overrides={"probe": True})
    new = tiny.rated_texts(seed=2)
    assert rl.load(run).predict(new)["score"].corr(new["target"]) < -0.7


def test_a_probe_student_reads_as_many_components_as_memory_allows(probed, recipe, tmp_path, monkeypatch):
    """This teacher is linear in the student's own vectors, so all components together can copy it."""
    pool, new = tiny.rated_texts(300, seed=1)[1:].drop(columns="id"), tiny.rated_texts(seed=2)

    def distance(out):
        run = rl.distill(probed(), recipe()[1], pool=pool, out=tmp_path / out, overrides={"probe": True})
        return (rl.load(run).predict(new)["score"] - rl.load(probed()).predict(new)["score"]).abs().mean()

    monkeypatch.setattr(distilling, "MOST_COMPONENTS", 1)
    with_all = distance("all")
    monkeypatch.setattr(distilling, "MOST_HEAD_INPUTS", 1)
    assert with_all < 0.5 * distance("one")


def test_a_stopped_probe_goes_on_and_its_config_repeats_it(probed, recipe, tmp_path, in_process, monkeypatch):
    finish, settings = Work.finish_fold, {"probe": True, "model.layers": 1}

    def stop_after_the_twin(work, *args, **record):
        finish(work, *args, **record)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Work, "finish_fold", stop_after_the_twin)
        rl.distill(probed(), recipe()[1], out=tmp_path / "run", overrides=settings)
    run = rl.distill(probed(), recipe()[1], out=tmp_path / "run", overrides=settings)
    again = rl.distill(probed(), run.config_file, out=tmp_path / "again")
    new = tiny.rated_texts(9, seed=1)[1:]
    assert again.kind == "distill-probe"
    np.testing.assert_allclose(*(rl.load(own).predict(new)["score"] for own in (run, again)), atol=1e-4)
    assert rl.pseudo_label(run, pool=new, out=tmp_path / "pseudo").config["model"]["layers"] == 1


@pytest.mark.parametrize("probe", [False, True], ids=["fine-tuned", "probe"])
def test_a_teacher_can_label_in_int8(probe, probed, recipe, tmp_path, in_process):
    overrides = {"int8": True, "probe": probe, "trainer.max_steps": 1}
    run = rl.distill(probed(), recipe()[1], out=tmp_path / "run", overrides=overrides)
    for fold in (0, "all"):
        assert 1e-5 < np.nanmax(np.abs(soft_labels(run, fold) - labels_of(probed(), tiny.rated_texts(), fold))) < 0.15
    assert not run.unfinished.exists()
    if probe:  # or a resumed one could mix vectors in int8 and float32
        with pytest.raises(rl.UserError, match="int8: was True"):
            rl.distill(probed(), recipe()[1], out=run, overrides=overrides | {"int8": False})


def test_a_large_pool_is_not_repeated_as_often_as_a_small_table(probed, tmp_path, in_process):
    pd.DataFrame({"text": [f"cat {row}" for row in range(700)]}).to_csv(tmp_path / "pool.csv", index=False)
    overrides = {"trainer.max_epochs": None, "data.batch_size": 100, "data.fold": 0}
    run = rl.pseudo_label(probed(), pool=tmp_path / "pool.csv", out=tmp_path / "run", overrides=overrides)
    assert json.loads((run.path / "fold-0-pool/fold.json").read_text())["steps"] == 7
    assert run.metrics["folds"][0]["steps"] == 10


def test_labelling_reads_each_text_once_even_across_a_stop(probed, recipe, tmp_path, in_process, monkeypatch):
    teacher, read, encode = probed(), [], type(get_task("readability")).encode

    def counted(corpus, spec):
        if len(read) == 20 and not (tmp_path / "stopped").exists():
            (tmp_path / "stopped").touch()
            raise KeyboardInterrupt
        read.extend(corpus.units["id"])
        return encode(corpus, spec)

    monkeypatch.setattr(teaching, "CPU_CHUNK", 10)
    with monkeypatch.context() as patch:
        patch.setattr(type(get_task("readability")), "encode", staticmethod(counted))
        patch.setattr(launch, "launch", lambda *args: None)
        with pytest.raises(KeyboardInterrupt):
            rl.distill(teacher, recipe()[1], out=tmp_path / "run")
        run = rl.distill(teacher, recipe()[1], out=tmp_path / "run")
    kept = (teacher.folds["fold"] != -2).to_numpy()
    assert read == teacher.folds["id"][kept].tolist()
    expected = labels_of(teacher, tiny.rated_texts(), "all")
    np.testing.assert_allclose(soft_labels(run, "all")[kept], expected[kept], atol=1e-4)


def test_a_student_trains_under_ddp(probed, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", ENVIRONMENT["GLOO_SOCKET_IFNAME"])
    tiny.rated_texts(40, seed=1).to_csv(tmp_path / "pool.csv", index=False)
    overrides = {"trainer.devices": 2, "trainer.max_epochs": 4, "data.fold": 0, "data.batch_size": 2}
    run = rl.pseudo_label(
        probed(), pool=tmp_path / "pool.csv", config="overlays/ddp", overrides=overrides, out=tmp_path / "run"
    )
    assert run.oof["id"].tolist() == probed().oof.query("fold == 0")["id"].tolist()
    assert run.metrics["rmse"] < 0.5


def test_a_command_names_the_config_with_an_option_that_it_lacks(cli, tmp_path):
    args = ["--config=readability/student", "--data.path=sample:readability/train.csv", "--out", tmp_path / "run"]
    assert "readability/student sets 'probe', which `cv` does not take" in cli("cv", *args, status=2).err


def test_a_teachers_class_paths_are_not_taken_over(tmp_path):
    trainer = {"max_epochs": 2, "strategy": "absent.Strategy", "callbacks": [{"class_path": "absent.Callback"}]}
    rl.Run(tmp_path).config_file.write_text(
        yaml.safe_dump({"data": {}, "model": {}, "trainer": trainer | {"precision": "bf16-mixed"}})
    )
    assert inherited_config(rl.Run(tmp_path))["trainer"] == {"max_epochs": 2, "precision": "bf16-mixed"}


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--model.frozen_layers=9", "at most 2"),
        ("--data.folds=2", "its teacher's folds"),
        ("--pool_data.text_column=body", "--pool_data.text_column"),
        ("--pool_data.batch_size=2", "does not apply"),
    ],
)
def test_a_mistake_leaves_no_folder(option, message, probed, cli, tmp_path):
    args = ["pseudo-label", probed().path, "--pool=sample:readability/new.csv", option, "--out", tmp_path / "run"]
    assert message in cli(*args, status=2).err
    assert not (tmp_path / "run").exists()
