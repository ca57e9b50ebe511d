"""The check that an output overwrites nothing that matters."""

from collections.abc import Iterable
from pathlib import Path

from readability_lightning.core.errors import require
from readability_lightning.data.folders import TRAINING_TABLE, files_under, is_text
from readability_lightning.data.tables import PathLike, locate
from readability_lightning.runs.folder import Run
from readability_lightning.tasks import get_task


def check_output(out: Path, runs: Iterable[Run], inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse an output file that belongs to a run, is the training data of one of `runs`, or is among `inputs`."""
    require(out.is_file() or not out.exists(), f"{out} is not a file. --out names the file to write.")
    for other in map(Run, out.resolve().parents):
        taken = out.exists() and other.started and other.config_file.exists()
        require(not taken, f"{out} belongs to the run {other.path}, which is never changed. Choose another --out.")
    read = list(inputs)
    for run in runs:
        inside = out.resolve().is_relative_to(run.path.resolve())
        require(not inside, f"{out} is in the folder {run.path}, which is never changed. Choose another --out.")
        read += [run.config["data"].get(key) for key in get_task(run.manifest.task).data_settings.PATHS]
    paths = [locate("/dev/stdin" if path == "-" else path).absolute() for path in read if path]
    paths += [path / TRAINING_TABLE for path in paths]
    folders = [folder for path in paths for folder in (path, path.parent / path.stem)]  # x.csv has its essays in x/
    among_texts = is_text(out) and any(out.resolve().is_relative_to(folder.resolve()) for folder in folders)
    if is_text(out) and out.exists():  # a folder may hold a link to it
        paths += [file for folder in folders if folder.is_dir() for file in files_under(folder)]
    same = out.exists() and any(path.exists() and out.samefile(path) for path in paths)
    require(not same and not among_texts, f"{out} is an input or the training data. Choose another --out.")
