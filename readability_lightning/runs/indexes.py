"""The indexes that recognise near-duplicates of a run's texts: one file for each table that it or an ancestor read."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus, text_hash
from readability_lightning.data.duplicates import DuplicateIndex
from readability_lightning.runs.atomic import replacing
from readability_lightning.runs.stored import reading

FOLDER = "minhash"


def save_indexes(indexes: Iterable[DuplicateIndex], home: Path) -> None:
    for index in indexes:
        archive = io.BytesIO()  # on a full disk, NumPy 2.0 leaves its zip file open and prints a traceback
        np.savez(archive, **vars(index))
        with replacing(home / FOLDER / f"{index.digest}.npz") as draft:
            draft.write_bytes(archive.getbuffer())


def load_indexes(home: Path) -> list[DuplicateIndex]:
    indexes = []
    for path in sorted((home / FOLDER).glob("*.npz")):
        with reading(path), np.load(path, allow_pickle=False) as arrays:
            indexes.append(DuplicateIndex(**arrays))
    return indexes


def resembling(texts: Sequence[str], hashes: set[str], home: Path) -> np.ndarray:
    """For each text, whether it has one of these hashes, or an index in `home` finds it a near-duplicate of one."""
    found = np.zeros(len(texts), dtype=bool)
    if hashes:
        found[:] = [text_hash(text) in hashes for text in texts]
        for index in load_indexes(home):
            found |= index.matches(texts, hashes)
    return found


def resembling_rows(corpus: Corpus, hashes: set[str], home: Path) -> np.ndarray:
    """The same for each row's document, cleaned or as it was written."""
    as_written = pd.Index(corpus.text_hashes).isin(hashes)
    return as_written | resembling(corpus.texts, hashes, home)[corpus.units["document"]]
