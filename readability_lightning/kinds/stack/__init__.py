"""The kind `stack`: in each fold, XGBoost trees that correct the predictions of a parent run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.data.folds import Fold
from readability_lightning.kinds import Kind, load_parents
from readability_lightning.learners.trees import Trees
from readability_lightning.runs.folder import Run
from readability_lightning.runs.importances import importances_table
from readability_lightning.scoring.runtime import Runtime
from readability_lightning.scoring.scorer import NetworkToExport, Outputs, Scorer

TREES = "trees.json"
"""The file in each fold."""


@dataclass(frozen=True)
class StackDetails:
    kinds: list[str]
    """The rows' types, such as Claim, in the order in which the trees number them."""


class StackScorer(Scorer):
    packages = ("xgboost", "xgboost-cpu")

    def __init__(self, run: Run, parent: Scorer) -> None:
        super().__init__(run, [parent])
        self.parent, self._row_types = parent, run.details(StackDetails).kinds
        parent.import_libraries()  # on macOS, torch crashes if XGBoost loads first
        self.trees = {fold: Trees.load(self.target, run.fold(fold).path / TREES) for fold in run.models}

    def by_fold(self, corpus: Corpus, folds: Sequence[Fold], with_tokens: bool = False) -> list[Outputs]:
        """In `all`, every fold of the parent feeds every fold's trees."""
        needed = self.run.models if "all" in folds else folds
        inputs = dict(zip(needed, self.parent.by_fold(corpus, needed, self.task.summarises_tokens), strict=True))
        return [
            Outputs.mixed([self._corrected(corpus, inputs[model], models, with_tokens) for model in models])
            for models in (self.run.models if fold == "all" else [fold] for fold in folds)
        ]

    def out_of_fold_with_tokens(self, corpus: Corpus, fold: Fold) -> Outputs:
        return self._corrected(corpus, self.parent.out_of_fold_with_tokens(corpus, fold), [fold], with_tokens=True)

    def _corrected(self, corpus: Corpus, outputs: Outputs, folds: Sequence[Fold], with_tokens: bool) -> Outputs:
        outputs = self.parent.bounded(outputs)
        features = self.task.stacking_features(corpus, *outputs, self.target.columns, self._row_types)
        values = np.mean([self.trees[fold].predict(features, outputs.values) for fold in folds], axis=0)
        return Outputs(values, outputs.token_summaries if with_tokens else values[:, :0])

    def by_word(self, corpus: Corpus, words: list[list[str]]) -> list[np.ndarray]:
        return self.parent.by_word(corpus, words)

    def export(self, folder: Path, folds: Sequence[Fold]) -> Iterable[NetworkToExport]:
        self.copy_files((self.run.fold(fold).path / TREES for fold in self.run.models), folder)
        return []

    def folds_of_parents(self, folds: Sequence[Fold]) -> Sequence[Fold]:
        return self.run.models

    def without_trees(self) -> Scorer:
        return _Uncorrected(self.run, self.parent.without_trees())


class _Uncorrected(StackScorer):
    """Passes the parent's outputs on, as the trees get them."""

    def _corrected(self, corpus: Corpus, outputs: Outputs, folds: Sequence[Fold], with_tokens: bool) -> Outputs:
        return outputs


class StackKind(Kind):
    name = "stack"

    def load(self, run: Run, runtime: Runtime) -> StackScorer:
        return StackScorer(run, load_parents(run, runtime)[0])

    def tables(self, run: Run) -> dict[str, list[dict[str, object]]]:
        return importances_table(run)


KINDS = [StackKind()]
