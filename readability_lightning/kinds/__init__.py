"""One package for each kind of run, which trains, loads, exports and describes it. Adding a package adds the kind.

A package lists its kinds in `KINDS`. Importing it must be quick and need no torch, so its training is in a module of
its own.
"""

from __future__ import annotations

import pkgutil
import shlex
from abc import ABC, abstractmethod
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require, some
from readability_lightning.data.folds import Fold
from readability_lightning.data.tables import PathLike
from readability_lightning.runs import migrations
from readability_lightning.runs.folder import Run
from readability_lightning.runs.lineage import embedded
from readability_lightning.scoring.runtime import FLOAT32, PRECISIONS, Runtime
from readability_lightning.scoring.scorer import Scorer

if TYPE_CHECKING:
    from readability_lightning.training.loops import Loop

WEIGHTS = (".safetensors", ".onnx", ".data")
"""The endings of the files that `load` checks, since damage to them could change scores unnoticed."""
KEPT_BYTES = 4 * 2**30
"""A run with more weights than this holds one network in memory at a time, besides those on a GPU."""


class Kind(ABC):
    name: ClassVar[str]
    """The `kind` in run.json."""

    @abstractmethod
    def load(self, run: Run, runtime: Runtime) -> Scorer:
        """The scorer of a finished run or an export. The scorer also writes the run's part of an export."""

    def score_caveats(self, run: Run) -> list[str]:
        """What to know before trusting the run's out-of-fold score."""
        return migrations.score_caveats(run.manifest.format)

    def notes(self, run: Run) -> list[str]:
        """Lines to print under the scores when the run finishes."""
        return []

    def next_steps(self, run: Run) -> dict[str, str]:
        """What a user may do with the finished run, and how."""
        folder = shlex.quote(str(run.path))
        return {
            "Score new texts": f"readability-lightning score {folder} FILE",
            "See the errors": f"readability-lightning report {folder} --out report.html",
        }

    def tables(self, run: Run) -> dict[str, list[dict[str, object]]]:
        """By title, the rows of the tables that `report` shows only for this kind."""
        return {}

    def predict_in_loop(self, scorer: Scorer, rows: Corpus, fold: Fold, loop: Loop) -> np.ndarray:
        """One fold's predictions (N, K) for `validate`, `test` and `predict`, with the loop's device and precision."""
        return load(scorer.run, str(loop.trainer.strategy.root_device), loop.trainer.precision).values(rows, fold)


def kind_of(run: Run) -> Kind:
    modules = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    kinds: dict[str, Kind] = {kind.name: kind for module in modules for kind in module.KINDS}
    require(run.kind in kinds, f"{run.path} is a run of the unknown kind {some([run.kind])}. Upgrade the package.")
    return kinds[run.kind]


def load(model: PathLike, device: str | None = None, precision: str | None = None) -> Scorer:
    """Open a finished run or an export.

    Args:
        model: Its folder.
        device: A torch device such as cpu or cuda:1. By default, a GPU if there is one.
        precision: 32-true, bf16-mixed or 16-mixed. By default, the training's on a GPU that has it, and else 32-true.
    """
    require(precision in (None, *PRECISIONS), f"--precision is one of {some(PRECISIONS)}, not {some([precision])}.")
    run = Run.open(model)
    for option, value, only in (("device", device, "cpu"), ("precision", precision, FLOAT32)):
        require(
            not run.exported or value in (None, only),
            f"{run.path} is an export, which scores on the CPU as it was exported. "
            f"For --{option} {value}, name the run that it was made from.",
        )
    run.verify(WEIGHTS)
    return scorer_of(run, device, precision)


def scorer_of(run: Run, device: str | None = None, precision: str | None = None) -> Scorer:
    """Like `load`, for a run whose files the caller has checked, or is still writing."""
    weights = sum(path.stat().st_size for path in run.path.rglob("*") if path.suffix in WEIGHTS)
    return kind_of(run).load(run, Runtime(device, precision, keep=weights < KEPT_BYTES))


def load_parents(run: Run, runtime: Runtime) -> list[Scorer]:
    """The scorers of the copies that a run holds of its parents."""
    return [kind_of(parent).load(parent, runtime) for parent in embedded(run)]
