"""The locks on a run folder, and the checks that one folder never mixes two configs or two data sets."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.nested import flatten
from readability_lightning.core.task import Task
from readability_lightning.runs.folder import Run
from readability_lightning.runs.manifest import Manifest

ELSEWHERE = "Repeat the original command to continue it, or choose another --out."


def _free_settings(task: Task) -> set[str]:
    """What may differ when a run is continued. Files are compared by content, and the folds to train as `models`."""
    harmless = {
        "resume.every",
        "speed.tf32",
        "speed.compile",
        "trainer.enable_progress_bar",
        "trainer.log_every_n_steps",
    }
    return harmless | {f"data.{key}" for key in (*task.data_settings.PATHS, "fold")}


def run_lock(run: Run) -> FileLock:
    """Held briefly, while the files that all folds share are checked or written."""
    return FileLock(run.path / ".lock")


@contextmanager
def working_on(folder: Path) -> Iterator[None]:
    """Held for as long as a process builds a fold, or a stage its run."""
    try:
        held = FileLock(folder / ".working").acquire(blocking=False)
    except Timeout:
        raise UserError(f"Another process is training {folder}. Wait for it, or stop it first.") from None
    with held:
        yield


def check_usable(run: Run) -> None:
    """Refuse a folder that is not new, empty or a run, since it holds someone else's files."""
    require(not run.path.is_file(), f"{run.path} is a file. --out names a folder.")
    # The lock file is a run's first, so a folder that lacks it and a manifest is someone else's.
    names = {path.name for path in run.path.glob("*")}
    require(
        names & {".lock", run.plan_file.name, run.manifest_file.name} or not names,
        f"{run.path} holds files that are not a run. Choose a new or empty folder for --out.",
    )


def check_same(run: Run, planned: Manifest, config: Mapping[str, object], task: Task) -> None:
    """The run that the folder holds is the planned one, with this config."""
    found = run.manifest
    require(found.kind == planned.kind, f"{run.path} holds a {found.kind} run, not a {planned.kind} run. {ELSEWHERE}")
    require(found.exported == planned.exported, f"{run.path} holds another kind of run. {ELSEWHERE}")
    require(
        [parent.digest for parent in found.parents] == [parent.digest for parent in planned.parents],
        f"{run.path} was built on other runs, or on these before they changed: "
        f"{some(parent.name for parent in found.parents)}.\nChoose another --out.",
    )
    before, now = flatten(run.config | found.stage), flatten({**config, **planned.stage})
    changes = [
        f"  {key}: was {before.get(key)!r}, now {now.get(key)!r}"
        for key in sorted((before.keys() | now.keys()) - _free_settings(task))
        if before.get(key) != now.get(key)
    ]
    require(not changes, "\n".join([f"{run.path} holds a run with other settings:", *changes[:8], ELSEWHERE]))
    require(found.data_hash == planned.data_hash, f"{run.path} holds a run on other data. {ELSEWHERE}")
    require(found.folds_hash == planned.folds_hash, f"{run.path} holds a run on other folds. {ELSEWHERE}")
    require(
        found.models == planned.models,
        f"{run.path} holds a run of the folds {found.models}, not {planned.models}. {ELSEWHERE}\n"
        "To train the folds of one run separately, use `cv --only FOLD`.",
    )
