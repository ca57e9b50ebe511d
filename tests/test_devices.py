"""What GPUs, Windows and macOS need, as far as a CPU and stand-ins can show it."""

import os
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from lightning.pytorch import Callback
from probes import add, events
from processes import finish, start
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from readability_lightning.core.targets import Continuous
from readability_lightning.jobs import launch
from readability_lightning.learners.trees import Trees
from readability_lightning.training.datamodule import DataModule
from readability_lightning.training.module import Learner

FP16 = "--trainer.plugins=probes.ScaledHalf"


class Overflow(Callback):
    """Makes the backbone's output infinite in these training steps."""

    def __init__(self, steps: list[int]):
        self.steps = steps

    def on_train_start(self, trainer, pl_module):
        def overflow(backbone, inputs, states):
            return states * torch.inf if backbone.training and trainer.global_step + 1 in self.steps else states

        pl_module.network.backbone.register_forward_hook(overflow)


class Switches(Callback):
    """Notes torch's global switches during the training."""

    seen = None

    def on_after_backward(self, trainer, pl_module):
        Switches.seen = torch.backends.cudnn.rnn.fp32_precision, torch.are_deterministic_algorithms_enabled()


def overflow(steps):
    return add("test_devices.Overflow", steps=list(steps))


def test_fp16_skips_a_step_that_overflows(fit):
    run = fit(FP16, overflow([1, 4, 5]), "--trainer.max_steps=7", "--trainer.log_every_n_steps=1")
    curve = EventAccumulator(str(run.fold(0).logs)).Reload().Scalars("train/loss")
    assert [point.step for point in curve] == [2, 3, 6, 7]
    assert np.isfinite([run.metrics["rmse"], *(point.value for point in curve)]).all()


@pytest.mark.parametrize(
    ("options", "steps", "stops_at"),
    [
        ([], [2], 2),
        ([FP16], range(2, 30), 11),
        ([FP16], range(1, 30, 2), 21),  # the eleventh halving takes the scale from 1024 to below 1
        ([FP16, "--trainer.max_steps=3", "--data.fold=all"], [1, 2, 3], 3),
    ],
    ids=["without a scaler", "in a row", "every other step", "every step of a short run"],
)
def test_lasting_divergence_stops_the_run(options, steps, stops_at, cli, recipe, tmp_path):
    args = [*recipe(), "--trainer.max_epochs=3", *options, overflow(steps), "--out", tmp_path]
    assert f"The loss turned NaN or infinite at step {stops_at}." in cli("fit", *args, status=1).err


@pytest.mark.parametrize("tf32", [True, False])
def test_tf32_reaches_cudnns_recurrent_layers_while_training(tf32, fit):
    fit(f"--speed.tf32={str(tf32).lower()}", add("test_devices.Switches"), "--trainer.max_steps=1")
    assert (Switches.seen[0] == "tf32") == tf32
    assert torch.backends.cudnn.rnn.fp32_precision == "tf32"


@pytest.mark.parametrize("limit", [[], ["--trainer.limit_val_batches=0.4"]])
def test_a_gpus_larger_validation_batches_change_neither_pace_nor_predictions(limit, fit, tmp_path, monkeypatch):
    seen = []
    for on_gpu in (False, True):
        monkeypatch.setattr(DataModule, "_on_gpu", on_gpu)
        fit("--validation.every=auto", *limit, add("probes.Record", folder=tmp_path / f"{on_gpu}"), out=f"{on_gpu}-run")
        seen.append({event["step"]: event["score"] for event in events(tmp_path / f"{on_gpu}", "score")})
    assert len(seen[0]) > 1 and seen[1] == pytest.approx(seen[0], abs=1e-5)


def test_deterministic_algorithms_can_be_asked_for(fit, monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", "")  # Lightning sets it
    try:
        fit("--trainer.deterministic=true", add("test_devices.Switches"), "--trainer.max_steps=1", task="discourse")
    finally:
        torch.use_deterministic_algorithms(False)
    assert (Switches.seen[1], os.environ["CUBLAS_WORKSPACE_CONFIG"]) == (True, ":4096:8")


def test_the_compiled_backbone_is_not_run_after_the_training(fit, tmp_path, monkeypatch):
    """The anchor is scored once more before saving, when the network has left the GPU."""
    ended = []

    def compiled(function, **options):
        def call(*args, **kwargs):
            ended.append((tmp_path / "seen").exists() and bool(events(tmp_path / "seen", "checksum")))
            return function(*args, **kwargs)

        return call

    monkeypatch.setattr(torch, "compile", compiled)
    fit("--speed.compile=true", add("probes.Record", folder=tmp_path / "seen"), "--trainer.max_steps=2")
    assert set(ended) == {False}


@pytest.mark.parametrize(
    ("message", "advice"),
    [
        ("The NVIDIA driver on your system is too old (found version 12040). Please update", "Update the driver"),
        ("CUDA error: CUDA driver version is insufficient for CUDA runtime version", "Update the driver"),
        ("CUDA error: no kernel image is available for execution on the device\nCUDA kernel", "no code for this GPU"),
    ],
)
def test_an_old_driver_or_card_is_diagnosed(message, advice, cli, recipe, tmp_path, monkeypatch):
    def fail(*args):
        raise RuntimeError(message)

    monkeypatch.setattr(Learner, "training_step", fail)
    error = cli("fit", *recipe(), "--out", tmp_path, status=2).err
    assert all(text in error for text in (message.splitlines()[0], advice, "CUDA_VISIBLE_DEVICES"))


def test_on_windows_a_child_polls_its_parents_pipe_and_never_waits_on_it(monkeypatch):
    seen = []

    def peek(handle):
        seen.append(handle)
        if len(seen) == 3:
            raise BrokenPipeError

    monkeypatch.setitem(sys.modules, "_winapi", SimpleNamespace(PeekNamedPipe=peek))
    monkeypatch.setitem(sys.modules, "msvcrt", SimpleNamespace(get_osfhandle={0: "stdin"}.get))
    monkeypatch.setattr(launch, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(launch, "os", SimpleNamespace(_exit=seen.append))
    launch._watch_pipe()
    assert seen == ["stdin", "stdin", "stdin", 1]


def test_without_openmp_only_a_stack_is_refused():
    script = """
import ctypes
load = ctypes.cdll.LoadLibrary
ctypes.cdll.LoadLibrary = lambda path: load("no-libomp" if "xgboost" in path else path)
import readability_lightning.workflows.stack
from readability_lightning.learners.trees import import_xgboost
print("imported")
import_xgboost()
"""
    ((out, error),) = finish(start("-c", script), status=1)
    assert out == "imported\n"
    assert "UserError: Stacks and `features` need XGBoost" in error
    assert "brew install libomp" in error


def test_trees_use_one_thread(tmp_path):
    features, true = pd.DataFrame({"x": np.arange(60.0)}), np.arange(60.0)[:, None]
    fitted, _ = Trees.fit(Continuous(), features, np.zeros((60, 1)), true % 2, np.arange(60))
    fitted.save(tmp_path)
    for booster in (*fitted.boosters, *Trees.load(Continuous(), tmp_path).boosters):
        assert '"nthread":"1"' in booster.save_config()
