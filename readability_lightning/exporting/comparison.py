"""How far an export's answers are from its run's.

An export is judged on what its networks compute. A stack's trees are copied as they are, but they jump at each split,
and a split lies exactly at some training row's value, so a difference in the last digit can move their answer.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import Failure, first_line, out_of_memory
from readability_lightning.data.folds import Fold
from readability_lightning.runs.folder import Run
from readability_lightning.scoring.blended import BlendScorer
from readability_lightning.scoring.loading import scorer_of
from readability_lightning.scoring.scorer import Outputs, Scorer
from readability_lightning.scoring.stacked import TREES, StackScorer


class _WithoutTrees(StackScorer):
    def _corrected(self, corpus: Corpus, outputs: Outputs, folds: Sequence[Fold], traced: bool) -> Outputs:
        return outputs


def _without_trees(scorer: Scorer) -> Scorer:
    if isinstance(scorer, StackScorer):
        return _WithoutTrees(scorer.run, _without_trees(scorer.parent))
    if isinstance(scorer, BlendScorer):
        return BlendScorer(scorer.run, [_without_trees(member) for member in scorer.members])
    return scorer


class Comparison:
    """On a corpus of usable rows. A drift is a root-mean-square difference, as a share of the predictions' spread."""

    def __init__(self, source: Scorer, corpus: Corpus) -> None:
        self._source, self._corpus, self._stacked = source, corpus, any(source.run.path.rglob(TREES))
        self._expected = self._from_networks(source)

    def _from_networks(self, scorer: Scorer) -> Outputs:
        """With the summaries of the tokens' predictions, if trees read those."""
        return _without_trees(scorer).by_fold(self._corpus, ["all"], self._stacked and scorer.task.traced)[0]

    def of_networks(self, export: Run) -> dict[str, float]:
        """The difference before any trees."""
        try:
            actual = self._from_networks(scorer_of(export))
        except Exception as error:  # ONNX Runtime's share no base class
            if out_of_memory(error):
                raise
            raise Failure(f"The exported network does not run: {first_line(error)}\nScore with the run.") from error
        expected = self._expected
        drifts = [_drift(a - b, expected.values) for a, b in zip(actual, expected, strict=True) if a.size]
        return {"drift": float(np.max(drifts)), "largest": float(np.abs(actual.values - expected.values).max())}

    def record(self, export: Run, of_networks: dict[str, float]) -> dict[str, Any]:
        """The rows, and the difference in the final answers. With trees, also the `network_drift` before them."""
        words = [len(self._corpus.texts[document].split()) for document in self._corpus.documents()]
        rows = {"rows": len(self._corpus), "words": [min(words), max(words)]}
        if not self._stacked:
            return rows | of_networks
        expected = self._source.values(self._corpus)
        differences = scorer_of(export).values(self._corpus) - expected
        final = {"drift": _drift(differences, expected), "largest": float(np.abs(differences).max())}
        return rows | final | {"network_drift": of_networks["drift"]}


def _drift(differences: np.ndarray, expected: np.ndarray) -> float:
    spread = max(np.sqrt(expected.var(0).mean()), 1e-3 * np.abs(expected).max())  # a model may predict one value
    return float(np.sqrt(np.mean(differences**2)) / spread)
