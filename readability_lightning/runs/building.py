"""A run's life: `building` claims its folder, locks it, says what is left to do, and seals it."""

import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version

import numpy as np
import pandas as pd
import yaml
from safetensors.numpy import load_file

from readability_lightning.core.task import Task
from readability_lightning.data.duplicates import DuplicateIndex
from readability_lightning.data.folds import Fold
from readability_lightning.runs.atomic import sync_folder, write_arrays, write_csv, write_json, write_text, write_values
from readability_lightning.runs.claim import check_same, check_usable, run_lock, working_on
from readability_lightning.runs.folder import Run
from readability_lightning.runs.indexes import save_indexes
from readability_lightning.runs.lineage import checksums
from readability_lightning.runs.manifest import Manifest

LIBRARIES = ("readability-lightning", "torch", "lightning", "transformers", "tokenizers", "scikit-learn", "wordfreq")
"""A finished run records the versions of these."""


@dataclass(frozen=True)
class Plan:
    """A run that is about to be built. Making one writes nothing."""

    run: Run
    task: Task
    manifest: Manifest
    """The manifest, as far as it is known before the work."""
    config: Mapping[str, object]
    """The content of config.yaml."""
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """CSV files to start the run with, by name."""
    indexes: Sequence[DuplicateIndex] = ()
    """These recognise near-duplicates of the run's texts."""
    conclude: Callable[[Manifest], Manifest | None] = lambda manifest: manifest
    """Writes the run's last files and completes its manifest. It returns None if work is left, such as a fold."""

    def __post_init__(self) -> None:
        check_usable(self.run)


@dataclass
class Work:
    """What a stage has while it builds its run."""

    run: Run
    manifest: Manifest
    """A stage may replace it with one that holds its results. The run is sealed with that."""

    @property
    def pending(self) -> list[Fold]:
        """The folds that no earlier attempt finished."""
        return [] if self.run.finished else self.run.pending()

    def once(self, name: str, compute: Callable[[], Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
        """Compute and save arrays, or load those that an earlier attempt saved. They stay until the run is sealed."""
        path = self.run.unfinished / f"{name}.safetensors"
        if not path.exists():
            write_arrays(path, compute())
        return load_file(path)

    def drop_pending(self) -> None:
        """Let the run finish with the folds that it has."""
        self.manifest = replace(self.manifest, models=[fold for fold in self.run.models if fold not in self.pending])
        write_json(self.run.plan_file, self.run.manifest_as_written | {"models": self.manifest.models})

    def finish_fold(self, fold: Fold, ids: np.ndarray, predicted: np.ndarray, **record: float) -> None:
        """Once a fold's model is saved: store its validation rows' predictions (N, K), and `record` as fold.json."""
        folder = self.run.fold(fold)
        assert self.manifest.target is not None
        write_values(folder.predictions("kept"), ids, predicted, self.manifest.target.columns)
        write_json(folder.record, record)


@contextmanager
def building(plan: Plan, *, shared: bool = False, seals: bool = True) -> Iterator[Work]:
    """Start the planned run, or continue it. If the block completes and no work is left, the run is sealed.

    The block also runs for a finished run, which it must leave as it is. No fold is then pending.

    Args:
        plan: The run. A folder that holds a different one is refused.
        shared: Other processes may work on the run too, each with a lock on its own fold.
        seals: False leaves the sealing to another process, as a DDP rank leaves it to the first.
    """
    run = plan.run
    with run_lock(run):
        if run.started:
            check_same(run, plan.manifest, plan.config, plan.task)
        else:
            start(plan)
    with nullcontext() if shared or run.finished else working_on(run.path):
        with _timed(run, shared) if seals else nullcontext():
            yield (work := Work(run, plan.manifest))
        if seals:
            with run_lock(run):
                if not run.finished and (manifest := plan.conclude(work.manifest)):
                    _seal(run, manifest)


@contextmanager
def _timed(run: Run, shared: bool) -> Iterator[None]:
    """Add the block's time to an unfinished run's, also if it is interrupted."""
    started, pending, idle = time.monotonic(), run.pending(), False
    try:
        yield
        idle = shared and bool(pending) and run.pending() == pending  # such as `cv --only` for a finished fold
    finally:
        if not idle and run.plan_file.exists():
            with suppress(OSError), run_lock(run):  # on a full disk, the error to report is the block's own
                if not run.finished:
                    seconds = round((run.manifest.seconds or 0) + time.monotonic() - started, 2)
                    write_json(run.plan_file, run.manifest_as_written | {"seconds": seconds})


def start(plan: Plan) -> None:
    """Write the files that a run has before any work."""
    run = plan.run
    write_text(run.config_file, yaml.safe_dump(plan.config, sort_keys=False))
    for name, table in plan.tables.items():
        write_csv(run.path / f"{name}.csv", table)
    save_indexes(plan.indexes, run.path)
    write_json(run.plan_file, plan.manifest.to_json())


def _seal(run: Run, manifest: Manifest) -> None:
    """Write run.json, which makes the run finished."""
    versions = {name: version(name) for name in LIBRARIES}
    sealed = replace(manifest, seconds=run.manifest.seconds, versions=versions, checksums=checksums(run))
    sync_folder(run.path)
    write_json(run.manifest_file, sealed.to_json())
    run.plan_file.unlink()
    shutil.rmtree(run.unfinished, ignore_errors=True)
