"""Kills, signals, full disks and damage. `KILLS=20 make test ARGS='-k random_moment'` tries more moments."""

import io
import json
import os
import random
import shutil
import signal
import sys
import time
from contextlib import suppress

import psutil
import pytest
import tiny
import torch
import victim
import yaml
from processes import start

import readability_lightning as rl
from readability_lightning.cli.process import exit_status
from readability_lightning.data import tables
from readability_lightning.data.labelled import read_labelled
from readability_lightning.jobs.launch import launch
from readability_lightning.runs.stored import checksum
from readability_lightning.scoring.neural import NeuralScorer
from readability_lightning.tasks import get_task
from readability_lightning.training.module import Learner


def wait_for(condition):
    deadline = time.monotonic() + 200
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


def drafts(folder):
    return [path for path in folder.rglob("*") if ".partial" in path.name]


@pytest.fixture
def cv(recipe):
    options = ["--data.folds=2", "--model.backbone_dropout=0.1", "--validation.every=4", "--resume.every=2"]
    return ["cv", *recipe(), *options, "--out"]


def test_a_cv_stopped_at_a_random_moment_resumes_to_the_same_predictions(cv, cli, tmp_path, in_process):
    process, unbroken = victim.start([*cv, tmp_path / "whole"], tmp_path / "log"), rl.Run(tmp_path / "whole")
    wait_for(unbroken.path.exists)
    began = time.monotonic()
    wait_for(lambda: unbroken.finished)
    seconds, moments, kills = time.monotonic() - began, random.Random(0), int(os.environ.get("KILLS", 3))
    process.join()
    for attempt, how in enumerate([signal.SIGKILL] * kills + [signal.SIGTERM, signal.SIGINT]):
        run, delay = rl.Run(tmp_path / str(attempt)), seconds * moments.random()
        while run.finished or not run.path.exists():  # until the signal comes before the end
            shutil.rmtree(run.path, ignore_errors=True)
            process = victim.start([*cv, run.path], tmp_path / "log")
            wait_for(run.path.exists)
            time.sleep(delay)
            with suppress(ProcessLookupError):  # it has finished, and the loop tries again sooner
                os.kill(process.pid, how)
            process.join()
            delay /= 2
            assert delay > 1e-9, "the signal is ignored"
        if how != signal.SIGKILL:
            assert "Repeat the command" in (said := (tmp_path / "log").read_text())
            assert (process.exitcode > 0, "Traceback" in said, drafts(run.path)) == (True, False, []), said
        cli(*cv, run.path)
        assert run.oof.equals(unbroken.oof)
        assert not drafts(run.path)

    # The first is too small for TensorBoard's log, the second for the weights, and the third for the training state.
    for largest_file in (8_000, 60_000, 150_000):
        process = victim.start([*cv, tmp_path / "full"], tmp_path / "log", largest_file)
        process.join()
        assert "The disk is full" in (said := (tmp_path / "log").read_text())
        assert (process.exitcode, "Traceback" in said, drafts(tmp_path / "full")) == (1, False, [])
    cli(*cv, tmp_path / "full")
    assert rl.Run(tmp_path / "full").oof.equals(unbroken.oof)


@pytest.mark.parametrize(
    ("whom", "how", "status", "message"),
    [
        ("parent", signal.SIGKILL, -9, ""),
        ("parent", signal.SIGTERM, 143, "Stopped. Repeat the command"),
        ("parent", signal.SIGINT, 130, "Stopped. Repeat the command"),
        ("child", signal.SIGKILL, 1, "Fold 0 was ended by SIGKILL. Finished work is kept"),
    ],
)
def test_no_process_outlives_a_stopped_command(whom, how, status, message, tmp_path):
    os.mkfifo(tmp_path / "pipe")  # the child waits for it for ever
    script = "import sys, functools, pathlib; from readability_lightning.cli import main, commands\n"
    script += "from readability_lightning.jobs.launch import launch\n"
    script += "job = functools.partial(main.main, ['inspect', sys.argv[2]])\n"
    script += "commands.train = lambda *_: launch({'Fold 0': job}, pathlib.Path(sys.argv[2]).parent)\n"
    parent = start("-c", script + "sys.exit(main.main())", "cv", tmp_path / "pipe")
    with (tmp_path / "pipe").open("w"):
        (child,) = psutil.Process(parent.pid).children()
        os.kill({"parent": parent, "child": child}[whom].pid, how)
        _, error = parent.communicate(timeout=200)  # the child holds these pipes too
    assert (parent.returncode, message in error, "Traceback" in error) == (status, True, False)


def test_a_stopped_score_leaves_the_earlier_file_and_no_other(trained, cli, tmp_path, monkeypatch):
    calls, whole = [], NeuralScorer.values

    def stopping(self, corpus):
        calls.append({path.name for path in tmp_path.iterdir()})
        if len(calls) == 3:
            os.kill(os.getpid(), signal.SIGTERM)
        return whole(self, corpus)

    monkeypatch.setattr(tables, "CHUNK", 1000)
    monkeypatch.setattr(NeuralScorer, "values", stopping)
    tiny.rated_texts().to_csv(tmp_path / "new.csv")
    (tmp_path / "scores.csv").write_text("earlier")
    cli("score", trained().path, tmp_path / "new.csv", "--out", tmp_path / "scores.csv", status=143)
    assert calls[-1] == {path.name for path in tmp_path.iterdir()} == {"new.csv", "scores.csv"}
    assert (tmp_path / "scores.csv").read_text() == "earlier"


def test_out_of_memory_names_the_settings(cli, recipe, tmp_path, monkeypatch):
    monkeypatch.setattr(Learner, "training_step", lambda *args: torch.empty(2**60, dtype=torch.uint8))
    error = cli("fit", *recipe(), "--out", tmp_path, status=1).err
    assert all(text in error for text in ("Out of memory", "--data.batch_size", "--model.window"))


def test_each_damaged_file_is_named_or_not_needed(probed, tmp_path):
    run = rl.Run(shutil.copytree(rl.stack(probed(), out=tmp_path / "stack").path, tmp_path / "run"))
    tiny.rated_texts(4, seed=1).to_csv(tmp_path / "new.csv")
    expected, refused = rl.evaluate(run, tmp_path / "new.csv"), 0
    for path in (path for path in sorted(run.path.rglob("*")) if path.is_file() and path.stat().st_size):
        content = path.read_bytes()
        for damaged in (content[: len(content) // 2], b"[]"):
            path.write_bytes(damaged)
            try:
                assert rl.evaluate(run, tmp_path / "new.csv") == expected
            except rl.UserError as error:
                assert str(run.path) in str(error)
                refused += 1
        path.write_bytes(content)
    assert refused >= 20


def test_a_flipped_bit_in_the_weights_is_noticed(probed, tmp_path):
    path = shutil.copytree(probed().path, tmp_path / "run") / "fold-0" / "head.safetensors"
    path.write_bytes((content := path.read_bytes())[:-1] + bytes([content[-1] ^ 1]))
    with pytest.raises(rl.UserError, match=r"head\.safetensors has changed"):
        rl.load(tmp_path / "run")


def test_code_that_comes_with_a_model_is_not_run(trained, backbone, cli, recipe, tmp_path):
    run, code = shutil.copytree(trained().path, tmp_path / "run"), f"open({str(tmp_path / 'ran')!r}, 'w')"
    for folder in (run / "fold-0" / "model", shutil.copytree(backbone(), tmp_path / "backbone")):
        (folder / "theirs.py").write_text(code)
        theirs = {"model_type": "theirs", "auto_map": {"AutoConfig": "theirs.Config", "AutoModel": "theirs.Model"}}
        (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | theirs))
    cli("score", run, "sample:readability/new.csv", status=2)
    cli("fit", *recipe(), "--model.backbone", tmp_path / "backbone", "--out", tmp_path / "new", status=2)
    (run / "config.yaml").write_text(f"data: !!python/object/apply:exec [{json.dumps(code)}]")
    assert "config.yaml is damaged" in cli("score", run, "sample:readability/new.csv", status=2).err
    assert not (tmp_path / "ran").exists()


def test_a_run_of_format_1_opens_whole(trained, cli, recipe, tmp_path):
    run = rl.Run(shutil.copytree(trained().path, tmp_path / "run"))
    manifest = {key: value for key, value in run.manifest_as_written.items() if key not in ("profile", "textless")}
    manifest |= {"format": 1, "target": {key: manifest["target"][key] for key in ("type", "levels", "margin")}}
    run.config_file.write_text(yaml.safe_dump({key: value for key, value in run.config.items() if key != "speed"}))
    manifest["checksums"]["config.yaml"] = checksum(run.config_file)
    run.manifest_file.write_text(json.dumps(manifest))
    new, shared = tiny.rated_texts(5, seed=1), ["id", "score", "low", "high", "problem"]
    mix = rl.blend([run, trained()], out=tmp_path / "mix", weights="equal")
    for model in (run, mix):
        assert rl.load(model).predict(new)[shared].equals(rl.load(trained()).predict(new)[shared])
    assert "Out-of-fold" in cli("cv", "--config", run.config_file, "--out", run.path).out


@pytest.mark.parametrize(("task", "stored"), [("readability", "412b1164b5a5a2f8"), ("discourse", "9b297c5baa39b752")])
def test_data_hashes_stay_as_stored_runs_have_them(task, stored):
    data = read_labelled(get_task(task), get_task(task).data_settings(path=f"sample:{task}/train.csv"))
    assert data.corpus.fingerprint().startswith(stored)


def test_a_file_in_the_working_folder_replaces_no_library_in_a_child(tmp_path, monkeypatch):
    (tmp_path / "random.py").write_text("raise SystemExit(7)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    launch({"Touching": (tmp_path / "touched").touch}, tmp_path)
    assert (tmp_path / "touched").exists()


def test_ctrl_c_while_torch_saves_is_not_taken_for_a_full_disk(capsys):
    class Interrupted(io.BytesIO):
        done = False

        def write(self, data):
            if len(data) > 10_000 and not self.done:
                self.done = True
                raise KeyboardInterrupt
            return super().write(data)

    assert exit_status(lambda: torch.save(torch.zeros(10_000), Interrupted())) == 130
    assert "Repeat the command" in capsys.readouterr().err
