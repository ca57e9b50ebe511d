"""Runs that released versions wrote, from tests/stored_runs/make.py, still score, measure and serve as parents."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny

import readability_lightning as rl


@pytest.fixture(scope="module", params=[1, 2], ids="format {}".format)
def release(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(Path(__file__).parent / "stored_runs" / f"format-{request.param}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("task", tiny.TABLES)
def test_every_kind_gives_its_recorded_scores_and_knows_its_training_rows(task, release):
    home = release / task
    held_out = (rl.Run(home / "cv").folds["fold"] == -2).sum()
    for name, recorded in json.loads((home / "scores.json").read_text()).items():
        scored = rl.load(home / name).predict(home / "new.csv")
        np.testing.assert_allclose(scored[list(recorded)], pd.DataFrame(recorded), rtol=1e-3, atol=1e-4, err_msg=name)
        assert rl.evaluate(home / name, home / "train.csv")["rows"] == held_out


@pytest.mark.parametrize("task", tiny.TABLES)
def test_a_stored_backbone_is_whole_and_can_be_trained_on(task, release, tmp_path):
    home = release / task
    rl.Run(home / "backbone").verify()
    overrides = {"model.backbone": home / "backbone"}
    run = rl.probe(home / "recipe.yaml", home / "train.csv", out=tmp_path / "probe", overrides=overrides)
    assert run.metrics[run.target.metric] < 0.5 * run.metrics["baseline"]


def test_an_unfinished_stack_is_continued(release, tmp_path):
    run, moved = rl.Run(shutil.copytree(release / "readability/stack", tmp_path / "stack")), release / "readability"
    planned = ("format", "kind", "task", "models", "data_hash", "folds_hash", "parents", "stage")
    run.plan_file.write_text(json.dumps({key: run.manifest_as_written[key] for key in planned}))
    run.manifest_file.unlink()
    shutil.rmtree(run.fold(1).path)
    rl.stack(moved / "cv", out=run, data={"path": moved / "train.csv"})
    assert run.metrics["rmse"] == pytest.approx(rl.Run(moved / "stack").metrics["rmse"], abs=0.005)
    assert "earlier version" in rl.compare(moved / "cv")["runs"][0]["caveats"][0]


def test_a_training_text_is_recognised_under_markup(release):
    table = pd.read_csv(release / "readability/train.csv")
    plain = rl.evaluate(release / "readability/cv", table)
    marked = rl.evaluate(release / "readability/cv", table.assign(excerpt="<p>" + table["excerpt"] + "</p>"))
    assert (marked["rmse"], marked["left_out"]) == (pytest.approx(plain["rmse"], abs=1e-12), plain["left_out"])


@pytest.mark.parametrize("task", tiny.TABLES)
def test_new_stages_build_on_them(task, release, tmp_path):
    home, moved = release / task, {"path": str(release / task / "train.csv")}
    stack = rl.stack(home / "blend", out=tmp_path / "stack", data=moved)
    blend = rl.blend([home / "distill", stack], weights="equal", out=tmp_path / "blend")
    name = stack.target.metric
    for run in (stack, blend):
        assert run.metrics[name] < run.metrics["baseline"]
    assert "guessing the mean" in rl.report([home / "cv", stack], out=tmp_path / "report.html", data=moved).read_text()
