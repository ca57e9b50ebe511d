"""The kind `stack`: in each fold, XGBoost trees that correct the predictions of one or more parent runs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.data.folds import Fold
from readability_lightning.kinds import Kind, load_parents
from readability_lightning.kinds.stack.inputs import ByParent, StackDetails, text_counts, tree_inputs
from readability_lightning.learners.trees import Trees, tree_files
from readability_lightning.runs.folder import Run
from readability_lightning.runs.importances import importances_table
from readability_lightning.scoring.runtime import Runtime
from readability_lightning.scoring.scorer import NetworkToExport, Outputs, Scorer


class StackScorer(Scorer):
    packages = ("regex", "xgboost", "xgboost-cpu")

    def __init__(self, run: Run, parents: Sequence[Scorer]) -> None:
        super().__init__(run, parents)
        self._details = run.details(StackDetails)
        self.import_libraries()  # on macOS, torch crashes if XGBoost loads first
        self.trees = {fold: Trees.load(self.target, run.fold(fold).path) for fold in run.models}

    def by_fold(self, corpus: Corpus, folds: Sequence[Fold], with_tokens: bool = False) -> list[Outputs]:
        """In `all`, every fold of the parents feeds every fold's trees."""
        inputs: dict[Fold, ByParent] = {fold: {} for fold in (self.run.models if "all" in folds else folds)}
        for index, parent in enumerate(self.parents):
            own = [fold for fold in inputs if fold in parent.run.models]
            answers = parent.by_fold(corpus, own, self.task.summarises_tokens) if own else []
            for fold, outputs in zip(own, answers, strict=True):
                inputs[fold][index] = parent.bounded(outputs)
        counts = text_counts(corpus, self._details)
        return [
            Outputs.mixed([self._corrected(corpus, counts, fold, inputs[fold], models, with_tokens) for fold in models])
            for models in (self.run.models if asked == "all" else [asked] for asked in folds)
        ]

    def out_of_fold_with_tokens(self, corpus: Corpus, fold: Fold) -> Outputs:
        by_parent = {
            index: parent.bounded(parent.out_of_fold_with_tokens(corpus, fold))
            for index, parent in enumerate(self.parents)
            if fold in parent.run.models
        }
        return self._corrected(corpus, text_counts(corpus, self._details), fold, by_parent, [fold], with_tokens=True)

    def _corrected(
        self,
        corpus: Corpus,
        counts: pd.DataFrame,
        fold: Fold,
        by_parent: ByParent,
        models: Sequence[Fold],
        with_tokens: bool,
    ) -> Outputs:
        """The mean answer of the trees of `models`, to what the parents' models of `fold` predict."""
        start, features = tree_inputs(self.task, self.target, self._details, corpus, counts, fold, by_parent)
        values = np.mean([self.trees[model].predict(features, start.values) for model in models], axis=0)
        return Outputs(values, start.token_summaries if with_tokens else values[:, :0])

    def export(self, folder: Path, folds: Sequence[Fold]) -> Iterable[NetworkToExport]:
        for fold in self.run.models:
            self.copy_files(tree_files(self.target, self.run.fold(fold).path), folder)
        return []

    def folds_of_parents(self, folds: Sequence[Fold]) -> Sequence[Fold]:
        return self.run.models

    def without_trees(self) -> Scorer:
        return _Uncorrected(self.run, [parent.without_trees() for parent in self.parents])


class _Uncorrected(StackScorer):
    """Passes on the mean of the parents' outputs, so that an export's check covers every parent."""

    def _corrected(
        self,
        corpus: Corpus,
        counts: pd.DataFrame,
        fold: Fold,
        by_parent: ByParent,
        models: Sequence[Fold],
        with_tokens: bool,
    ) -> Outputs:
        return Outputs.mixed(list(by_parent.values()))


class StackKind(Kind):
    name = "stack"

    def load(self, run: Run, runtime: Runtime) -> StackScorer:
        return StackScorer(run, load_parents(run, runtime))

    def tables(self, run: Run) -> dict[str, list[dict[str, object]]]:
        return importances_table(run)


KINDS = [StackKind()]
