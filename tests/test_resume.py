import signal
import tempfile

import pytest
import tiny
import victim
from filelock import FileLock
from probes import add, events

from readability_lightning.runs.folder import Run
from readability_lightning.training.callbacks.resume import saved_step

# All that has state: dropout, masking, AWP, the average, the validation pace and the optimiser.
STATEFUL = [
    "--model.backbone_dropout=0.1",
    "--data.mask_rate=0.1",
    "--config=overlays/awp",
    "--averaging.enabled=true",
    "--averaging.decay=0.5",
    "--validation.every=3",
    "--validation.when_below=[[99, 2]]",
    "--trainer.max_epochs=3",
    "--resume.every=1",
]


def batches(folder):
    return [(event["step"], event["rows"]) for event in events(folder, "rows")]


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def assert_same_outcome(resumed, unbroken):
    assert resumed.oof.equals(unbroken.oof)
    assert resumed.metrics["last_step"] == unbroken.metrics["last_step"]
    weights = [(run.fold(0).model / "model.safetensors").read_bytes() for run in (resumed, unbroken)]
    assert weights[0] == weights[1]
    assert not resumed.fold(0).unfinished.exists()


@pytest.mark.parametrize(
    ("accumulate", "stops"),
    [(1, [(0, 4)]), (1, [(1, 0), (1, 1)]), (1, [(2, 9)]), (3, [(0, 5), (1, 8)])],
    ids=["mid-epoch", "around an epoch's start", "at the last batch", "twice, inside a step"],
)
def test_a_stopped_run_continues_with_the_same_batches(accumulate, stops, cli, recipe, fit, tmp_path):
    options = [*STATEFUL, f"--trainer.accumulate_grad_batches={accumulate}"]
    unbroken = fit(*options, add("probes.Record", folder=tmp_path / "whole"), out="unbroken")
    options += [add("probes.Record", folder=tmp_path / "parts")]
    options += [add("probes.Stop", marker=tmp_path / f"{e}-{b}", epoch=e, batch=b) for e, b in stops]
    for _ in stops:
        assert "Repeat the command" in cli("fit", *recipe(), "--out", tmp_path / "run", *options, status=1).err
    assert_same_outcome(fit(*options), unbroken)
    whole, parts = batches(tmp_path / "whole"), batches(tmp_path / "parts")
    assert [batch for i, batch in enumerate(parts) if batch not in parts[:i]] == whole
    assert len(parts) <= len(whole) + len(stops) * (2 * accumulate)  # it did not start again


def test_weights_that_were_best_before_the_stop_are_kept(cli, recipe, fit, tmp_path):
    erratic = ["--validation.every=1", "--model.schedule_epochs=50", "--model.warmup=0", "--model.head_lr=0.2"]
    unbroken = fit(*erratic, out="unbroken")
    epoch, batch = divmod(unbroken.metrics["folds"][0]["kept_step"], 10)
    assert epoch < 2 and batch < 9  # or no state would be saved after the best step
    options = [*erratic, "--resume.every=1", add("probes.Stop", marker=tmp_path / "stop", epoch=1, batch=9)]
    cli("fit", *recipe(), "--out", tmp_path / "run", *options, status=1)
    assert_same_outcome(fit(*options), unbroken)


def test_a_killed_process_resumes(recipe, fit, tmp_path):
    unbroken = fit(*STATEFUL, add("probes.Record", folder=tmp_path / "whole"), out="unbroken")
    options = [*STATEFUL, add("probes.Record", folder=tmp_path / "parts")]
    options += [add("probes.Stop", marker=tmp_path / "killed", epoch=1, batch=5, how="SIGKILL")]
    process = victim.start(["fit", *recipe(), "--out", tmp_path / "run", *options], tmp_path / "log")
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert_same_outcome(fit(*options), unbroken)
    whole = batches(tmp_path / "whole")
    assert batches(tmp_path / "parts") == whole[:15] + whole[14:]


def test_state_is_saved_without_the_systems_temp_folder(cli, recipe, tmp_path, monkeypatch):
    stop = add("probes.Stop", marker=tmp_path / "stopped", epoch=0, batch=3)
    args = ["fit", *recipe(), "--out", tmp_path / "run", "--resume.every=1", stop]
    monkeypatch.setattr(tempfile, "mkstemp", lambda *args, **options: pytest.fail("it used the temp folder"))
    cli(*args, status=1)
    assert saved_step(Run(tmp_path / "run").fold(0).unfinished) == 2


def test_sigterm_is_a_failure_not_a_finished_run(cli, recipe, tmp_path):
    stop = add("probes.Stop", marker=tmp_path / "sent", epoch=0, batch=2, how="SIGTERM")
    before = signal.getsignal(signal.SIGTERM)
    try:
        cli("fit", *recipe(), "--out", tmp_path / "run", stop, status=1)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert "unfinished" in cli("score", tmp_path / "run", "x.csv", status=2).err


def test_folds_may_be_separate_jobs_and_finished_ones_are_skipped(cli, recipe, tmp_path, in_process):
    args = ["cv", *recipe(), "--out", tmp_path, "--trainer.max_steps=2"]
    assert "still needs the folds [0, 2]" in cli(*args, "--only", 1).out
    first = snapshot(tmp_path / "fold-1")
    summary = cli(*args).out
    assert snapshot(tmp_path / "fold-1") == first
    assert Run.open(tmp_path).metrics["rows"] == 59
    finished = snapshot(tmp_path)
    assert summary.endswith(cli(*args).out)
    assert snapshot(tmp_path) == finished


@pytest.mark.parametrize("finished", [False, True])
def test_other_settings_or_data_in_the_same_folder_are_refused(finished, cli, recipe, tmp_path, in_process):
    table = tiny.rated_texts()
    table.to_csv(tmp_path / "a.csv", index=False)
    args = [*recipe(), "--out", tmp_path / "run", "--trainer.max_steps=1", "--data.path", tmp_path / "a.csv"]
    cli("cv", *args, *([] if finished else ["--only=0"]))
    before = snapshot(tmp_path / "run")
    assert "model.lr: was 0.003, now 0.1" in cli("cv", *args, "--model.lr=0.1", status=2).err
    assert "cv --only" in cli("fit", *args, status=2).err
    table.assign(target=table["target"] * 2).to_csv(tmp_path / "a.csv", index=False)
    assert "other data" in cli("cv", *args, status=2).err
    table.to_csv(tmp_path / "moved.csv", index=False)
    cli("cv", *args[:-1], tmp_path / "moved.csv", "--only=0")
    assert snapshot(tmp_path / "run") == before


def test_a_fold_in_training_and_a_foreign_folder_are_left_alone(cli, recipe, tmp_path):
    args = ["cv", *recipe(), "--trainer.max_steps=1", "--out"]
    cli(*args, tmp_path / "run", "--only=0")
    with FileLock(tmp_path / "run/fold-1/.working"):
        assert "Another process" in cli(*args, tmp_path / "run", "--only=1", status=2).err
    assert "not a run" in cli(*args, tmp_path, "--only=0", status=2).err
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
