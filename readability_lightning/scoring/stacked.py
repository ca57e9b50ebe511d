"""Scoring with a stack: trees on its parent's outputs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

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

    def _features(self, corpus: Corpus, outputs: Outputs) -> pd.DataFrame:
        return self.task.stacking_features(corpus, *outputs, self.target.columns, self.run.manifest["kinds"])

    def whole(self, corpus: Corpus) -> np.ndarray:
        """Every fold of the parent feeds every fold's trees."""
        predictions = []
        for outputs in self.parent.by_fold(corpus, self.run.models, self.task.traced):
            features = self._features(corpus, outputs)
            predictions += [trees.predict(features, outputs.values) for trees in self.trees.values()]
        return np.mean(predictions, axis=0)

    def by_fold(self, corpus: Corpus, folds: Sequence[Fold], traced: bool = False) -> list[Outputs]:
        return [
            outputs._replace(values=self.trees[fold].predict(self._features(corpus, outputs), outputs.values))
            for fold, outputs in zip(folds, self.parent.by_fold(corpus, folds, self.task.traced), strict=True)
        ]

    def by_word(self, corpus: Corpus, words: list[list[str]]) -> list[np.ndarray]:
        return self.parent.by_word(corpus, words)
