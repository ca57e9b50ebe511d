"""The kind `blend`: a weighted mean of other runs, which are its parents."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.data.folds import Fold
from readability_lightning.kinds import Kind, load_parents
from readability_lightning.runs.folder import Run
from readability_lightning.scoring.runtime import Runtime
from readability_lightning.scoring.scorer import NetworkToExport, Outputs, Scorer


@dataclass(frozen=True)
class BlendDetails:
    weights: list[float]
    """One for each parent. These score new texts."""
    fold_weights: dict[str, list[float]]
    """By fold, the weights that were fitted without it."""


class BlendScorer(Scorer):
    def __init__(self, run: Run, parents: Sequence[Scorer]) -> None:
        super().__init__(run, parents)
        details = run.details(BlendDetails)
        self._weights = details.fold_weights | {"all": details.weights}

    def _used(self, folds: Sequence[Fold]) -> tuple[list[Scorer], np.ndarray]:
        """The parents that have a weight in any of these folds, and their weights (folds, parents)."""
        weights = np.array([self._weights[str(fold)] for fold in folds])
        self.import_libraries()  # on macOS, torch crashes if one parent has loaded XGBoost before another needs it
        used = np.flatnonzero(weights.any(0))
        return [self.parents[index] for index in used.tolist()], weights[:, used]

    def by_fold(self, corpus: Corpus, folds: Sequence[Fold], with_tokens: bool = False) -> list[Outputs]:
        parents, weights = self._used(folds)
        by_fold: list[list[Outputs]] = [[] for _ in folds]
        for parent, own in zip(parents, weights.T, strict=True):
            needed = np.flatnonzero(own).tolist()  # a parent may lack the folds in which it has no weight
            for at, outputs in zip(
                needed, parent.by_fold(corpus, [folds[k] for k in needed], with_tokens), strict=True
            ):
                by_fold[at].append(parent.bounded(outputs))
        return [Outputs.mixed(outputs, row[row > 0]) for outputs, row in zip(by_fold, weights, strict=True)]

    def out_of_fold_with_tokens(self, corpus: Corpus, fold: Fold) -> Outputs:
        parents, (weights,) = self._used([fold])
        outputs = [parent.bounded(parent.out_of_fold_with_tokens(corpus, fold)) for parent in parents]
        return Outputs.mixed(outputs, weights)

    def export(self, folder: Path, folds: Sequence[Fold]) -> Iterable[NetworkToExport]:
        return []  # its weights are in run.json

    def without_trees(self) -> Scorer:
        parents = [parent.without_trees() for parent in self.parents]
        return self if parents == self.parents else BlendScorer(self.run, parents)


class BlendKind(Kind):
    name = "blend"

    def load(self, run: Run, runtime: Runtime) -> BlendScorer:
        return BlendScorer(run, load_parents(run, runtime))

    def notes(self, run: Run) -> list[str]:
        return ["", "Weights", *(f"{weight:>8.3f}  {name}" for name, weight in _named_weights(run))]

    def tables(self, run: Run) -> dict[str, list[dict[str, object]]]:
        return {"Blend weights": [{"run": name, "weight": weight} for name, weight in _named_weights(run)]}


def _named_weights(run: Run) -> list[tuple[str, float]]:
    return list(zip((parent.name for parent in run.manifest.parents), run.details(BlendDetails).weights, strict=True))


KINDS = [BlendKind()]
