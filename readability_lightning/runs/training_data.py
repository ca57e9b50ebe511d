"""The rows that a run trains on, with their folds: split anew, or taken over from a run."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from readability_lightning.core.errors import UserError, require
from readability_lightning.core.recipe import Recipe
from readability_lightning.core.settings import DataSettings
from readability_lightning.core.task import Task
from readability_lightning.data.folds import HOLDOUT, Fold, Split, split, training_rows
from readability_lightning.data.labelled import Labelled, read_labelled
from readability_lightning.data.structure import length_matters
from readability_lightning.data.words import find_language
from readability_lightning.runs.folder import Run
from readability_lightning.runs.indexes import load_indexes
from readability_lightning.runs.warm_start import WHERE, open_start, without_seen

MOVED = "If its data has moved, name the new place with --data.path."


@dataclass(frozen=True)
class TrainingData(Labelled):
    task: Task
    split: Split
    start: Run | None = None
    """The run of a warm start. None of its texts is in a fold or the hold-out."""

    @classmethod
    def for_recipe(cls, recipe: Recipe, out: Run) -> "TrainingData":
        """Like `read`, but allowing for `model.start_from`."""
        start = open_start(recipe, out)
        return cls.read(recipe.task, recipe.data, out).after(start)

    @classmethod
    def read(cls, task: Task, settings: DataSettings, out: Run) -> "TrainingData":
        """Read the table that the settings name, and split it for the run `out`."""
        return cls.of(task, read_labelled(task, settings), settings, out)

    @classmethod
    def of(cls, task: Task, rows: Labelled, settings: DataSettings, out: Run) -> "TrainingData":
        """Split rows that are in memory. If `out` was started on these rows, its split is taken over."""
        # A repeated command's settings are compared with the run's, but a folds file only through its folds.
        if out.started and not settings.folds_file and out.manifest.data_hash == rows.corpus.fingerprint():
            data = cls(**vars(rows), task=task, split=_split_of(out))
        else:
            data = cls(**vars(rows), task=task, split=split(rows.corpus, rows.target.strata(rows.true), settings))
        data.check_fold("--data.fold", settings.fold)
        data._check_traits()
        return data

    def after(self, start: Run | None) -> "TrainingData":
        return replace(self, split=without_seen(self.split, self.corpus, start), start=start) if start else self

    def start_of(self, recipe: Recipe) -> list[Run]:
        """The run that this recipe starts from, if any, as a list of parents."""
        require(self.start or not recipe.model.start_from, WHERE)
        return [self.start] if self.start and recipe.model.start_from else []

    def _check_traits(self) -> None:
        for name, lacking in zip(self.target.columns, np.isnan(self.true).T, strict=True):
            for fold in self.every_fold if lacking.any() else []:
                require(
                    len(np.unique(self.split.groups[training_rows(self.folds, fold) & ~lacking])) >= 3,
                    f"{self.corpus.source}: too few groups have a rating in {name!r} to train fold {fold}.\n"
                    "Leave it out of --data.target_column.",
                )

    @classmethod
    def of_parent(cls, task: Task, parent: Run, settings: DataSettings) -> "TrainingData":
        """The very rows and folds that a finished run was trained on."""
        return cls(**vars(reread(task, parent, settings)), task=task, split=_split_of(parent))

    @property
    def folds(self) -> np.ndarray:
        """(N,) each row's fold."""
        return self.split.folds

    @property
    def every_fold(self) -> list[Fold]:
        return list(range(self.folds.max() + 1))

    @property
    def ids(self) -> np.ndarray:
        return self.corpus.units["id"].to_numpy()

    @property
    def document_count(self) -> int:
        """The number of documents outside the hold-out."""
        return len(self.corpus.take(self.folds != HOLDOUT).documents())

    @property
    def language(self) -> str | None:
        """The code of the language of the documents outside the hold-out, if it has word frequencies."""
        used = self.corpus.take(self.folds != HOLDOUT)
        return find_language([used.texts[document] for document in used.units["document"].unique()])

    @property
    def essays(self) -> bool:
        """Whether the rows outside the hold-out are essays, whose length bears on their rating."""
        used = self.folds != HOLDOUT
        return length_matters(self.corpus.take(used), self.true[used])

    def check_fold(self, option: str, fold: Fold | None) -> None:
        every = self.every_fold
        require(fold in (None, "all", *every), f"{option} is {fold}, but the folds are 0 to {every[-1]}.")

    def folds_table(self) -> pd.DataFrame:
        """What folds.csv holds."""
        table = pd.DataFrame({self.task.id_column: self.ids, "fold": self.folds, "text_hash": self.corpus.text_hashes})
        if any(self.kinds):
            table["type"] = self.corpus.kinds
        own = {name: self.corpus.units[name].to_numpy() for name in self.task.stored_columns}
        return table.assign(group=self.split.groups, **own)


def reread(task: Task, run: Run, settings: DataSettings) -> Labelled:
    """Read a run's training table again, and check that it has not changed."""
    try:
        rows = read_labelled(task, settings, run.target)
    except UserError as error:
        raise UserError(f"{error}\nThis is the table that {run.path} was trained on. {MOVED}") from None
    require(
        rows.corpus.fingerprint() == run.manifest.data_hash,
        f"{rows.corpus.source} is not the data that {run.path} was trained on: it has changed, or is read with "
        f"other columns.\n{MOVED}",
    )
    return rows


def _split_of(run: Run) -> Split:
    table = run.folds
    return Split(table["fold"].to_numpy(), table["group"].to_numpy(), load_indexes(run.path))
