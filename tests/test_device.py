"""Scoring's use of a GPU, with a pretend one that counts bytes. `test_gpu_scoring.py` needs a real one."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import yaml

import readability_lightning as rl
from readability_lightning import kinds
from readability_lightning.kinds.network import NetworkScorer
from readability_lightning.nn import device as devices
from readability_lightning.nn.backbone import Backbone
from readability_lightning.nn.batch import Batch
from readability_lightning.nn.network import Network

TEXTS = ["cat dog paradigm", "heretofore jurisdiction sun"]


@pytest.fixture
def gpu(monkeypatch):
    """All computing stays on the CPU. `free` and `activations` are in networks, and `dtypes` are autocast's."""
    gpu = SimpleNamespace(free=100, activations=0, capability=(8, 0), held=set(), moves=0, loads=0, dtypes=set())
    answer, load, autocast = Backbone.read, NetworkScorer._load, torch.autocast

    def check_room(needed):
        if len(gpu.held) + needed > gpu.free:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    def to(network, where):
        check_room(1)
        gpu.held.add(id(network.backbone))
        gpu.moves += 1

    def read(backbone, *args):
        assert id(backbone) in gpu.held
        check_room(gpu.activations)
        gpu.dtypes.add(torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else torch.float32)
        return answer(backbone, *args)

    def counted(scorer, folder):
        network = load(scorer, folder)
        gpu.loads, gpu.bytes = gpu.loads + 1, sum(tensor.nbytes for tensor in network.state_dict().values())
        return network

    monkeypatch.setattr(devices, "choose_device", lambda name: torch.device("cuda", 0))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda where: (gpu.free * gpu.bytes, 0))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda where: gpu.capability)
    monkeypatch.setattr(torch, "autocast", lambda _, *args, **options: autocast("cpu", *args, **options))
    monkeypatch.setattr(Network, "to", to)
    monkeypatch.setattr(Network, "cpu", lambda network: gpu.held.discard(id(network.backbone)))
    monkeypatch.setattr(Batch, "to", lambda batch, where: batch)
    monkeypatch.setattr(Backbone, "read", read)
    monkeypatch.setattr(NetworkScorer, "_load", counted)
    return gpu


@pytest.fixture(scope="module")
def expected(trained):
    return rl.load(trained(), "cpu").predict(TEXTS)["score"]


def as_trained_in(precision, run, folder):
    shutil.copytree(run.path, folder)
    config = run.config
    config["trainer"]["precision"] = precision
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return folder


@pytest.mark.parametrize(
    ("free", "activations", "moves", "held"),
    [(100, 1, 3, 3), (4.5, 1, 7, 2), (1.5, 0.4, 9, 1), (7, 5.5, 10, 1)],
    ids=["all fit", "two fit", "one fits", "activations leave room for one"],
)
def test_networks_stay_on_the_gpu_while_they_fit(free, activations, moves, held, trained, expected, gpu):
    gpu.free, gpu.activations = free, activations
    scorer = rl.load(trained())
    for _ in range(3):
        np.testing.assert_allclose(scorer.predict(TEXTS)["score"], expected)
    assert (gpu.loads, gpu.moves, len(gpu.held)) == (3, moves, held)
    del scorer
    assert not gpu.held


def test_a_large_run_is_read_once_if_the_gpu_holds_it(trained, gpu, monkeypatch):
    monkeypatch.setattr(kinds, "KEPT_BYTES", 0)
    scorer = rl.load(trained())
    scorer.predict(TEXTS)
    scorer.predict(TEXTS)
    assert (gpu.loads, gpu.moves) == (3, 3)


def test_a_network_too_large_for_the_gpu_is_reported(trained, gpu):
    gpu.free, gpu.activations = 1.5, 1
    with pytest.raises(torch.OutOfMemoryError):
        rl.load(trained()).predict(TEXTS)


@pytest.mark.parametrize(
    ("trained_in", "capability", "asked", "dtype"),
    [
        ("bf16-mixed", (8, 0), None, torch.bfloat16),
        ("bf16-mixed", (7, 5), None, torch.float32),
        (16, (7, 5), None, torch.float16),
        ("16-mixed", (8, 0), "32-true", torch.float32),
        (None, (8, 0), None, torch.float32),
    ],
)
def test_a_gpu_scores_in_the_precision_of_the_training(trained_in, capability, asked, dtype, trained, gpu, tmp_path):
    gpu.capability = capability
    rl.load(as_trained_in(trained_in, trained(), tmp_path / "run"), precision=asked).predict(TEXTS)
    assert gpu.dtypes == {dtype}


def test_a_cpu_scores_in_float32_unless_asked(trained, expected, tmp_path):
    run = as_trained_in("bf16-mixed", trained(), tmp_path / "run")
    assert rl.load(run, "cpu").predict(TEXTS)["score"].equals(expected)
    assert 1e-6 < (rl.load(run, "cpu", "bf16-mixed").predict(TEXTS)["score"] - expected).abs().max() < 0.05
    with pytest.raises(rl.UserError, match="one of '32-true', 'bf16-mixed', '16-mixed', not 'half'"):
        rl.load(run, precision="half")


def test_what_overflows_fp16_is_scored_in_float32(trained):
    half, full = (rl.load(trained(), "cpu", precision) for precision in ("16-mixed", "32-true"))
    for scorer in (half, full):
        scorer.network(0).backbone.model.encoder.layer[0].intermediate.dense.bias.data.fill_(1e5)
    scores = half.predict(TEXTS)["score"]
    assert scores.notna().all()
    np.testing.assert_allclose(scores, full.predict(TEXTS)["score"], atol=0.01)


def test_a_probe_encodes_in_the_trainers_precision(probed, recipe, tmp_path):
    run = rl.probe(recipe()[1], out=tmp_path, overrides={"data.holdout": 0.1, "trainer.precision": "bf16-mixed"})
    assert 1e-5 < (run.oof["score"] - probed().oof["score"]).abs().mean() < 0.05
