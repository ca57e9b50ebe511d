"""The kinds `pseudo-label`, `distill` and `distill-probe`: students, which learn from another run, their teacher.

A student learns *soft labels*: the teacher's predictions, used as if they were labels. It scores like any network or
probe. A distilled one also takes over its teacher's model for long texts, which short texts could not teach it.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.data.folds import Fold
from readability_lightning.data.pool import PoolCounts
from readability_lightning.kinds import Kind
from readability_lightning.kinds.auto.long_texts import RateDetails, RateScorer
from readability_lightning.kinds.network import NetworkKind, NetworkScorer
from readability_lightning.kinds.probe import ProbeKind, ProbeScorer
from readability_lightning.runs.folder import Run
from readability_lightning.scoring.runtime import Runtime
from readability_lightning.scoring.scorer import Scorer

if TYPE_CHECKING:
    from readability_lightning.training.loops import Loop


@dataclass(frozen=True)
class StudentDetails:
    pool: PoolCounts | None


@dataclass(frozen=True)
class DistillDetails(StudentDetails, RateDetails):
    pass


class _WithTwin(Kind):
    def score_caveats(self, run: Run) -> list[str]:
        twin = "This is the score of a twin, taught by that fold's teacher alone. New texts go to the full student."
        return [twin, *super().score_caveats(run)]


class PseudoLabelKind(NetworkKind):
    name = "pseudo-label"


class DistilledNetworkScorer(RateScorer, NetworkScorer):
    packages = ("regex",)


class DistillKind(_WithTwin, NetworkKind):
    name = "distill"

    def load(self, run: Run, runtime: Runtime) -> DistilledNetworkScorer:
        return DistilledNetworkScorer(run, runtime)

    def predict_in_loop(self, scorer: Scorer, rows: Corpus, fold: Fold, loop: Loop) -> np.ndarray:
        assert isinstance(scorer, RateScorer)
        values = super().predict_in_loop(scorer, rows, fold, loop)
        return scorer.with_rates(rows, values) if fold == "all" else values


class DistilledProbeScorer(RateScorer, ProbeScorer):
    packages = (*ProbeScorer.packages, "regex")


class DistillProbeKind(_WithTwin, ProbeKind):
    name = "distill-probe"

    def load(self, run: Run, runtime: Runtime) -> DistilledProbeScorer:
        return DistilledProbeScorer(run, runtime)


KINDS = [PseudoLabelKind(), DistillKind(), DistillProbeKind()]
