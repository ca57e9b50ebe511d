"""Starting or continuing a run: one folder never mixes two configs or two data sets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from filelock import FileLock, Timeout

from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.nested import flatten
from readability_lightning.core.task import Task
from readability_lightning.data.duplicates import DuplicateIndex
from readability_lightning.runs.atomic import write_csv, write_json, write_text
from readability_lightning.runs.folder import FORMAT, Run
from readability_lightning.runs.indexes import save_indexes

ELSEWHERE = "Repeat the original command to continue it, or choose another --out."


def free_settings(task: Task) -> set[str]:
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
    """The folder is new, empty or a run."""
    require(not run.path.is_file(), f"{run.path} is a file. --out names a folder.")
    # The lock file is a run's first, so a folder that lacks it and a manifest is someone else's.
    names = {path.name for path in run.path.glob("*")}
    require(
        names & {".lock", run.plan_file.name, run.manifest_file.name} or not names,
        f"{run.path} holds files that are not a run. Choose a new or empty folder for --out.",
    )


def claim(
    run: Run,
    plan: dict[str, Any],
    config: dict[str, Any],
    free: set[str],
    indexes: Sequence[DuplicateIndex] = (),
    **tables: pd.DataFrame,
) -> None:
    """Start the run, or check that the one in the folder is the same.

    Args:
        run: The folder.
        plan: The manifest, as far as it is known before training.
        config: The resolved config.
        free: Dotted names of settings that may differ between attempts.
        indexes: These recognise near-duplicates of the run's texts.
        tables: CSV files to start the run with, by name.
    """
    check_usable(run)
    with run_lock(run):
        if run.started:
            _check_same(run, plan, config, free)
            return
        write_text(run.config_file, yaml.safe_dump(config, sort_keys=False))
        for name, table in tables.items():
            write_csv(run.path / f"{name}.csv", table)
        save_indexes(indexes, run.path)
        write_json(run.plan_file, {"format": FORMAT, **plan})


def _check_same(run: Run, plan: dict[str, Any], config: dict[str, Any], free: set[str]) -> None:
    manifest = run.manifest
    require(run.kind == plan["kind"], f"{run.path} holds a {run.kind} run, not a {plan['kind']} run. {ELSEWHERE}")
    require(run.exported == bool(plan.get("exported")), f"{run.path} holds another kind of run. {ELSEWHERE}")
    before, now = flatten(run.config | manifest["stage"]), flatten(config | plan["stage"])
    require(
        [parent["digest"] for parent in manifest["parents"]] == [parent["digest"] for parent in plan["parents"]],
        f"{run.path} was built on other runs, or on these before they changed: "
        f"{some(parent['name'] for parent in manifest['parents'])}.\nChoose another --out.",
    )
    changes = [
        f"  {key}: was {before.get(key)!r}, now {now.get(key)!r}"
        for key in sorted((before.keys() | now.keys()) - free)
        if before.get(key) != now.get(key)
    ]
    require(not changes, "\n".join([f"{run.path} holds a run with other settings:", *changes[:8], ELSEWHERE]))
    require(manifest["data_hash"] == plan["data_hash"], f"{run.path} holds a run on other data. {ELSEWHERE}")
    same_folds = manifest.get("folds_hash") == plan.get("folds_hash")
    require(same_folds, f"{run.path} holds a run on other folds. {ELSEWHERE}")
    require(
        manifest["models"] == plan["models"],
        f"{run.path} holds a run of the folds {manifest['models']}, not {plan['models']}. {ELSEWHERE}\n"
        "To train the folds of one run separately, use `cv --only FOLD`.",
    )
