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

    def by_fold(self, corpus: Corpus, folds: Sequence[Fold], traced: bool = False) -> list[Outputs]:
        """Each fold has the weights that were fitted without it."""
        stored = self.run.manifest["fold_weights"] | {"all": self.run.manifest["weights"]}
        weights = np.array([stored[str(fold)] for fold in folds])
        used = np.flatnonzero(weights.any(0))
        members = [self.members[member] for member in used]
        by_member = [list(map(member.bounded, member.by_fold(corpus, folds, traced))) for member in members]
        return list(map(Outputs.mixed, zip(*by_member, strict=True), weights[:, used]))

    def traced_out_of_fold(self, corpus: Corpus, fold: Fold) -> Outputs:
        weights = np.array(self.run.manifest["fold_weights"][str(fold)])
        members = [self.members[member] for member in np.flatnonzero(weights)]
        outputs = [member.bounded(member.traced_out_of_fold(corpus, fold)) for member in members]
        return Outputs.mixed(outputs, weights[weights > 0])

    def by_word(self, corpus: Corpus, words: list[list[str]]) -> list[np.ndarray]:
        weights = np.array(self.run.manifest["weights"])
        by_member = [self.members[member].by_word(corpus, words) for member in np.flatnonzero(weights)]
        return [mix(weights[weights > 0], np.array(arrays)) for arrays in zip(*by_member, strict=True)]
