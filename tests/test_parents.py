"""Every stage refuses a parent that it cannot trust."""

import json
import shutil

import pytest

import readability_lightning as rl

STAGES = ["stack", "blend", "pseudo-label", "distill"]


@pytest.fixture
def stage(cli, recipe, probed, tmp_path):
    def refused(name, parent, out="next"):
        extra = {"blend": [probed().path], "pseudo-label": ["--pool=sample:readability/new.csv"], "distill": recipe()}
        error = cli(name, parent, *extra.get(name, []), "--out", tmp_path / out, status=2).err
        assert not (tmp_path / out).exists()
        return error

    return refused


@pytest.mark.parametrize("name", STAGES)
def test_a_missing_changed_or_unfinished_parent_is_named(name, stage, probed, tmp_path):
    assert "absent is not a run" in stage(name, tmp_path / "absent")
    parent = rl.Run(shutil.copytree(probed().path, tmp_path / "parent"))
    assert "never changed" in stage(name, parent.path, out="parent/next")
    with (parent.path / "oof.csv").open("a") as file:
        file.write("x,0,0,0\n")
    assert "oof.csv has changed" in stage(name, parent.path)
    shutil.rmtree(parent.path / "encoder")
    assert "is missing" in stage(name, parent.path)
    parent.manifest_file.rename(parent.plan_file)
    assert "is unfinished" in stage(name, parent.path)


@pytest.mark.parametrize("name", ["blend", "distill"])
def test_a_parent_of_another_task_is_refused(name, stage, probed):
    assert "is a discourse run" in stage(name, probed("discourse").path)


def test_a_replaced_parent_is_noticed_by_the_run_built_on_it(probed, trained, tmp_path):
    parent = shutil.copytree(probed().path, tmp_path / "parent")
    run = rl.stack(parent, out=tmp_path / "stack")
    for folder in (parent, run.path / "parents" / "0"):
        shutil.rmtree(folder)
        shutil.copytree(trained().path, folder)
    with pytest.raises(rl.UserError, match="before they changed"):
        rl.stack(parent, out=run)
    with pytest.raises(rl.UserError, match=r"parents.0.* is missing"):
        rl.load(run)


def test_a_stack_refuses_an_embedded_parent_that_is_another_run(probed, tmp_path):
    run = rl.stack(probed(), out=tmp_path / "stack")
    parent = rl.Run(run.path / "parents" / "0")
    parent.manifest_file.write_text(json.dumps(parent.manifest_as_written | {"models": [0, 1]}))
    with pytest.raises(rl.UserError, match="is not the run that"):
        rl.load(run)
