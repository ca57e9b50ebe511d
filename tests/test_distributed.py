"""Real processes, on loopback."""

import lightning.pytorch.utilities
import lightning_utilities.core.rank_zero
import numpy as np
import pytest
import tiny
import torch
import transformers
from probes import ScaledHalf, add, events
from processes import ENVIRONMENT, command, finish, free_port, start
from recipes import parsed
from reference_loop import AWP, assert_matches
from safetensors.torch import load_file

import readability_lightning as rl
from readability_lightning.jobs.launch import share_of_machine
from readability_lightning.training.trainer import bare_trainer

PLAIN = [add("reference_loop.PlainSGD"), "--best_checkpoint.enabled=false", "--trainer.accumulate_grad_batches=2"]
NODES = ["--config=overlays/ddp", "--trainer.num_nodes=2", "--trainer.devices=1"]


def assert_ranks_agree(folder):
    assert events(folder, "checksum", rank=0)[-1] == events(folder, "checksum", rank=1)[-1]


def test_cv_under_ddp_predicts_every_row_once(recipe, tmp_path, monkeypatch):
    """Through the Python API, with bf16, accumulation and all three callbacks, on folds that ranks cannot halve."""
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", ENVIRONMENT["GLOO_SOCKET_IFNAME"])
    configs = [recipe()[1], "overlays/ddp", "overlays/bf16", "overlays/awp"]
    overrides = {"data.folds": 2, "data.batch_size": 2, "validation.every": 3}
    overrides |= {"trainer.devices": 2, "trainer.accumulate_grad_batches": 2}
    run = rl.cross_validate(configs, out=tmp_path / "run", overrides=overrides)

    table, oof = tiny.rated_texts()[1:], run.oof
    assert oof["id"].tolist() == table["id"].tolist()
    assert sorted(oof["fold"].value_counts()) == [29, 30]
    scorer = rl.load(run)
    for fold in (0, 1):
        rows = (oof["fold"] == fold).to_numpy()
        again = scorer.values(scorer.read(table[rows], {}), fold)
        np.testing.assert_allclose(again[:, 0], oof["score"][rows], atol=0.03)
    assert oof["score"].std() > 0.1
    assert run.metrics["rmse"] == pytest.approx(np.sqrt(np.mean((oof["score"] - table["target"].to_numpy()) ** 2)))


def test_two_torchrun_nodes_with_awp_equal_a_plain_loop(recipe, parts, tmp_path):
    port = free_port()
    torchrun = ["-m", "torch.distributed.run", "--nnodes=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    args = ["fit", *recipe(), "--out", tmp_path / "run", *NODES, *AWP, *PLAIN, "--trainer.max_steps=3"]
    args += [add("probes.Record", folder=tmp_path / "seen")]
    outputs = finish(
        *(start(*torchrun, f"--node-rank={node}", "-m", "readability_lightning", *args) for node in (0, 1))
    )
    assert ["Out-of-fold" in out for out, _ in outputs] == [True, False]
    assert_ranks_agree(tmp_path / "seen")
    assert_matches(rl.load(tmp_path / "run").network(0), parts, steps=3, accumulate=2, ranks=2)


def test_two_slurm_tasks_with_awp_and_fp16_resume_to_equal_a_plain_loop_on_discourse(recipe, parts, tmp_path):
    options = [*AWP, *PLAIN, "--trainer.plugins=probes.ScaledHalf", "--trainer.max_steps=3", "--data.batch_size=1"]
    options += [add("probes.Record", folder=tmp_path / "seen"), "--resume.every=1"]
    options += [add("probes.Stop", marker=tmp_path / "killed", epoch=0, batch=3, how="SIGKILL")]
    args = ["-m", "readability_lightning", "fit", *recipe("discourse"), "--out", tmp_path / "run", *NODES, *options]

    def srun():
        job = {"SLURM_NTASKS": "2", "SLURM_JOB_NAME": "test", "SLURM_JOB_ID": "1", "SLURM_LOCALID": "0"}
        job |= {"SLURM_NTASKS_PER_NODE": "1", "SLURM_NNODES": "2"}
        job |= {"SLURM_NODELIST": "127.0.0.1", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()}
        return [start(*args, SLURM_PROCID=rank, SLURM_NODEID=rank, **job) for rank in "01"]

    for task in srun():
        task.communicate(timeout=400)
        assert task.returncode != 0
    assert (tmp_path / "killed").exists()
    finish(*srun())
    assert [event["step"] for event in events(tmp_path / "seen", "rows")] == [0, 1, 1, 1, 2, 2, 3]
    assert_ranks_agree(tmp_path / "seen")
    loop = {"steps": 3, "accumulate": 2, "ranks": 2, "dtype": torch.float16, "scale": ScaledHalf.SCALE}
    network = rl.load(tmp_path / "run").network(0)
    assert_matches(network, lambda: parts("--data.batch_size=1", task="discourse"), **loop)


def test_pretraining_spreads_over_two_devices_in_a_slurm_job_of_one_task(recipe, backbone, tmp_path):
    job = {"SLURM_NTASKS": "1", "SLURM_JOB_NAME": "test", "SLURM_PROCID": "0", "SLURM_LOCALID": "0"}
    seen, out = tmp_path / "seen", tmp_path / "backbone"
    args = ["pretrain", *recipe(), "--config=overlays/ddp", "--trainer.devices=2", "--trainer.max_steps=4"]
    args += ["--resume.every=2", add("probes.Record", folder=seen), "--out", out]
    ((said, _),) = finish(start("-m", "readability_lightning", *args, SLURM_NODEID="0", **job))
    assert said.count("--model.backbone") == 1
    first, second = ({row for event in events(seen, "rows", rank) for row in event["rows"]} for rank in (0, 1))
    assert first.isdisjoint(second)
    assert_ranks_agree(seen)
    rl.Run(out).verify()
    name, trained = "embeddings.word_embeddings.weight", transformers.AutoModel.from_pretrained(out).state_dict()
    assert not torch.equal(trained[name], load_file(backbone() / "model.safetensors")[name].float())


def test_two_nodes_in_a_slurm_job_of_one_task_are_refused(cli, recipe, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_NTASKS", "1")
    assert "--ntasks-per-node" in cli("fit", *recipe(), *NODES, "--out", tmp_path, status=2).err


def test_folds_side_by_side_equal_folds_in_turn(cli, recipe, tmp_path, in_process):
    args = ["cv", *recipe(), "--data.folds=2", "--trainer.enable_progress_bar=true", "--out"]
    cli(*args, tmp_path / "serial")
    out, error = command(*args, tmp_path / "parallel", "--jobs=2")
    assert rl.Run.open(tmp_path / "parallel").oof.equals(rl.Run.open(tmp_path / "serial").oof)
    assert out.count("Out-of-fold") == 1
    assert [line for line in error.replace("\x1b[A", "").splitlines() if line.strip() and "step" not in line] == []


def test_jobs_get_their_own_gpus_and_threads(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 16)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7")

    def gpus(jobs):
        return [share_of_machine(place, jobs)["CUDA_VISIBLE_DEVICES"] for place in range(jobs)]

    assert gpus(2) == ["4,5", "6,7"]
    assert gpus(5) == ["4", "5", "6", "7", "4"]
    assert share_of_machine(1, 5)["OMP_NUM_THREADS"] == "3"


def test_torchrun_inside_a_slurm_job_decides_the_rank(recipe, monkeypatch):
    environment = {"SLURM_NTASKS": "1", "SLURM_PROCID": "0", "SLURM_LOCALID": "0", "SLURM_JOB_NAME": "test"}
    environment |= {"TORCHELASTIC_RUN_ID": "1", "RANK": "1", "LOCAL_RANK": "1", "GROUP_RANK": "0", "WORLD_SIZE": "2"}
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    for marker in (lightning.pytorch.utilities.rank_zero_only, lightning_utilities.core.rank_zero.rank_zero_only):
        monkeypatch.setattr(marker, "rank", 0, raising=False)  # the Trainer sets it for the whole process
    settings = parsed(*recipe(), "--config=overlays/ddp", "--trainer.devices=2").trainer
    assert bare_trainer(settings).global_rank == 1


def test_a_whole_cv_under_torchrun_is_refused(cli, recipe, tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert "cv --only FOLD" in cli("cv", *recipe(), "--out", tmp_path, status=2).err
