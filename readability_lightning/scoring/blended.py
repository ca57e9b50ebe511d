"""Scoring with a blend: a weighted mean of its members."""

from collections.abc import Sequence

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.data.folds import Fold
from readability_lightning.learners.weights import mix
from readability_lightning.runs.folder import Run
from readability_lightning.scoring.scorer import Outputs, Scorer


class BlendScorer(Scorer):
    def __init__(self, run: Run, members: list[Scorer]) -> None:
        super().__init__(run)
        self.members = members

    def screen(self, corpus: Corpus) -> Corpus:
        for member in self.members:
            corpus = member.screen(corpus)
        return corpus

    def whole(self, corpus: Corpus) -> np.ndarray:
        weighted = zip(self.run.manifest["weights"], self.members, strict=True)
        return np.sum([weight * member.whole(corpus) for weight, member in weighted if weight], axis=0)

    def by_fold(self, corpus: Corpus, folds: Sequence[Fold], traced: bool = False) -> list[Outputs]:
        """Each fold has the weights that were fitted without it."""
        weights = np.array([self.run.manifest["fold_weights"][str(fold)] for fold in folds])
        used = np.flatnonzero(weights.any(0))
        by_member = [self.members[member].by_fold(corpus, folds, traced) for member in used]
        return [
            Outputs(*(mix(shares, np.array(arrays)) for arrays in zip(*outputs, strict=True)))
            for shares, outputs in zip(weights[:, used], zip(*by_member, strict=True), strict=True)
        ]

    def by_word(self, corpus: Corpus, words: list[list[str]]) -> list[np.ndarray]:
        weights = np.array(self.run.manifest["weights"])
        by_member = [self.members[member].by_word(corpus, words) for member in np.flatnonzero(weights)]
        return [mix(weights[weights > 0], np.array(arrays)) for arrays in zip(*by_member, strict=True)]
