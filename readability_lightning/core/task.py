"""The contract between a task and the shared code, which never asks which task it has."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus, Example
from readability_lightning.core.errors import UserError
from readability_lightning.core.explanation import Explanation, Model
from readability_lightning.core.model_spec import Fitted, ModelSpec
from readability_lightning.core.settings import DataSettings, ModelSettings
from readability_lightning.core.table import Table, loose
from readability_lightning.core.targets import Target
from readability_lightning.core.targets.base import Metrics
from readability_lightning.core.tokenizer import Tokenizer


class Task(ABC):
    """A package under `tasks/` that holds `TASK`, `network.TaskNetwork` and `module.TaskModule`.

    The last two need torch, so they are imported only on use.
    """

    id_column: ClassVar[str] = "id"
    """The name of the first column in every table of predictions."""
    columns: ClassVar[dict[str, tuple[str, ...]]] = {}
    """The usual names for each `data.*_column` setting. They help to find a table's header."""
    submission_names: ClassVar[dict[str, str]] = {}
    """Kaggle's names for predicted columns, where they differ from ours."""
    unit: ClassVar[str] = "row"
    """What a user would call one unit."""
    stored_columns: ClassVar[tuple[str, ...]] = ()
    """The columns of `Corpus.units` that `conclude` needs. A run keeps them in folds.csv."""
    rated_by: ClassVar[str | None] = None
    """If this task finds spans, the task that can rate them in a chain."""
    summarises_tokens: ClassVar[bool] = False
    """Whether a stack also reads the predictions for each token, as `summarise_tokens` condenses them."""
    data_settings: ClassVar[type[DataSettings]] = DataSettings
    model_settings: ClassVar[type[ModelSettings]] = ModelSettings
    fitted_class: ClassVar[type[Fitted]] = Fitted
    """What `learn_fitted` returns."""

    @property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    @property
    def network_class(self) -> Any:
        return import_module(".network", type(self).__module__).TaskNetwork

    @property
    def module_class(self) -> Any:
        return import_module(".module", type(self).__module__).TaskModule

    def known_names(self, *settings: Mapping[str, Any]) -> set[str]:
        """The column names that a table may have, given these `data.*` settings."""
        given = [value for values in settings for key, value in values.items() if "_column" in key and value]
        groups = [*self.columns.values(), *([value] if isinstance(value, str) else value for value in given)]
        return {loose(name) for names in groups for name in names}

    def remembered(self, trained: Any, table: Table) -> dict[str, Any]:
        """Those of a training's `READING` settings that apply to this new table."""
        return {}

    def suits(self, corpus: Corpus, table: Table, settings: Any) -> bool:
        """Whether the table, which this task read as `corpus`, is meant for it. It decides if no task is named."""
        return True

    def document_keys(self, table: Table, settings: Any) -> "pd.Series[str] | None":
        """Rows with the same key are scored together. None if each row stands alone."""
        return None

    @abstractmethod
    def read(self, table: Table, settings: Any, labelled: bool) -> Corpus:
        """One unit a row, and documents cleaned. A row that cannot be used keeps its place and gets a `problem`.

        Units that are spans of their document need the columns `start` and `end`.
        """

    @abstractmethod
    def learn_target(self, corpus: Corpus) -> Target: ...

    def learn_fitted(
        self, training: Corpus, true: np.ndarray, kinds: list[str], settings: Any, tokenizer: Tokenizer
    ) -> Fitted:
        """What the model keeps from its training rows. `kinds` are the row types, such as Claim, of every fold."""
        return Fitted()

    def screen(self, corpus: Corpus, spec: ModelSpec[Any, Any]) -> Corpus:
        """Give a `problem` to the rows that this model in particular cannot score."""
        return corpus

    @abstractmethod
    def encode(self, corpus: Corpus, spec: ModelSpec[Any, Any]) -> list[Example]:
        """One example for each of `corpus.documents()`."""

    def context_features(self, corpus: Corpus, spec: ModelSpec[Any, Any]) -> np.ndarray:
        """(N, F): what a probe cannot tell from a row's mean vector, such as its length. A second level reads them."""
        return np.empty((len(corpus), 0))

    def layout(self, corpus: Corpus, spec: ModelSpec[Any, Any]) -> pd.DataFrame:
        """For each row, features of its place in its document. Given any, a probe tries a perceptron on its vectors."""
        return pd.DataFrame(index=range(len(corpus)))

    def summarise_tokens(self, sequences: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """From the predictions for M tokens (M, K), of which U units have `sizes` each, S features a unit (U, S)."""
        return np.empty((len(sizes), 0))

    def stacking_features(
        self, corpus: Corpus, values: np.ndarray, token_summaries: np.ndarray, columns: list[str], kinds: list[str]
    ) -> pd.DataFrame:
        """A stack's features for each row, from its parent's `values` (N, K) and `token_summaries` (N, S)."""
        return pd.DataFrame(values, columns=columns)

    def answers(self, corpus: Corpus, target: Any, values: np.ndarray) -> tuple[Corpus, pd.DataFrame]:
        """From predictions (N, K): the rows of the output, and their ids and results as users see them."""
        table = target.table(values)
        table.insert(0, self.id_column, corpus.units["id"].to_numpy())
        return corpus, table

    def submission(self, rows: Corpus, target: Any, table: pd.DataFrame) -> pd.DataFrame:
        """The result of `answers` in Kaggle's layout."""
        return table[[self.id_column, *target.columns]].rename(columns=self.submission_names)

    def conclude(self, target: Any, rows: pd.DataFrame, values: np.ndarray) -> tuple[Target, Metrics]:
        """From out-of-fold predictions (N, K) for these rows of folds.csv: the target with what `answers` must learn
        from them, and the metrics that need whole documents.
        """
        return target, {}

    def measure(self, corpus: Corpus, target: Any, values: np.ndarray, groups: np.ndarray) -> Metrics:
        """What `evaluate` gives in place of the target's metrics, if those do not measure the `answers`."""
        return {}

    def counted(self, corpus: Corpus) -> np.ndarray:
        """A mask of the units that count as rows in `evaluate`."""
        return np.ones(len(corpus), dtype=bool)

    def read_texts(self, table: Table, settings: Any) -> list[tuple[str, str]]:
        """The documents alone, for masked-language modelling: each one cleaned, and as it was written."""
        corpus = self.read(table, settings, labelled=False)
        return list(zip(corpus.texts, corpus.uncleaned or corpus.texts, strict=True))

    def tag(self, corpus: Corpus, tokenizer: Tokenizer) -> list[tuple[np.ndarray, np.ndarray]]:
        """For pre-training as a tagger: each document's tokens (T,), and their tags (T,) from 0."""
        raise UserError(
            f"A {self.name} config cannot pre-train on types. Use a discourse one, or --objective tokens or spans."
        )

    def explain(self, corpus: Corpus, values: np.ndarray, model: Model, weak: str | None) -> list[Explanation]:
        """One for each document of the rows of `answers`, given the `values` and what the user calls `weak`."""
        raise UserError(f"The task {self.name} has no explanations. Leave out --explain.")
