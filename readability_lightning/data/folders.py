"""Folders as input: the texts in them, or the train.csv that a data set's folder stands for."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from readability_lightning.core.errors import require, some
from readability_lightning.data import formats
from readability_lightning.data.documents import DOCUMENT_SUFFIXES, PLAIN_SUFFIXES
from readability_lightning.data.text import readable

TEXT_SUFFIXES = (*PLAIN_SUFFIXES, *DOCUMENT_SUFFIXES)
_KINDS = ".txt, .md, .docx, .odt, .pdf or .html"
TRAINING_TABLE = "train.csv"


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """Without hidden ones, such as those that macOS adds to an archive, or Word beside an open document."""
    with readable(folder), os.scandir(folder) as entries:
        return sorted(
            (entry for entry in entries if not entry.name.startswith((".", "~$"))), key=lambda entry: entry.name
        )


def files_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """A folder's own files, then those of its subfolders. A link back to a folder `above` is not followed."""
    entries, above = _entries(folder), (*above, folder.resolve())
    yield from (Path(entry) for entry in entries if entry.is_file())
    for subfolder in (Path(entry) for entry in entries if entry.is_dir()):
        if subfolder.resolve() not in above:
            yield from files_under(subfolder, above)


def is_text(file: Path) -> bool:
    return file.suffix.lower() in TEXT_SUFFIXES


def is_data_set(folder: Path) -> bool:
    """It has a train.csv, and no plain texts beside it but a README or licence. Texts in subfolders are the table's."""
    if not (folder / TRAINING_TABLE).is_file():
        return False
    texts = (file for file in map(Path, _entries(folder)) if file.suffix.lower() in PLAIN_SUFFIXES)
    return all(file.stem.lower() in ("readme", "license", "licence") for file in texts)


def folder_rows(folder: Path) -> formats.Rows:
    """One text a file. Its id is its path within the folder, without the ending unless that alone tells two apart."""
    files = [file.relative_to(folder) for file in files_under(folder)]
    texts, others = [file for file in files if is_text(file)], [file for file in files if not is_text(file)]
    require(texts, f"The folder {folder} holds no {_KINDS} file. To read a table in it, name that file.")
    stems = Counter(file.with_suffix("") for file in texts)
    ids = [
        file if stems[file.with_suffix("")] > 1 and file.suffix != ".txt" else file.with_suffix("") for file in texts
    ]
    rows = formats.texts([(name.as_posix(), folder / file) for name, file in zip(ids, texts, strict=True)])
    if others:
        rows.notes.append(f"skipped {len(others)} files that are not {_KINDS}: {some(map(Path.as_posix, others))}")
    return rows
