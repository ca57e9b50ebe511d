"""How far an export's predictions are from its run's.

An export is judged on what its networks compute. A stack's trees are copied as they are, but they jump at each split,
and a split lies exactly at some training row's value, so a difference in the last digit can move their answer.
"""

from dataclasses import replace

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import Failure, first_line, out_of_memory
from readability_lightning.kinds import scorer_of
from readability_lightning.runs.folder import Run
from readability_lightning.runs.manifest import ExportCheck
from readability_lightning.scoring.scorer import Outputs, Scorer


class Comparison:
    """Compares exports with one run, on a corpus of usable rows."""

    def __init__(self, source: Scorer, corpus: Corpus) -> None:
        self._source, self._corpus, self._has_trees = source, corpus, source.without_trees() is not source
        self._expected = self._from_networks(source)

    def _from_networks(self, scorer: Scorer) -> Outputs:
        """With the summaries of the tokens' predictions, if trees read those."""
        with_tokens = self._has_trees and scorer.task.summarises_tokens
        return scorer.without_trees().by_fold(self._corpus, ["all"], with_tokens)[0]

    def before_trees(self, export: Run) -> ExportCheck:
        try:
            actual = self._from_networks(scorer_of(export))
        except Exception as error:  # ONNX Runtime's share no base class
            if out_of_memory(error):
                raise
            raise Failure(f"The exported network does not run: {first_line(error)}\nScore with the run.") from error
        expected = self._expected
        drifts = [_drift(a - b, expected.values) for a, b in zip(actual, expected, strict=True) if a.size]
        words = [len(self._corpus.texts[document].split()) for document in self._corpus.documents()]
        return ExportCheck(
            rows=len(self._corpus),
            words=(min(words), max(words)),
            drift=float(np.max(drifts)),
            largest=float(np.abs(actual.values - expected.values).max()),
        )

    def after_trees(self, export: Run, before: ExportCheck) -> ExportCheck:
        """The difference in the final predictions, given the result of `before_trees`."""
        if not self._has_trees:
            return before
        expected = self._source.values(self._corpus)
        differences = scorer_of(export).values(self._corpus) - expected
        drift, largest = _drift(differences, expected), float(np.abs(differences).max())
        return replace(before, drift=drift, largest=largest, network_drift=before.drift)


def _drift(differences: np.ndarray, expected: np.ndarray) -> float:
    spread = max(np.sqrt(expected.var(0).mean()), 1e-3 * np.abs(expected).max())  # a model may predict one value
    return float(np.sqrt(np.mean(differences**2)) / spread)
