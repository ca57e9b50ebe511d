"""Why a document got its score, in a form that the terminal and the page both show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.table import loose
from readability_lightning.core.targets import Target


class Part(NamedTuple):
    """A sentence or a span."""

    start: int
    end: int
    value: float
    """What `Explanation.measure` names."""
    shade: float
    """From 1 to -1, the two ends that `Explanation.legend` names."""
    kind: str = ""
    """A span's type."""
    rating: str = ""
    """A span's likeliest class."""

    @property
    def caption(self) -> str:
        return ", ".join(filter(None, [self.kind, self.rating]))


@dataclass(frozen=True)
class Explanation:
    name: str
    text: str
    """As the user wrote it. All offsets count in it."""
    measure: str
    """What each part's value is, or "" for spans that are not rated."""
    parts: list[Part]
    """By falling shade: the weakest first or, if `neutral`, those that lower the score most."""
    notes: dict[int, str]
    """For each of the document's rows, by position in the corpus, the gist of it."""
    legend: tuple[str, str]
    """What a shade of 1 means, and one of -1."""
    neutral: bool = False
    """It is not known which end of the scale is weak, so both are shown alike."""
    usual_types: Sequence[str] = ()
    """The types of span that the training texts often have, in their usual order."""

    @property
    def of_spans(self) -> bool:
        return any(part.kind for part in self.parts)

    @property
    def types(self) -> list[str]:
        """The usual types of span, and then any others that the text has."""
        own = sorted({part.kind for part in self.parts})
        return list({loose(name): name for name in [*self.usual_types, *own]}.values())

    @property
    def missing(self) -> list[str]:
        """The usual types of span that the text lacks."""
        own = {loose(part.kind) for part in self.parts}
        return [name for name in self.usual_types if loose(name) not in own]

    def highlights(self) -> list[tuple[str, list[Part]]]:
        """The few parts worth quoting, under their headings."""
        if self.of_spans and not self.neutral:
            weak = [part for part in self.parts[:3] if part.shade > 0]
            return [("look at these first", weak)] if weak else []
        if not self.neutral:
            return [("", self.parts[:3])]
        ends = [p for p in self.parts[:3] if p.shade > 0], [p for p in self.parts[:-4:-1] if p.shade < 0]
        found = [(heading, parts) for heading, parts in zip(self.legend, ends, strict=True) if parts]
        return found or [("", self.parts[:3])]

    def quote(self, start: int, end: int) -> str:
        return " ".join(self.text[start:end].split())


class Scored(NamedTuple):
    """The output for some rows of the input."""

    rows: Corpus
    """A unit for each row of `table`."""
    table: pd.DataFrame
    explanations: list[Explanation]

    def about(self, explanation: Explanation) -> list[str]:
        """What the table says of a document as a whole: its warning, and the numbers of one that has a single row."""
        rows = self.table.iloc[list(explanation.notes)]
        whole = len(rows) == 1 and not explanation.of_spans
        numbers = rows.select_dtypes("number").iloc[0].dropna().items() if whole else []
        words = rows.filter(regex="(^|_)rating$").select_dtypes(exclude="number").iloc[0].items()
        shown = [*(f"{k} {round(v, 2):g}" for k, v in numbers), *(f"{k} {v}" for k, v in words)]
        return [text for text in (", ".join(shown), rows["warning"].iloc[0]) if text]

    def unscored(self) -> list[tuple[str, str]]:
        """Ids and problems."""
        rows = self.table[self.table["problem"] != ""]
        return list(zip(rows.iloc[:, 0], rows["problem"], strict=True))


class Model(Protocol):
    """What a task may ask of a scorer, in order to explain it."""

    target: Target
    usual_types: Sequence[str]

    def values(self, corpus: Corpus) -> np.ndarray: ...
