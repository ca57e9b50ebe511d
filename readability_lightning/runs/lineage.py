"""Runs that are built on runs: checksums, and the copies that make a stack or blend self-contained."""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from readability_lightning.core.errors import UserError, require
from readability_lightning.data.duplicates import DuplicateIndex
from readability_lightning.data.tables import PathLike
from readability_lightning.runs.atomic import replacing
from readability_lightning.runs.folder import Run
from readability_lightning.runs.indexes import load_indexes
from readability_lightning.runs.manifest import Parent
from readability_lightning.runs.stored import checksum

NOT_CONTENT = {"logs", "unfinished", "rounds", "dataframes"}


def checksums(run: Run) -> dict[str, str]:
    """The SHA-256 of each file that belongs to the run's content, by path. Logs and work in progress do not."""
    paths = {path.relative_to(run.path): path for path in sorted(run.path.rglob("*")) if path.is_file()}
    return {
        name.as_posix(): checksum(path)
        for name, path in paths.items()
        if path != run.plan_file and not any(part in NOT_CONTENT or part.startswith(".") for part in name.parts)
    }


def digest(run: Run) -> str:
    """A hash that identifies a finished run, wherever it is. It covers every file, through the checksums."""
    return digest_of(run.manifest_as_written)


def digest_of(manifest: Mapping[str, object]) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


def open_parent(path: PathLike, out: Run) -> Run:
    """A finished run of one task, to build `out` on."""
    run = open_source(path, out)
    if any(part.manifest.task != run.manifest.task for part in with_copies(run)):
        raise UserError(
            f"{run.path} is a chain. Name one of its two runs: {' or '.join(str(part.path) for part in embedded(run))}."
        )
    return run


def open_source(path: PathLike, out: Run) -> Run:
    """A finished run whose files are as it wrote them, to make `out` from."""
    run = Run.open(path)
    home = run.path.resolve()
    require(not out.path.resolve().is_relative_to(home), f"--out is in {run.path}, which is never changed.")
    run.refuse_if_exported()
    run.verify()
    return run


def describe(parents: Sequence[Run]) -> list[Parent]:
    return [Parent(str(parent.path), digest(parent)) for parent in parents]


def ancestor_seconds(parents: Sequence[Run]) -> dict[str, float | None]:
    seconds: dict[str, float | None] = {}
    for parent in parents:
        seconds |= parent.manifest.ancestor_seconds | {digest(parent): parent.manifest.seconds}
    return seconds


def backbone_weights(backbone: str) -> dict[str, object]:
    """For a manifest's `stage`. It identifies a backbone that `pretrain` wrote, which may later be replaced."""
    run = Run(Path(backbone))
    return {"backbone_weights": run.manifest.checksums.get("model.safetensors")} if run.finished else {}


def inherited(parents: Sequence[Run]) -> pd.DataFrame:
    """The content of inherited.csv: the hash of each text whose label trained or validated these runs."""
    trained, validated = (set().union(*sets) for sets in zip(*(parent.seen() for parent in parents), strict=True))
    uses = dict.fromkeys(validated, "validated") | dict.fromkeys(trained, "trained")
    return pd.DataFrame(sorted(uses.items()), columns=["text_hash", "use"])


def inherited_indexes(parents: Sequence[Run]) -> list[DuplicateIndex]:
    return list({index.digest: index for parent in parents for index in load_indexes(parent.path)}.values())


def embed(run: Run, parents: Sequence[Run]) -> None:
    """Copy the parents in. Links would save space, but would let a change to a parent change this run."""
    for index, parent in enumerate(parents):
        copy_run(parent, run.path / "parents" / str(index))


def copy_run(run: Run, folder: Path) -> None:
    """Its content, unless the folder is there already."""
    if not folder.exists():
        with replacing(folder) as draft:
            for name in [*run.manifest.checksums, run.manifest_file.name]:
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(run.path / name, draft / name)


def with_copies(run: Run) -> list[Run]:
    """The run, and each ancestor of which it holds a copy. A student holds none of its teacher."""
    holds = (run.path / "parents").is_dir() or any(parent.folder for parent in run.manifest.parents)
    return [run, *(found for parent in (embedded(run) if holds else []) for found in with_copies(parent))]


def embedded(run: Run) -> list[Run]:
    """The copies of its parents that a run holds."""
    parents = []
    for index, expected in enumerate(run.manifest.parents):
        inside = Path(expected.folder or f"parents/{index}")
        require(inside.parts and not inside.anchor and ".." not in inside.parts, f"{run.manifest_file} is damaged.")
        folder = run.path / inside
        require(folder.is_dir(), f"{folder} is missing. Copy the whole run folder.")
        parents.append(Run.open(folder))
        require(digest(parents[-1]) == expected.digest, f"{folder} is not the run that {run.path} was built on.")
    return parents
