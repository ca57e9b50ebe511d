import shlex
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import readability_lightning as rl
from readability_lightning.data.tables import locate
from readability_lightning.workflows.configs import arguments, shipped_configs
from readability_lightning.workflows.pipeline import read_solution
from readability_lightning.workflows.plan import parse_settings

COLUMNS = {"readability": ["id", "target"], "discourse": ["discourse_id", "Ineffective", "Adequate", "Effective"]}


def make(*args):
    """The arguments that a make target gives the program."""
    command = ["make", "--silent", "--old-file=.venv/.ready", "RL=printf '%s\\n'", *args]
    return subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True).splitlines()


@pytest.mark.parametrize("task", COLUMNS)
def test_the_demo_pipeline_reaches_a_submission_and_redoes_nothing(task, backbone, cli, tmp_path, in_process):
    out = tmp_path / "with space"
    tiny = f"--model.backbone {shlex.quote(str(backbone()))} --trainer.max_epochs 1 --trainer.accelerator cpu"
    args = make(f"pipeline-{task}", "SIZE=demo", f"OUT={out}", f"ARGS={tiny} --data.folds 2")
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


@pytest.mark.parametrize("name", shipped_configs(pipelines=True))
def test_every_member_of_every_pipeline_parses(name):
    solution = read_solution(name)
    for member in solution.members:
        task, *_ = parse_settings("cv", arguments(solution.recipe, member.settings, out="unused"), None)
        assert task.name in name


def test_a_missing_pool_is_refused_before_training(cli, tmp_path):
    args = ["pipeline", "--config=pipelines/discourse-cpu", "--data.path=sample:discourse/train.csv", "--out", tmp_path]
    assert "--pool" in cli(*args, status=2).err
    assert "absent.csv" in cli(*args, "--pool=absent.csv", status=2).err
    assert not any(tmp_path.iterdir())
