"""The scorer: a loaded model. Each kind of run subclasses it, and `rl.load` returns one."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError, some
from readability_lightning.core.explanation import Explanation, Scored
from readability_lightning.core.settings import DataSettings
from readability_lightning.core.targets.base import Metrics
from readability_lightning.core.task import Task
from readability_lightning.data.folds import Fold
from readability_lightning.data.tables import Source, locate
from readability_lightning.learners.weights import mix
from readability_lightning.runs.folder import Run
from readability_lightning.scoring.inputs import read_like, reading_settings
from readability_lightning.tasks import get_task


class Outputs(NamedTuple):
    values: np.ndarray
    """(N, K)"""
    token_summaries: np.ndarray
    """(N, S) from `Task.summarise_tokens`; S is 0 unless asked for."""

    @classmethod
    def mixed(cls, outputs: Sequence["Outputs"], weights: np.ndarray | None = None) -> "Outputs":
        """The mean, or the weighted mean."""
        shares = np.full(len(outputs), 1 / len(outputs)) if weights is None else weights
        return cls(*(mix(shares, np.array(arrays)) for arrays in zip(*outputs, strict=True)))


class NetworkToExport(NamedTuple):
    load: Callable[[], Any]
    """Gives the torch network. Networks are loaded one at a time, since all may not fit in memory."""
    folder: Path
    """Where in the export its ONNX graphs go."""
    task: Task


class Scorer(ABC):
    """A subclass needs `by_fold` and `export`. The other methods that it may override follow those."""

    packages: ClassVar[tuple[str, ...]] = ()
    """Those of our requirements that an export of this kind needs, beyond what every export does."""

    def __init__(self, run: Run, parents: Sequence["Scorer"] = ()) -> None:
        """`parents` score the runs that this one holds copies of."""
        self.run, self.parents, manifest = run, parents, run.manifest
        self.task, self.target, self.profile = get_task(manifest.task), run.target, manifest.profile
        self.usual_types: Sequence[str] = manifest.usual_types
        self.essays = manifest.essays

    def predict(self, source: Source, **data: Any) -> pd.DataFrame:
        """One row for each input row, in order. One that cannot be scored has empty values and a `problem`.

        A model that finds spans gives a row for each span. The result has the index of a DataFrame or Series.

        Args:
            source: A list of texts or of records, a DataFrame, or a file's path.
            data: `data.*` settings, such as `text_column`.
        """
        corpus = self._screened(source, data)
        rows, table, _ = self.scored(corpus, self.values(corpus))
        if isinstance(source, pd.DataFrame | pd.Series):
            return table.set_axis(source.index.take(rows.units.index.to_numpy(int) - 1))  # lines count from 1
        return table

    def predict_tokens(self, source: Source, **data: Any) -> list[np.ndarray]:
        """For each input row, (tokens, K): the output layer applied to each of its tokens.

        For classes these are the probability sequences. A row that cannot be scored has no tokens.
        """
        advice = f" Load one of {self.run.path / 'parents'}." if self.parents else ""
        raise UserError(f"A {self.run.kind} has no tokens of its own.{advice}")

    def explain(self, source: Source, weak: str | None = None, **data: Any) -> list[Explanation]:
        """For each document, its sentences or spans, ranked. `weak` is as for `score`."""
        corpus = self._screened(source, data)
        return self.scored(corpus, self.values(corpus), True, weak).explanations

    def _screened(self, source: Source, data: dict[str, Any]) -> Corpus:
        if isinstance(source, str) and source != "-" and not os.path.exists(locate(source)):  # noqa: PTH110 (never raises)
            raise UserError(f"There is no file {some([source])}. To score one text, pass it in a list.")
        return self.screen(self.read(source, data))

    def read(self, source: Source, data: dict[str, Any], labelled: bool = False, keep: Sequence[str] = ()) -> Corpus:
        """Read a table as the training table was read, but with the `data.*` settings in `data`."""
        return read_like(self.task, self.data_settings, source, data, labelled, keep=keep)

    def read_given(self, data: dict[str, Any], labelled: bool = False) -> Corpus:
        """The table at `data["path"]`, or else the training table."""
        if "path" not in data:
            data = {key: getattr(self.data_settings, key) for key in reading_settings(self.task)} | data
        return self.read(data["path"], data, labelled)

    @cached_property
    def data_settings(self) -> DataSettings:
        return self.run.data_settings(self.task)

    @cached_property
    def learnt_nothing(self) -> str:
        return self.run.learnt_nothing

    def scored(self, corpus: Corpus, values: np.ndarray, explain: bool = False, weak: str | None = None) -> Scored:
        """Predictions (N, K) as users see them, with ids, problems and warnings."""
        rows, table = self.task.answers(corpus, self.target, values)
        return Scored(rows, self._noted(rows, table), self.task.explain(rows, values, self, weak) if explain else [])

    def _noted(self, rows: Corpus, table: pd.DataFrame) -> pd.DataFrame:
        warnings = np.full(len(rows), "", dtype=object)
        for document, own in rows.documents().items():
            reasons = [self.learnt_nothing, self.profile.warning(rows.texts[document])]
            warnings[own] = "; ".join(filter(None, reasons))
        return table.assign(problem=rows.units["problem"].to_numpy(), warning=warnings)

    def measure(self, corpus: Corpus, values: np.ndarray, groups: np.ndarray) -> Metrics:
        """As `Task.measure`."""
        return self.task.measure(corpus, self.target, values, groups)

    def values(self, corpus: Corpus, fold: Fold = "all") -> np.ndarray:
        """(N, K) for a screened corpus, from one fold's model or the whole run. NaN in rows with a problem.

        They are not yet moved onto the rating scale, so that an explanation sees differences beyond its ends.
        """
        return self.values_by_fold(corpus, [fold])[0]

    def values_by_fold(self, corpus: Corpus, folds: Sequence[Fold]) -> np.ndarray:
        """(folds, N, K). A network that several of the answers need runs once."""
        values = np.full((len(folds), len(corpus), len(self.target.columns)), np.nan)
        if len(usable := corpus.take(corpus.usable)):
            values[:, corpus.usable] = [outputs.values for outputs in self.by_fold(usable, folds)]
        return values

    def bounded(self, outputs: Outputs) -> Outputs:
        return outputs._replace(values=self.target.bounded(outputs.values))

    def with_ancestors(self) -> list["Scorer"]:
        return [self, *(scorer for parent in self.parents for scorer in parent.with_ancestors())]

    def copy_files(self, paths: Iterable[Path], folder: Path) -> None:
        """Copy files of this run to the same places under `folder`."""
        for path in paths:
            (copy := folder / path.relative_to(self.run.path)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)

    @abstractmethod
    def by_fold(self, corpus: Corpus, folds: Sequence[Fold], with_tokens: bool = False) -> list[Outputs]:
        """For each fold, the predictions for usable rows of the model that left it out. `all` is the whole run."""

    @abstractmethod
    def export(self, folder: Path, folds: Sequence[Fold]) -> Iterable[NetworkToExport]:
        """Write this run's own files into an export, and name its networks, which the caller converts.

        The export must be able to answer for `all` and for `folds`. The caller exports the parents.
        """

    def folds_of_parents(self, folds: Sequence[Fold]) -> Sequence[Fold]:
        """The folds that the parents must answer for, so that this run can answer for `all` and for `folds`."""
        return folds

    def links(self) -> Sequence["Scorer"]:
        """The models that a text passes through, one after another. An export is checked on each."""
        return [self]

    def link_rows(self, corpus: Corpus) -> list[Corpus]:
        """The usable rows that each of `links` gets for these documents."""
        return [corpus]

    def without_trees(self) -> "Scorer":
        """This scorer without any trees that read networks' outputs. An export is checked on the rest."""
        return self

    def import_libraries(self) -> None:
        """Import now what scoring would import on first use, for a library that must load before another."""
        for parent in self.parents:
            parent.import_libraries()

    def screen(self, corpus: Corpus) -> Corpus:
        """Give a `problem` to the rows that this run cannot score."""
        for parent in self.parents:
            corpus = parent.screen(corpus)
        return corpus

    def out_of_fold_with_tokens(self, corpus: Corpus, fold: Fold) -> Outputs:
        """A stack's inputs, with token summaries, for the rows that this fold validated."""
        return self.by_fold(corpus, [fold], with_tokens=True)[0]
