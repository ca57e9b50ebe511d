"""The commands around `fit`, on a GPU."""

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from lightning.pytorch import Callback
from probes import add
from processes import finish, start
from test_gpu import CUDA, assert_learnt

import readability_lightning as rl

pytestmark = pytest.mark.gpu
each_task = pytest.mark.parametrize("task", tiny.TABLES)
each_precision = pytest.mark.parametrize("precision", ["bf16-mixed", "16-mixed"])


def on_gpu(precision="bf16-mixed", epochs=16):
    return {"trainer.accelerator": "cuda", "trainer.precision": precision, "trainer.max_epochs": epochs}


@each_task
@each_precision
def test_a_whole_pipeline_submits_what_a_cpu_scores(task, precision, backbone, cli, tmp_path, in_process):
    options = ["--model.backbone", backbone(), "--trainer.max_epochs=1", "--data.folds=2", "--out", tmp_path]
    cli("pipeline", f"--config=pipelines/{task}-demo", CUDA, f"--trainer.precision={precision}", *options)
    on_cpu = rl.load(tmp_path / "blend", "cpu").predict(f"sample:{task}/new.csv")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "submission.csv").iloc[:, 1], on_cpu.iloc[:, 1], atol=0.1)


@each_task
def test_a_student_learns_from_labels_made_on_the_gpu(task, trained, recipe, tmp_path, in_process):
    pool = tiny.TABLES[task](seed=2)[1:].replace({"essay_id": {"^e": "p"}}, regex=True)
    assert_learnt(rl.distill(trained(task), recipe(task)[1], pool=pool, out=tmp_path, overrides=on_gpu()), task)


@each_precision
def test_a_chain_of_networks_finds_and_rates_spans(precision, recipe, tmp_path):
    segmenter = rl.fit(recipe("segmentation")[1], out=tmp_path / "segmenter", overrides=on_gpu(precision))
    rater = rl.fit(recipe("discourse")[1], tiny.marked_essays(), out=tmp_path / "rater", overrides=on_gpu(precision))
    metrics = rl.evaluate(rl.chain(segmenter, rater, out=tmp_path / "chain"), tiny.marked_essays(12, seed=1))
    assert min(metrics["f1"], metrics["ratings"]["found_and_right"]) > 0.7


@each_precision
def test_a_rubric_with_missing_ratings_is_learnt(precision, recipe, tmp_path):
    settings = tiny.RUBRIC | on_gpu(precision) | {"model.window": 64}
    run = rl.fit(recipe()[1], tiny.rated_essays(), out=tmp_path, overrides=settings)
    assert run.metrics[run.target.metric] < 0.7 * run.metrics["baseline"]


@each_task
def test_checkpointed_gradients_and_averaged_weights_learn(task, fit):
    options = ["--model.gradient_checkpointing=true", "--averaging.enabled=true", "--averaging.decay=0.8"]
    assert_learnt(fit(CUDA, "--config=overlays/bf16", *options, "--trainer.max_epochs=16", task=task), task)


@each_task
def test_validation_in_joined_batches_predicts_as_the_cpu_does(task, fit):
    run = fit(CUDA, "--best_checkpoint.enabled=false", "--speed.tf32=false", task=task)
    columns, validated = run.target.columns, pd.read_csv(run.path / "oof.csv", dtype={0: str}, index_col=0)
    scored = rl.load(run, "cpu").predict(tiny.TABLES[task]())
    np.testing.assert_allclose(
        validated[columns], scored.set_index(scored.columns[0]).loc[validated.index, columns], atol=1e-3
    )


def test_attention_builds_no_kernel_for_each_shape(fit, cli):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        run = fit(CUDA, "--config=overlays/bf16", "--model.gradient_checkpointing=true", "--trainer.max_steps=2")
        cli("validate", "--out", run, CUDA)
        rl.load(run, "cuda").predict(tiny.rated_texts(4))
    attention = {event.name for event in profile.events() if "attention" in event.name}
    assert attention and not [name for name in attention if "cudnn" in name]


@pytest.mark.parametrize("spread", ["--config=overlays/ddp", "--jobs=3"], ids=["NCCL", "side by side"])
def test_cv_learns_on_a_single_gpu(spread, recipe, tmp_path):
    args = [*recipe(), CUDA, spread, "--config=overlays/awp", "--config=overlays/fp16", "--trainer.max_epochs=12"]
    only = [] if "jobs" in spread else ["--data.folds=2", "--trainer.strategy=ddp"]
    finish(start("-m", "readability_lightning", "cv", *args, *only, "--out", tmp_path, CUDA_VISIBLE_DEVICES="0"))
    assert_learnt(tmp_path, "readability")


class Glutton(Callback):
    def on_train_batch_start(self, trainer, pl_module, batch, batch_idx):
        torch.empty(2**43, device=pl_module.device)


def test_running_out_of_gpu_memory_says_what_to_lower(cli, recipe, tmp_path):
    error = cli("fit", *recipe(), CUDA, add("test_gpu_workflows.Glutton"), "--out", tmp_path, status=1).err
    assert "Out of memory" in error and "--data.batch_size" in error
