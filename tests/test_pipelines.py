import shlex
import subprocess
import time
from pathlib import Path

import pandas as pd
import pytest
import tiny
import torch
import yaml
from safetensors.torch import load_file

import readability_lightning as rl
from readability_lightning.config.files import shipped_configs
from readability_lightning.config.pipelines import TimedPipeline, read_pipeline
from readability_lightning.config.request import Options, Request
from readability_lightning.data.tables import locate
from readability_lightning.workflows.auto import seconds_in

COLUMNS = {"readability": ["id", "target"], "discourse": ["discourse_id", "Ineffective", "Adequate", "Effective"]}


def make(*args):
    """The arguments that a make target gives the program."""
    command = ["make", "--silent", "--old-file=.venv/.ready", "RL=printf '%s\\n'", *args]
    return subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True).splitlines()


@pytest.mark.parametrize("task", COLUMNS)
def test_the_demo_pipeline_reaches_a_submission_and_redoes_nothing(task, backbone, cli, tmp_path, in_process):
    out = tmp_path / "with space"
    small = f"--model.backbone {shlex.quote(str(backbone()))} --trainer.max_epochs 1 --trainer.accelerator cpu"
    args = make(f"pipeline-{task}", "SIZE=demo", f"OUT={out}", f"ARGS={small} --data.folds 2")
    cli(*args)
    submission, new = pd.read_csv(out / "submission.csv"), pd.read_csv(locate(f"sample:{task}/new.csv"))
    assert list(submission) == COLUMNS[task]
    assert submission.iloc[:, 0].equals(new.iloc[:, 0])
    assert submission.iloc[:, 1].to_numpy() == pytest.approx(
        rl.load(out / "blend").predict(f"sample:{task}/new.csv").iloc[:, 1]
    )

    def written():
        return {path: path.stat().st_mtime_ns for path in out.rglob("[!.]*") if path.is_file()}

    before = written()
    cli(*args)
    assert written() == before


def test_make_best_distils_the_blend(backbone, cli, tmp_path, in_process):
    tiny.rated_texts().to_csv(data := tmp_path / "rated texts.csv", index=False)
    tiny.rated_texts(9, seed=1)[1:].to_csv(pool := tmp_path / "more texts.csv", index=False)
    small = f"--model.backbone {shlex.quote(str(backbone()))} --model.frozen_layers 0 --model.layers 2"
    args = make("best", f"DATA={data}", f"POOL={pool}", f"OUT={tmp_path / 'out'}", f"ARGS={small}")
    (listed := tmp_path / "candidates.yaml").write_text("candidates: [{method: features}, {method: probe}]")
    cli(*args[: args.index("distill")], "--candidates", listed)
    cli(*args[args.index("distill") :])
    blend, student = (rl.Run.open(tmp_path / "out" / name) for name in ("auto", "student"))
    assert student.kind == "distill-probe"
    assert student.metrics["against"][0]["rmse"] == pytest.approx(blend.metrics["folds"][0]["rmse"])
    assert len(pd.read_csv(student.fold("all").soft_labels)) == len(blend.folds) + len(pd.read_csv(pool))


def test_a_timed_pipeline_submits_autos_model_and_gets_its_time_once(cli, tmp_path, in_process, monkeypatch):
    deadlines, add_networks = [], "readability_lightning.kinds.auto.training._Search.add_networks"
    monkeypatch.setattr(add_networks, lambda search, *_: deadlines.append(search.deadline - time.time()))
    tiny.rated_spans(60).to_csv(data := tmp_path / "train.csv", index=False)
    (new := tiny.rated_spans(3, seed=1)).to_csv(tmp_path / "test.csv", index=False)
    args = make("pipeline-discourse", "SIZE=best", f"DATA={tmp_path}", f"OUT={tmp_path / 'out'}")
    cli(*args)
    submitted = pd.read_csv(tmp_path / "out/submission.csv")[list(tiny.CLASSES)]
    assert (submitted.idxmax(axis=1) == new["discourse_effectiveness"]).mean() > 0.8
    cli(*args)
    assert deadlines[0] > 3000 and deadlines[1] <= 0
    tiny.rated_spans(61).to_csv(data, index=False)
    cli(*args, status=2)


@pytest.mark.parametrize("name", shipped_configs(pipelines=True))
def test_every_member_of_every_pipeline_parses(name):
    config = read_pipeline(name)
    if isinstance(config, TimedPipeline):
        assert config.task in name and seconds_in(config.time) >= 600
        return
    for member in config.members:
        recipe, _ = Request.from_call("cv", config.recipe, member.settings, out="unused").parse(Options)
        assert recipe.task.name in name


def test_a_member_may_train_one_fold(recipe, tmp_path, in_process):
    members = [{"name": "one", "fold": 1}, {"name": "frozen", "probe": True}]
    (config := tmp_path / "mine.yaml").write_text(yaml.safe_dump({"recipe": recipe()[1], "members": members}))
    run = rl.pipeline(config, out=tmp_path / "out")
    assert rl.Run.open(tmp_path / "out/one").models == run.models == [1]


@pytest.mark.parametrize(
    ("last", "weights", "message"),
    [
        ({"fold": 0, "stack": True}, None, "takes every fold"),
        ({"fold": 9}, None, "the folds are 0 to 2"),
        ({"settings": {"data.folds": 2}}, None, "different folds"),
        ({}, [1, 2, 3], "2 numbers"),
    ],
)
def test_a_mistake_in_the_last_member_stops_the_first(last, weights, message, recipe, tmp_path):
    solution = {"recipe": recipe()[1], "members": [{"name": "first"}, {"name": "last", **last}], "weights": weights}
    (config := tmp_path / "mine.yaml").write_text(yaml.safe_dump(solution))
    with pytest.raises(rl.UserError, match=message):
        rl.pipeline(config, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("objective", "pooled"), [("types", True), ("spans", True), ("tokens", False)])
def test_pretraining_never_sees_the_hold_out(objective, pooled, recipe, tmp_path, in_process):
    config, table, out = recipe("discourse")[1], tiny.rated_spans(), tmp_path / "out"
    solution = {"recipe": config, "members": [{"name": "one", "fold": 0, "pretrain": objective}]}
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(solution))
    if pooled:
        table = pd.concat([table, tiny.rated_spans(5, seed=1)]).drop(columns=["discourse_id", "essay_id"])
        table.to_csv(tmp_path / "pool.csv", index=False)
    brief, pool = {"trainer.max_epochs": 1}, tmp_path / "pool.csv" if pooled else None
    run = rl.pipeline(tmp_path / "mine.yaml", out=out, pool=pool, overrides=brief | {"data.holdout": 0.3})

    held = tiny.rated_spans()["full_text"][run.folds["fold"] == -2]
    table[~table["full_text"].isin(held)].to_csv(tmp_path / "rest.csv", index=False)
    rest = rl.pretrain(config, tmp_path / "rest.csv", out=tmp_path / "rest", objective=objective, overrides=brief)
    weights = [load_file(folder / "model.safetensors") for folder in (out / "one-backbone", rest)]
    assert held.nunique() == 9
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_a_missing_pool_is_refused_before_training(cli, tmp_path):
    args = [
        "pipeline",
        "--config=pipelines/discourse-large",
        "--data.path=sample:discourse/train.csv",
        "--out",
        tmp_path,
    ]
    assert "--pool" in cli(*args, status=2).err
    assert "absent.csv" in cli(*args, "--pool=absent.csv", status=2).err
    assert not any(tmp_path.iterdir())


def test_a_pipeline_reads_the_users_own_tables_and_survives_their_move(backbone, cli, tmp_path, in_process):
    (folder := tmp_path / "data").mkdir()
    names = {"discourse_type": "role"}
    tiny.rated_spans(12).rename(columns=names).to_csv(folder / "train.csv", index=False)
    tiny.rated_spans(2, seed=1).rename(columns=names).to_csv(folder / "test.csv", index=False)
    pool = tiny.rated_spans(4, seed=2).drop(columns="essay_id")
    pool.rename(columns=names | {"full_text": "body"}).to_csv(tmp_path / "pool.csv", index=False)
    args = ["pipeline", "--config=pipelines/discourse-demo", "--data.type_column", "role", "--data.folds=2"]
    args += ["--model.backbone", backbone(), "--trainer.max_epochs=1", "--out", tmp_path / "out"]
    assert "--pool" in cli(*args, "--data.path", folder, status=2).err
    args += ["--pool", tmp_path / "pool.csv"]
    assert "--pool_data." in cli(*args, "--data.path", folder, status=2).err
    args += ["--pool_data.essay_text_column", "body"]
    cli(*args, "--data.path", folder)
    submitted = pd.read_csv(tmp_path / "out/submission.csv", dtype=str)["discourse_id"]
    assert submitted.tolist() == tiny.rated_spans(2, seed=1)["discourse_id"].tolist()
    assert cli(*args, "--data.path", folder.rename(tmp_path / "moved")).err.count("finished before") == 6


def test_someone_elses_submission_is_not_overwritten(cli, tmp_path):
    (tmp_path / "submission.csv").write_text("mine")
    assert "overwritten" in cli("pipeline", "--config=pipelines/readability-demo", "--out", tmp_path, status=2).err
