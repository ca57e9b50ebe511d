"""A tag for each clause of a text: it begins a span of some type, is inside one, or is outside all."""

from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require, some
from readability_lightning.core.table import loose
from readability_lightning.core.targets.categorical import Categorical

OUTSIDE, BEGINS, INSIDE = "O", "B-", "I-"
MOST_TYPES = 30


@dataclass(frozen=True)
class Choice:
    """How the spans of one type are chosen among candidates. It is fitted on out-of-fold predictions."""

    weights: list[float] = field(default_factory=list)
    """Of a logistic regression that corrects a candidate's chance of matching a true span. Empty corrects nothing."""
    threshold: float = 0.25
    """The least such chance."""
    single: bool = False
    """Whether a text has at most one."""


@dataclass(frozen=True)
class Tags(Categorical):
    """The classes are O, and then B-type and I-type for each type."""

    choices: list[Choice] = field(default_factory=list)
    """One for each type, or none if no row was validated."""
    type: Literal["tags"] = "tags"  # type: ignore[assignment]

    @classmethod
    def of_types(cls, types: list[str], source: str) -> Self:
        require(
            1 <= len(types) <= MOST_TYPES,
            f"{source} needs 1 to {MOST_TYPES} span types but has {len(types)}. Check --data.type_column.",
        )
        return cls([OUTSIDE, *(prefix + name for name in types for prefix in (BEGINS, INSIDE))])

    @property
    def types(self) -> list[str]:
        return [name.removeprefix(BEGINS) for name in self.classes[1::2]]

    def parse(self, corpus: Corpus) -> np.ndarray:
        if corpus.marked is not None:
            marked, known = corpus.marked.units, set(map(loose, self.types))
            unknown = {name for name in marked["kind"].unique() if loose(name) not in known}
            require(not unknown, f"{corpus.source} has the span type {some(unknown)}, which the model does not know.")
        return super().parse(corpus)

    def strata(self, true: np.ndarray) -> np.ndarray:
        return (true.argmax(1) + 1) // 2
