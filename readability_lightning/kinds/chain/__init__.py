"""The kind `chain`: a *segmenter* finds the spans of a raw essay, and a *rater* rates them. Those are its parents."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require
from readability_lightning.core.explanation import Scored
from readability_lightning.core.targets.base import Metrics
from readability_lightning.data.folds import Fold
from readability_lightning.kinds import Kind, load_parents
from readability_lightning.kinds.chain.measuring import measure_ratings
from readability_lightning.runs.folder import Run
from readability_lightning.scoring.runtime import Runtime
from readability_lightning.scoring.scorer import NetworkToExport, Outputs, Scorer


@dataclass(frozen=True)
class ChainDetails:
    rater_metric: str
    rater_score: float | None
    """Out of fold, on true spans."""
    rater_learnt_nothing: str


class ChainScorer(Scorer):
    """Its values, folds and out-of-fold score are the segmenter's."""

    def __init__(self, run: Run, parents: Sequence[Scorer]) -> None:
        super().__init__(run, parents)
        self._segmenter, self._rater = parents

    @cached_property
    def learnt_nothing(self) -> str:
        return self.run.learnt_nothing or self.run.details(ChainDetails).rater_learnt_nothing

    def screen(self, corpus: Corpus) -> Corpus:
        self.import_libraries()  # on macOS, torch crashes if one parent has loaded XGBoost before the other needs it
        return self._segmenter.screen(corpus)

    def by_fold(self, corpus: Corpus, folds: Sequence[Fold], with_tokens: bool = False) -> list[Outputs]:
        return self._segmenter.by_fold(corpus, folds, with_tokens)

    def _found(self, corpus: Corpus, values: np.ndarray) -> tuple[Corpus, pd.DataFrame]:
        rows, table = self.task.answers(corpus, self.target, values)
        return self._rater.screen(rows), table

    def scored(self, corpus: Corpus, values: np.ndarray, explain: bool = False, weak: str | None = None) -> Scored:
        (rows, table), rater = self._found(corpus, values), self._rater
        rated = rater.values(rows)
        explanations = rater.task.explain(rows, rated, rater, weak) if explain else []
        explanations = [replace(essay, usual_types=self.usual_types) for essay in explanations]
        return Scored(rows, self._noted(rows, table.join(rater.target.table(rated))), explanations)

    def measure(self, corpus: Corpus, values: np.ndarray, groups: np.ndarray) -> Metrics:
        metrics = super().measure(corpus, values, groups)
        ratings = measure_ratings(self._rater, corpus, self._found(corpus, values)[0], self.target, groups)
        return metrics | ({"ratings": ratings} if ratings else {})

    def links(self) -> Sequence[Scorer]:
        return self.parents

    def link_rows(self, corpus: Corpus) -> list[Corpus]:
        found = self._found(corpus, self.values(corpus))[0]
        require(found.usable.any(), f"No span is found in {corpus.source}. Name other essays with --data.path.")
        return [corpus, found.take(found.usable)]

    def export(self, folder: Path, folds: Sequence[Fold]) -> Iterable[NetworkToExport]:
        return []


class ChainKind(Kind):
    name = "chain"

    def load(self, run: Run, runtime: Runtime) -> ChainScorer:
        return ChainScorer(run, load_parents(run, runtime))

    def notes(self, run: Run) -> list[str]:
        own = run.details(ChainDetails)
        score = (
            ""
            if own.rater_score is None
            else f" On true spans, the rater's {own.rater_metric} is {own.rater_score:.4f}."
        )
        return [
            "",
            f"Those scores are the segmenter's.{score} `evaluate` measures the two together.",
            *([f"Of the rater: {own.rater_learnt_nothing}."] if own.rater_learnt_nothing else []),
        ]

    def next_steps(self, run: Run) -> dict[str, str]:
        folder = shlex.quote(str(run.path))
        return {
            "Score new essays": f"readability-lightning score {folder} FOLDER",
            "Hand them back": f"readability-lightning score {folder} FOLDER --out essays.html",
            "Ship it": f"readability-lightning export {folder} --int8 --out model",
        }


KINDS = [ChainKind()]
