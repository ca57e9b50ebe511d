import numpy as np
import pytest
import tiny
import torch
import yaml
from probes import add
from processes import command
from reference_loop import AWP, assert_matches, flat

import readability_lightning as rl

pytestmark = [pytest.mark.gpu, pytest.mark.parametrize("task", tiny.TABLES)]
CUDA = "--trainer.accelerator=cuda"
two_gpus = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA devices")


def assert_learnt(run, task):
    metrics = rl.evaluate(run, tiny.TABLES[task](seed=1))
    assert metrics[rl.load(run).target.metric] < 0.7 * metrics["baseline"]


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_mixed_precision_with_every_callback_learns_and_scores_as_on_a_cpu(task, precision, fit):
    options = [f"--config=overlays/{precision}", "--config=overlays/awp", "--validation.every=5"]
    run = fit(CUDA, *options, "--trainer.accumulate_grad_batches=2", "--trainer.max_epochs=16", task=task)
    assert_learnt(run, task)
    on_gpu, on_cpu = (rl.load(run, device, "32-true").predict(tiny.TABLES[task](seed=1)) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(on_gpu.iloc[:, 1:4], on_cpu.iloc[:, 1:4], atol=5e-3)


def test_awp_equals_a_plain_loop(task, fit, parts):
    options = [add("reference_loop.PlainSGD"), "--best_checkpoint.enabled=false", "--trainer.max_steps=3"]
    run = fit(CUDA, *AWP, *options, "--config=overlays/bf16", task=task)
    assert_matches(rl.load(run).network(0), lambda: parts(task=task), steps=3, dtype=torch.bfloat16, device="cuda")


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_every_family_trains_in_fp16(task, family, fit, backbone):
    run = fit(
        CUDA, "--config=overlays/fp16", "--model.backbone", backbone(family), "--trainer.max_epochs=16", task=task
    )
    assert_learnt(run, task)


def test_a_deterministic_run_resumes_to_the_same_weights(task, recipe, tmp_path):
    """In new processes, since cuBLAS reads its workspace setting only once."""
    args = ["fit", *recipe(task), CUDA, "--trainer.deterministic=true", "--resume.every=1"]
    command(*args, "--out", tmp_path / "whole")
    args += [add("probes.Stop", marker=tmp_path / "stopped", epoch=1, batch=2), "--out", tmp_path / "resumed"]
    command(*args, status=1)
    command(*args)
    whole, resumed = (rl.Run(tmp_path / name).fold(0).model / "model.safetensors" for name in ("whole", "resumed"))
    assert whole.read_bytes() == resumed.read_bytes()


def test_an_overflow_in_fp16_costs_one_step(task, fit):
    options = ["--config=overlays/fp16", add("test_devices.Overflow", steps=[3]), "--trainer.max_epochs=16"]
    assert_learnt(fit(CUDA, *options, task=task), task)


def test_without_tf32_a_step_equals_the_cpus(task, fit):
    options = [add("reference_loop.PlainSGD"), "--trainer.max_steps=1", "--speed.tf32=false"]
    runs = fit(CUDA, *options, task=task), fit(*options, task=task, out="cpu")
    torch.testing.assert_close(*(flat(rl.load(run).network(0)) for run in runs), atol=1e-5, rtol=0)


@two_gpus
@pytest.mark.parametrize("spread", ["--config=overlays/ddp", "--jobs=2"])
def test_cv_on_two_gpus_learns(task, spread, recipe, tmp_path):
    command("cv", *recipe(task), CUDA, spread, "--config=overlays/awp", "--trainer.max_epochs=16", "--out", tmp_path)
    assert_learnt(tmp_path, task)


def test_auto_trains_every_fold_in_mixed_precision(task, recipe, tmp_path):
    entries = [{"method": method, "config": recipe(task)[1], "gpu_memory": 1} for method in ("probe", "fine-tune")]
    (tmp_path / "candidates.yaml").write_text(yaml.safe_dump({"candidates": entries}))
    overrides = {"candidates": tmp_path / "candidates.yaml", "trainer.accelerator": "cuda", "data.folds": 2}
    run = rl.auto(tiny.TABLES[task](), time="1h", out=tmp_path / "run", overrides=overrides)
    members = [rl.Run(path) for path in run.path.glob("members/*")]
    assert [member.config["trainer"]["precision"].endswith("-mixed") for member in members] == [True] * 3
    assert_learnt(run, task)


def test_a_compiled_run_learns_and_exports(task, fit, tmp_path):
    run = fit(CUDA, "--speed.compile=true", "--trainer.max_epochs=16", task=task)
    assert_learnt(rl.export(run, out=tmp_path / "export"), task)
