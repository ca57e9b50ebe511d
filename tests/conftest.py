import os

os.environ |= {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}

import functools
import gc
import inspect
import pickle
import signal
from types import SimpleNamespace

import numpy as np
import pytest
import tiny
import torch
import yaml
from hypothesis import settings
from recipes import parsed
from torch.utils.tensorboard import writer

import readability_lightning as rl
from readability_lightning.cli.main import main
from readability_lightning.cli.process import exit_status
from readability_lightning.jobs import launch
from readability_lightning.kinds.auto import measuring
from readability_lightning.learners import trees
from readability_lightning.runs.folder import Run
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.training.fold import FoldJob

gc.freeze()  # or every collection walks the libraries' million objects
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would its children
settings.register_profile("quick", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("quick")

# Fixed costs that tiny runs would pay hundreds of times.
measuring.SECONDS = 0
measuring._layer_rate, measuring._int8_rate = map(functools.cache, (measuring._layer_rate, measuring._int8_rate))
trees.MOST_ROUNDS = 150  # on noiseless tables, early stopping comes late
writer.figure_to_image = lambda figure, close: np.zeros((3, 1, 1), np.uint8)  # test_callbacks draws a real one
inspect.getsource = functools.cache(inspect.getsource)  # the parser reads the source of Lightning's Trainer


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    return functools.cache(lambda family="bert": tiny.save_backbone(tmp_path_factory.mktemp(family), family))


@pytest.fixture(scope="session")
def recipe(tmp_path_factory, backbone):
    """Arguments that train a tiny model on a task's learnable table."""

    @functools.cache
    def arguments(task="readability"):
        folder = tmp_path_factory.mktemp(task)
        tiny.TABLES.get(task, tiny.marked_essays)().to_csv(folder / "train.csv", index=False)
        config = {
            "task": task,
            "data": {"path": str(folder / "train.csv"), "folds": 3, "batch_size": 4},
            "model": {"backbone": str(backbone()), "lr": 3e-3, "head_lr": 5e-3, "window": 32, "window_context": 4},
            "trainer": {"max_epochs": 2, "accelerator": "cpu", "enable_progress_bar": False},
        }
        (folder / "tiny.yaml").write_text(yaml.safe_dump(config))
        return ("--config", str(folder / "tiny.yaml"))

    return arguments


def _launch_here(jobs, scratch, at_once=1, deadline=None):
    for job in jobs.values():
        assert exit_status(pickle.loads(pickle.dumps(job))) == 0


@pytest.fixture
def in_process(monkeypatch):
    """Train folds here, which saves each child's imports."""
    monkeypatch.setattr(launch, "launch", _launch_here)


@pytest.fixture
def cli(capsys):
    """Run a command, which must end with `status`."""

    def run(*args, status=0):
        capsys.readouterr()
        actual = main([str(arg.path if isinstance(arg, Run) else arg) for arg in args])
        output = capsys.readouterr()
        assert actual == status, output.err
        return output

    return run


@pytest.fixture
def fit(cli, recipe, tmp_path):
    def run(*overrides, task="readability", out="run"):
        cli("fit", *recipe(task), "--out", tmp_path / out, *overrides)
        return Run.open(tmp_path / out)

    return run


@pytest.fixture(scope="session")
def trained(recipe, tmp_path_factory):
    """A task's finished cross-validation, with a hold-out. Tests must not change it."""

    @functools.cache
    def run(task="readability"):
        out = tmp_path_factory.mktemp("trained") / "run"
        options = ["--trainer.max_epochs=8", "--data.holdout=0.1", "--validation.every=20", f"--out={out}"]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(launch, "launch", _launch_here)
            assert main(["cv", *recipe(task), *options]) == 0
        return Run.open(out)

    return run


@pytest.fixture(scope="session")
def probed(recipe, tmp_path_factory):
    """A probe on the folds of `trained`."""

    @functools.cache
    def run(task="readability"):
        return rl.probe(recipe(task)[1], out=tmp_path_factory.mktemp("probed") / "run", overrides={"data.holdout": 0.1})

    return run


@pytest.fixture(scope="session")
def on_rubric(recipe, tmp_path_factory):
    """A finished run of `features`, `probe` or `cross_validate` on two traits of essays."""

    @functools.cache
    def run(command="features"):
        settings = tiny.RUBRIC | {"trainer.max_epochs": 4, "data.batch_size": 8, "model.window": 64}
        out = tmp_path_factory.mktemp("rubric") / "run"
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(launch, "launch", _launch_here)
            return getattr(rl, command)(recipe()[1], tiny.rated_essays(), out=out, overrides=settings)

    return run


@pytest.fixture
def parts(recipe):
    """A fold's module and data, ready for a Trainer."""

    def build(*overrides, task="readability"):
        settings, run = parsed(*recipe(task), *overrides), Run("unused")
        rows = TrainingData.read(settings.task, settings.data, run)
        module, data = FoldJob(settings, rows, 0, run.fold(0)).assemble()
        return SimpleNamespace(recipe=settings, corpus=rows.corpus, module=module, network=module.network, data=data)

    return build
