"""The kind `network`: a fine-tuned network in each fold, from `fit` or `cv`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from readability_lightning.core.corpus import Corpus, Result
from readability_lightning.data.folds import Fold
from readability_lightning.kinds import Kind
from readability_lightning.runs.folder import Run
from readability_lightning.runs.model_spec import load_fitted
from readability_lightning.runs.stored import read_rows
from readability_lightning.scoring.neural import NeuralScorer
from readability_lightning.scoring.runtime import Runtime
from readability_lightning.scoring.scorer import Outputs, Scorer
from readability_lightning.visuals.progress import progress_bar

if TYPE_CHECKING:
    from readability_lightning.nn.network import Network
    from readability_lightning.training.loops import Loop


class NetworkScorer(NeuralScorer):
    def folder(self, fold: Fold) -> Path:
        return self.run.fold(fold).model

    def _load(self, folder: Path) -> Network:
        from readability_lightning.nn.network import load_network

        return load_network(self.task, folder)

    def _results(self, corpus: Corpus, folds: Sequence[Fold], detail: bool) -> Iterator[tuple[Fold, Result]]:
        with progress_bar("scoring", len(corpus.documents()) * len(folds), "text", delay=3, leave=False) as bar:
            for fold in folds:
                fitted = load_fitted(self.task, self.folder(fold))
                examples = self.task.encode(corpus, replace(self.spec, fitted=fitted))
                for result in self._backend.infer(self.network(fold), examples, detail, bar):
                    yield fold, result

    def out_of_fold_with_tokens(self, corpus: Corpus, fold: Fold) -> Outputs:
        """Those that the training stored, if it stored any, since the fold's weights were chosen on these rows."""
        folder = self.run.fold(fold)
        if folder.token_summaries.exists():
            tables = (read_rows(path) for path in (folder.predictions("kept"), folder.token_summaries))
            stored = Outputs(
                *(table.set_index(table.columns[0]).reindex(corpus.units["id"]).to_numpy(float) for table in tables)
            )
            if not np.isnan(stored.values).any():  # --trainer.limit_val_batches leaves rows out
                return stored
        return super().out_of_fold_with_tokens(corpus, fold)


class NetworkKind(Kind):
    name = "network"

    def load(self, run: Run, runtime: Runtime) -> NetworkScorer:
        return NetworkScorer(run, runtime)

    def predict_in_loop(self, scorer: Scorer, rows: Corpus, fold: Fold, loop: Loop) -> np.ndarray:
        """In Lightning's own loop, which can spread the rows over several devices."""
        assert isinstance(scorer, NetworkScorer)
        return loop.predict(scorer.network(fold), scorer.target, rows)


KINDS = [NetworkKind()]
