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
    """Compares exports with one run, on a corpus of usable rows. Of a chain, the link that differs most counts."""

    def __init__(self, source: Scorer, corpus: Corpus) -> None:
        self._links = list(map(_Link, source.links(), source.link_rows(corpus)))

    def before_trees(self, export: Run) -> ExportCheck:
        try:
            actual = list(map(_Link.from_networks, self._links, scorer_of(export).links()))
        except Exception as error:  # ONNX Runtime's share no base class
            if out_of_memory(error):
                raise
            raise Failure(f"The exported network does not run: {first_line(error)}\nScore with the run.") from error
        pairs = [(outputs, link.expected) for outputs, link in zip(actual, self._links, strict=True)]
        drifts = [
            _drift(a - b, theirs.values) for ours, theirs in pairs for a, b in zip(ours, theirs, strict=True) if a.size
        ]
        corpus = self._links[0].corpus
        words = [len(corpus.texts[document].split()) for document in corpus.documents()]
        return ExportCheck(
            rows=len(corpus),
            words=(min(words), max(words)),
            drift=float(np.max(drifts)),
            largest=float(np.max([np.abs(ours.values - theirs.values).max() for ours, theirs in pairs])),
        )

    def after_trees(self, export: Run, before: ExportCheck) -> ExportCheck:
        """The difference in the final predictions, given the result of `before_trees`."""
        if not any(link.has_trees for link in self._links):
            return before
        drifts, largest = [], []
        for link, exported in zip(self._links, scorer_of(export).links(), strict=True):
            expected = link.source.values(link.corpus)
            differences = exported.values(link.corpus) - expected
            drifts.append(_drift(differences, expected))
            largest.append(float(np.abs(differences).max()))
        return replace(before, drift=max(drifts), largest=max(largest), network_drift=before.drift)


class _Link:
    def __init__(self, source: Scorer, corpus: Corpus) -> None:
        self.source, self.corpus, self.has_trees = source, corpus, source.without_trees() is not source
        self.expected = self.from_networks(source)

    def from_networks(self, scorer: Scorer) -> Outputs:
        """With the summaries of the tokens' predictions, if trees read those."""
        with_tokens = self.has_trees and scorer.task.summarises_tokens
        return scorer.without_trees().by_fold(self.corpus, ["all"], with_tokens)[0]


def _drift(differences: np.ndarray, expected: np.ndarray) -> float:
    spread = max(np.sqrt(expected.var(0).mean()), 1e-3 * np.abs(expected).max())  # a model may predict one value
    return float(np.sqrt(np.mean(differences**2)) / spread)
