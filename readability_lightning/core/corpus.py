"""The one shape that every task's data takes: documents, and the units that are rated in them."""

import hashlib
import json
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from readability_lightning.core.table import Table

NO_TEXT = "the text is empty"
"""The `problem` of a row that training leaves out. Any other stops it."""
NO_LABEL = ["", "na", "n/a", "#n/a", "nan", "null"]


def has_label(column: "pd.Series[str]") -> np.ndarray:
    return ~column.str.strip().str.lower().isin(NO_LABEL).to_numpy(bool)


@dataclass(frozen=True)
class Corpus:
    """One unit a table row, in the table's order. `units` and `labels` are indexed by line number.

    A task that finds spans cuts each document into several units, which share the line of its first row.

    Columns of `units`, to which a task may add:
        id: the row's id.
        document: its position in `texts`.
        kind: a category by which metrics are also reported, or "".
        group: rows that share one stay in one fold; "" for none.
        always_train: the row belongs to no validation fold.
        problem: why the row cannot be scored, or "".
        start, end: if the unit is part of its document, its characters in `texts`.
        written_start, written_end: with those, where it was found before cleaning. Only `fingerprint` reads them.
    """

    source: str
    texts: list[str]
    """The documents, cleaned."""
    units: pd.DataFrame
    labels: pd.DataFrame
    """The label columns as written; none if the table was read for scoring."""
    names: Sequence[str] = ()
    """The documents' ids, if the table gave any."""
    decimal: str = "."
    """The decimal mark that the table suggests for `labels`."""
    written: Sequence[str] = ()
    """The documents exactly as the user gave them. The offsets that we report count in these."""
    uncleaned: Sequence[str] = ()
    """What `texts` would be without cleaning. Runs store hashes of these, which no change to the cleaning can move."""
    with_breaks: Sequence[str] = ()
    """The cleaned documents with their line breaks, if `texts` lack those."""
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By label column, the levels that the user listed."""
    objection: str = ""
    """Why no new model may be trained on these rows, if the task saw a reason."""
    kept: pd.DataFrame | None = None
    """Other columns of the table that a command asked for, such as subgroups. No model reads them."""
    marked: "Corpus | None" = None
    """If the units are clauses, the spans that people marked in the same documents. `take` leaves them whole."""

    @classmethod
    def of(
        cls,
        table: Table,
        texts: list[str],
        labels: Sequence["pd.Series[str]"],
        names: Sequence[str] = (),
        **columns: Any,
    ) -> "Corpus":
        index = table.cells.index
        defaults = {"kind": "", "group": "", "always_train": False, "problem": ""}
        units = pd.DataFrame(defaults | {k: v for k, v in columns.items() if v is not None}, index=index)
        given = pd.DataFrame({label.name: label for label in labels}, index=index)
        return cls(table.name, texts, units, given, names, table.decimal)

    @classmethod
    def joined(cls, parts: Sequence["Corpus"]) -> "Corpus":
        """The rows of several corpora in turn, without labels or names."""
        starts = np.cumsum([0, *(len(part.texts) for part in parts)])
        shifted = [p.units.assign(document=p.units["document"] + n) for p, n in zip(parts, starts[:-1], strict=True)]
        units = pd.concat(shifted, ignore_index=True)
        texts = [text for part in parts for text in part.texts]
        uncleaned = [text for part in parts for text in part.uncleaned or part.texts]
        with_breaks = [text for part in parts for text in part.with_breaks or part.texts]
        return cls(parts[0].source, texts, units, units[[]], uncleaned=uncleaned, with_breaks=with_breaks)

    def __len__(self) -> int:
        return len(self.units)

    def take(self, rows: np.ndarray) -> "Corpus":
        """The rows that a mask or a list of positions selects."""
        kept = None if self.kept is None else self.kept.iloc[rows]
        return replace(self, units=self.units.iloc[rows], labels=self.labels.iloc[rows], kept=kept)

    @property
    def usable(self) -> np.ndarray:
        return (self.units["problem"] == "").to_numpy()

    @property
    def labelled(self) -> np.ndarray:
        return np.any([has_label(self.labels[name]) for name in self.labels], axis=0)

    @property
    def kinds(self) -> np.ndarray:
        return self.units["kind"].to_numpy(str)

    @property
    def document_names(self) -> np.ndarray:
        """For each row, its document's id, which may be empty."""
        return np.array(self.names or [""] * len(self.texts), dtype=object)[self.units["document"].to_numpy()]

    def unit_texts(self) -> list[str]:
        """Each row's own text: its document, or the characters `start` to `end` of it if the task gives those."""
        documents = [self.texts[document] for document in self.units["document"]]
        if "start" not in self.units:
            return documents
        return [text[a:b] for text, a, b in zip(documents, self.units["start"], self.units["end"], strict=True)]

    def lengths(self) -> np.ndarray:
        """(N,) the characters of each row's own text, with single spaces."""
        return np.array([len(" ".join(text.split())) for text in self.unit_texts()])

    def documents(self) -> dict[int, np.ndarray]:
        """The positions of each document's usable rows."""
        rows = np.flatnonzero(self.usable)
        groups = pd.Series(rows).groupby(self.units["document"].to_numpy()[rows]).indices
        return {document: rows[members] for document, members in groups.items()}

    @cached_property
    def text_hashes(self) -> np.ndarray:
        """For each row, a hash of its document as written that ignores case, spacing and punctuation."""
        return np.array([text_hash(text) for text in self.uncleaned or self.texts])[self.units["document"].to_numpy()]

    def fingerprint(self) -> str:
        """A hash of all that training reads: texts, ids, groups and labels. A run stores it as `data_hash`."""
        units = self.units
        if "written_start" in units:
            units = units.assign(start=units["written_start"], end=units["written_end"])
            units = units.drop(columns=["written_start", "written_end"])
        content = [self.uncleaned or self.texts, units.to_numpy().tolist(), self.labels.to_numpy().tolist()]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()


_ASCII = bytes(range(128))
_IGNORED_ASCII = bytes(code for code in _ASCII if unicodedata.category(chr(code))[0] in "PZC")


def text_hash(text: str) -> str:
    """Without case, punctuation, spaces and control characters. Bytes translate many times faster than strings."""
    whole = unicodedata.normalize("NFKC", text).casefold().encode(errors="surrogatepass")
    kept = whole.translate(None, _IGNORED_ASCII)
    for character in set(kept.translate(None, _ASCII).decode(errors="surrogatepass")):
        if unicodedata.category(character)[0] in "PZC":
            kept = kept.replace(character.encode(errors="surrogatepass"), b"")
    return hashlib.sha256(kept or whole).hexdigest()[:16]


@dataclass
class Example:
    """A tokenised document with U units."""

    tokens: np.ndarray
    """(T,) token ids, without the backbone's opening and closing tokens."""
    rows: np.ndarray
    """(U,) the units' positions in the corpus."""
    ranges: dict[str, np.ndarray]
    """(U, 2) token ranges, end exclusive. `text` is the unit's own text; a task may add others."""
    features: dict[str, np.ndarray] = field(default_factory=dict)
    """(U,) or (U, F) anything else that the task's network reads."""
    cuts: Sequence[int] = ()
    """Positions in `tokens` that no window crosses."""


class Result(NamedTuple):
    """A network's predictions for some examples."""

    rows: np.ndarray
    """(U,) positions in the corpus."""
    values: np.ndarray
    """(U, K)"""
    sizes: np.ndarray
    """(U,) tokens in each unit."""
    sequences: np.ndarray
    """(M, K) for those tokens; none unless asked for."""
