"""What every kind of run offers for scoring."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError, some
from readability_lightning.core.explanation import Explanation
from readability_lightning.core.profile import NO_PROFILE
from readability_lightning.data.folds import Fold
from readability_lightning.data.tables import Source, locate
from readability_lightning.learners.weights import mix
from readability_lightning.runs.folder import Run
from readability_lightning.runs.stored import read_rows
from readability_lightning.scoring.inputs import read_like, reading_settings
from readability_lightning.tasks import get_task


class Outputs(NamedTuple):
    values: np.ndarray
    """(N, K)"""
    traces: np.ndarray
    """(N, S) from `Task.trace`; S is 0 unless asked for."""

    @classmethod
    def mixed(cls, outputs: Sequence["Outputs"], weights: np.ndarray | None = None) -> "Outputs":
        """The mean, or the weighted mean."""
        shares = np.full(len(outputs), 1 / len(outputs)) if weights is None else weights
        return cls(*(mix(shares, np.array(arrays)) for arrays in zip(*outputs, strict=True)))


class Scorer(ABC):
    def __init__(self, run: Run) -> None:
        self.run, self.task = run, get_task(run.manifest["task"])
        self.target, self.profile = run.target, run.profile

    def predict(self, source: Source, **data: Any) -> pd.DataFrame:
        """One row for each input row, in order. One that cannot be scored has empty values and a `problem`.

        The result has the index of a DataFrame or Series.

        Args:
            source: A list of texts or of records, a DataFrame, or a file's path.
            data: `data.*` settings, such as `text_column`.
        """
        corpus = self._screened(source, data)
        table = self.table(corpus, self.values(corpus))
        return table.set_axis(source.index) if isinstance(source, pd.DataFrame | pd.Series) else table

    def predict_tokens(self, source: Source, **data: Any) -> list[np.ndarray]:
        """For each input row, (tokens, K): the output layer applied to each of its tokens.

        For classes these are the probability sequences. A row that cannot be scored has no tokens.
        """
        raise UserError(f"A {self.run.kind} has no tokens of its own. Load one of {self.run.path / 'parents'}.")

    def explain(self, source: Source, weak: str | None = None, **data: Any) -> list[Explanation]:
        """For each document, its sentences or spans, ranked. `weak` is as for `score`."""
        corpus = self._screened(source, data)
        return self.task.explain(corpus, self.values(corpus), self, weak)

    def _screened(self, source: Source, data: dict[str, Any]) -> Corpus:
        if isinstance(source, str) and source != "-" and not os.path.exists(locate(source)):  # noqa: PTH110 (never raises)
            raise UserError(f"There is no file {some([source])}. To score one text, pass it in a list.")
        return self.screen(self.read(source, data))

    def read(self, source: Source, data: dict[str, Any], labelled: bool = False) -> Corpus:
        return read_like(self.task, self.run.config["data"], source, data, labelled)

    def read_given(self, data: dict[str, Any], labelled: bool = False) -> Corpus:
        """The table at `data["path"]`, or else the training table."""
        if "path" not in data:
            trained = self.run.config["data"]
            data = {key: trained[key] for key in reading_settings(self.task)} | data
        return self.read(data["path"], data, labelled)

    @cached_property
    def learnt_nothing(self) -> str:
        return self.run.learnt_nothing

    def table(self, corpus: Corpus, values: np.ndarray) -> pd.DataFrame:
        table = self.target.table(values)
        table.insert(0, self.task.id_column, corpus.units["id"].to_numpy())
        warnings = np.full(len(corpus), "", dtype=object)
        for document, rows in corpus.documents().items():
            reasons = [self.learnt_nothing, (self.profile or NO_PROFILE).warning(corpus.texts[document])]
            warnings[rows] = "; ".join(filter(None, reasons))
        return table.assign(problem=corpus.units["problem"].to_numpy(), warning=warnings)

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

    def traced_out_of_fold(self, corpus: Corpus, fold: Fold) -> Outputs:
        """For a task whose stacker reads traces, its inputs for the rows that this fold validated.

        They are the outputs that training stored, if it stored any, since the fold's weights were chosen on these rows.
        """
        folder = self.run.fold(fold)
        if folder.traces.exists():
            tables = (read_rows(path) for path in (folder.predictions("kept"), folder.traces))
            stored = Outputs(
                *(table.set_index(table.columns[0]).reindex(corpus.units["id"]).to_numpy(float) for table in tables)
            )
            if not np.isnan(stored.values).any():  # --trainer.limit_val_batches leaves rows out
                return stored
        return self.by_fold(corpus, [fold], traced=True)[0]

    def bounded(self, outputs: Outputs) -> Outputs:
        return outputs._replace(values=self.target.bounded(outputs.values))

    @abstractmethod
    def screen(self, corpus: Corpus) -> Corpus:
        """Give a `problem` to the rows that this run cannot score."""

    @abstractmethod
    def by_fold(self, corpus: Corpus, folds: Sequence[Fold], traced: bool = False) -> list[Outputs]:
        """For usable rows, each fold's answer, which no label of that fold has trained. `all` is the whole run's."""

    @abstractmethod
    def by_word(self, corpus: Corpus, words: list[list[str]]) -> list[np.ndarray]:
        """For each row of a usable corpus, (words, K): the mean of the output layer on each word's tokens."""
