"""The members in an `auto` run's folder.

A member may gain folds later, and a finished run is never edited. So it consists of one or more runs, its *parts*:
members/NAME, which starts at fold 0, and members/NAME-fold-K, which starts at fold K.
"""

import re
from dataclasses import dataclass

from readability_lightning.data.folds import Fold
from readability_lightning.runs.folder import Run

FOLDER = "members"


@dataclass(frozen=True)
class Member:
    name: str
    parts: list[Run]
    """The finished ones."""

    @property
    def folds(self) -> list[Fold]:
        return [fold for part in self.parts for fold in part.models]

    @property
    def seconds(self) -> float:
        return sum(part.manifest.seconds or 0 for part in self.parts)

    def part_with(self, fold: Fold) -> Run:
        return next(part for part in self.parts if fold in part.models)


def part_folder(out: Run, name: str, first_fold: Fold = 0) -> Run:
    return Run(out.path / FOLDER / part_name(name, first_fold))


def part_name(member: str, first_fold: Fold) -> str:
    return f"{member}-fold-{first_fold}" if first_fold else member


def finished_members(out: Run) -> dict[str, Member]:
    """By name. A pre-trained backbone is kept beside them, but is none."""
    members: dict[str, Member] = {}
    for run in map(Run, sorted((out.path / FOLDER).glob("*"))):
        if run.finished and run.manifest.target is not None:
            name = re.sub(r"-fold-\d+$", "", run.path.name)
            members.setdefault(name, Member(name, [])).parts.append(run)
    return members
