"""The kind `features`: a model on counts and n-grams in each fold. It needs no backbone and no torch."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import some
from readability_lightning.core.table import loose
from readability_lightning.core.targets import Tags, Target
from readability_lightning.data.folds import Fold
from readability_lightning.kinds import Kind, load_parents
from readability_lightning.learners.trees import TREES
from readability_lightning.runs.folder import Run
from readability_lightning.runs.importances import importances_table
from readability_lightning.scoring.runtime import Runtime
from readability_lightning.scoring.scorer import NetworkToExport, Outputs, Scorer

VOCABULARY = "vocabulary.safetensors"
"""The file that all folds share."""
LINEAR, PERCEPTRON = "linear.safetensors", "perceptron.safetensors"
"""The files in each fold, beside the trees. Only a model of many spans has the second."""


@dataclass(frozen=True)
class FeaturesDetails:
    language: str | None
    """The code of the language whose word frequencies are used."""
    row_types: list[str]
    """Such as Claim, in the order in which the model numbers them."""
    paragraphs: bool = False
    """Whether the texts are essays, whose paragraphs are counted."""


def classes_for(target: Target) -> tuple[Any, Any]:
    """The classes `Encoder` and `Model`. They import SciPy, which other kinds' exports do without."""
    from readability_lightning.kinds.features import clauses, inputs, model

    return (clauses.Encoder, clauses.Model) if isinstance(target, Tags) else (inputs.Encoder, model.Model)


class FeaturesScorer(Scorer):
    """After a warm start it has a parent, whose predictions it reads too."""

    packages = ("regex", "safetensors", "scipy", "xgboost", "xgboost-cpu")

    @cached_property
    def _details(self) -> FeaturesDetails:
        return self.run.details(FeaturesDetails)

    @cached_property
    def _encoder(self) -> Any:
        return classes_for(self.target)[0].load(self._details, self.run.path)

    @cached_property
    def _models(self) -> dict[Fold, Any]:
        self.run.verify((TREES,))
        return {
            fold: classes_for(self.target)[1].load(self.target, self.run.fold(fold).path) for fold in self.run.models
        }

    def screen(self, corpus: Corpus) -> Corpus:
        corpus, known = super().screen(corpus), set(map(loose, self._details.row_types))
        units = corpus.units.copy()
        unknown = corpus.usable & np.isin(corpus.kinds, [k for k in units["kind"].unique() if loose(k) not in known])
        units.loc[unknown, "problem"] = [f"the model knows no span type {some([k])}" for k in units["kind"][unknown]]
        return replace(corpus, units=units)

    def by_fold(self, corpus: Corpus, folds: Sequence[Fold], with_tokens: bool = False) -> list[Outputs]:
        inputs, needed = self._encoder.encode(corpus), list(self._models) if "all" in folds else folds
        for parent in self.parents:
            inputs = inputs._replace(inherited=parent.target.to_margin(parent.values(corpus)))
        values: dict[Fold, np.ndarray] = {fold: self._models[fold].predict(inputs) for fold in needed}
        values["all"] = np.mean(list(values.values()), axis=0)
        return [Outputs(values[fold], self._token_summaries(corpus, values[fold], with_tokens)) for fold in folds]

    def _token_summaries(self, corpus: Corpus, values: np.ndarray, wanted: bool) -> np.ndarray:
        """This model has no tokens, so for a stack each word counts as one, with its row's prediction."""
        if not wanted:
            return values[:, :0]
        sizes = np.array([max(1, len(text.split())) for text in corpus.unit_texts()])
        return self.task.summarise_tokens(np.repeat(values, sizes, axis=0), sizes)

    def export(self, folder: Path, folds: Sequence[Fold]) -> Iterable[NetworkToExport]:
        self.copy_files([self.run.path / VOCABULARY], folder)
        for own in (self.run.fold(fold).path for fold in self.run.models):
            self.copy_files([own / LINEAR, *own.glob(PERCEPTRON), *own.glob(f"*{TREES}")], folder)
        return []

    def without_trees(self) -> Scorer:
        parents = [parent.without_trees() for parent in self.parents]
        return self if parents == list(self.parents) else FeaturesScorer(self.run, parents)

    def folds_of_parents(self, folds: Sequence[Fold]) -> Sequence[Fold]:
        return []


class FeaturesKind(Kind):
    name = "features"

    def load(self, run: Run, runtime: Runtime) -> FeaturesScorer:
        return FeaturesScorer(run, load_parents(run, runtime))

    def notes(self, run: Run) -> list[str]:
        if isinstance(run.target, Tags):
            return []
        if language := run.details(FeaturesDetails).language:
            return [f"Word frequencies are those of the language {language!r}."]
        return ["The texts are in no language that has word frequencies, so the model uses none."]

    def tables(self, run: Run) -> dict[str, list[dict[str, object]]]:
        return {} if isinstance(run.target, Tags) else importances_table(run)


KINDS = [FeaturesKind()]
