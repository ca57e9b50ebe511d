"""What every kind of run offers for scoring."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError
from readability_lightning.core.explanation import Explanation
from readability_lightning.core.profile import Profile
from readability_lightning.core.targets import Target
from readability_lightning.data.folds import Fold
from readability_lightning.data.tables import Source
from readability_lightning.runs.folder import Run
from readability_lightning.runs.stored import reading
from readability_lightning.scoring.inputs import read_like
from readability_lightning.tasks import get_task


class Outputs(NamedTuple):
    values: np.ndarray
    """(N, K)"""
    traces: np.ndarray
    """(N, S) from `Task.trace`; S is 0 unless asked for."""


class Scorer(ABC):
    def __init__(self, run: Run) -> None:
        self.run = run
        self.task = get_task(run.manifest["task"])
        with reading(run.manifest_file if run.finished else run.plan_file):
            self.target = Target.from_json(run.manifest["target"])
            self.profile = Profile(**stored) if (stored := run.manifest.get("profile")) else None

    def predict(self, source: Source, **data: Any) -> pd.DataFrame:
        """One row for each input row, in order. One that cannot be scored has empty values and a `problem`.

        Args:
            source: A list of texts, a DataFrame, or a file's path.
            data: `data.*` settings, such as `text_column`.
        """
        return self.predict_corpus(self.read(source, data))

    def predict_tokens(self, source: Source, **data: Any) -> list[np.ndarray]:
        """For each input row, (tokens, K): the output layer applied to each of its tokens.

        For classes these are the probability sequences. A row that cannot be scored has no tokens.
        """
        raise UserError(f"A {self.run.kind} has no tokens of its own. Load one of {self.run.path / 'parents'}.")

    def explain(self, source: Source, weak: str | None = None, **data: Any) -> list[Explanation]:
        """For each document, its sentences or spans, the hardest or weakest first. `weak` is as for `score`."""
        corpus = self.screen(self.read(source, data))
        return self.task.explain(corpus, self.values(corpus), self, weak)

    def read(self, source: Source, data: dict[str, Any], labelled: bool = False) -> Corpus:
        return read_like(self.task, self.run.config["data"], source, data, labelled)

    def predict_corpus(self, corpus: Corpus) -> pd.DataFrame:
        corpus = self.screen(corpus)
        return self.table(corpus, self.values(corpus))

    def table(self, corpus: Corpus, values: np.ndarray) -> pd.DataFrame:
        table = self.target.table(values)
        table.insert(0, self.task.id_column, corpus.units["id"].to_numpy())
        warnings = np.full(len(corpus), "", dtype=object)
        for document, rows in corpus.documents().items():
            warnings[rows] = self.profile.warning(corpus.texts[document]) if self.profile else ""
        return table.assign(problem=corpus.units["problem"].to_numpy(), warning=warnings)

    def values(self, corpus: Corpus, fold: Fold = "all") -> np.ndarray:
        """(N, K) for a screened corpus, from one fold's model or the whole run. NaN in rows with a problem."""
        values = np.full((len(corpus), len(self.target.columns)), np.nan)
        if len(usable := corpus.take(corpus.usable)):
            values[corpus.usable] = self.whole(usable) if fold == "all" else self.by_fold(usable, [fold])[0].values
        return values

    @abstractmethod
    def screen(self, corpus: Corpus) -> Corpus:
        """Give a `problem` to the rows that this run cannot score."""

    @abstractmethod
    def whole(self, corpus: Corpus) -> np.ndarray:
        """(N, K): the run's answer for new rows, all of them usable."""

    @abstractmethod
    def by_fold(self, corpus: Corpus, folds: Sequence[Fold], traced: bool = False) -> list[Outputs]:
        """For usable rows, the answer of each fold's model, which no label of that fold has trained."""

    @abstractmethod
    def by_word(self, corpus: Corpus, words: list[list[str]]) -> list[np.ndarray]:
        """For each row of a usable corpus, (words, K): the mean of the output layer on each word's tokens."""
