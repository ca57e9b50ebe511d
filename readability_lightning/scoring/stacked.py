"""Scoring with a stack: trees on its parent's outputs."""

from collections.abc import Sequence

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.data.folds import Fold
from readability_lightning.learners.trees import Trees
from readability_lightning.runs.folder import Run
from readability_lightning.scoring.scorer import Outputs, Scorer

TREES = "trees.json"
"""The file in each fold."""


class StackScorer(Scorer):
    def __init__(self, run: Run, parent: Scorer) -> None:
        super().__init__(run)
        self.parent = parent
        self.trees = {fold: Trees.load(self.target, run.fold(fold).path / TREES) for fold in run.models}

    def screen(self, corpus: Corpus) -> Corpus:
        return self.parent.screen(corpus)

    def by_fold(self, corpus: Corpus, folds: Sequence[Fold], traced: bool = False) -> list[Outputs]:
        """In `all`, every fold of the parent feeds every fold's trees."""
        needed = self.run.models if "all" in folds else folds
        inputs = dict(zip(needed, self.parent.by_fold(corpus, needed, self.task.traced), strict=True))
        return [
            Outputs.mixed([self._corrected(corpus, inputs[model], models, traced) for model in models])
            for models in (self.run.models if fold == "all" else [fold] for fold in folds)
        ]

    def traced_out_of_fold(self, corpus: Corpus, fold: Fold) -> Outputs:
        return self._corrected(corpus, self.parent.traced_out_of_fold(corpus, fold), [fold], traced=True)

    def _corrected(self, corpus: Corpus, outputs: Outputs, folds: Sequence[Fold], traced: bool) -> Outputs:
        outputs = self.parent.bounded(outputs)
        features = self.task.stacking_features(corpus, *outputs, self.target.columns, self.run.manifest["kinds"])
        values = np.mean([self.trees[fold].predict(features, outputs.values) for fold in folds], axis=0)
        return Outputs(values, outputs.traces if traced else values[:, :0])

    def by_word(self, corpus: Corpus, words: list[list[str]]) -> list[np.ndarray]:
        return self.parent.by_word(corpus, words)
