"""The kind `probe`: one frozen encoder, and a linear head on its vectors in each fold."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from readability_lightning.core.corpus import Corpus, Result
from readability_lightning.data.folds import Fold
from readability_lightning.kinds import Kind
from readability_lightning.runs.folder import Run
from readability_lightning.runs.stored import reading
from readability_lightning.scoring.neural import NeuralScorer
from readability_lightning.scoring.runtime import Runtime
from readability_lightning.visuals.progress import progress_bar

if TYPE_CHECKING:
    from readability_lightning.nn.network import Network

ENCODER = "encoder"
"""The folder of the frozen network."""
HEAD = "head.safetensors"
"""The file in each fold."""


class ProbeScorer(NeuralScorer):
    """The heads of all folds are joined into one layer on the encoder, so that each text is read only once."""

    def folder(self, fold: Fold) -> Path:
        return self.run.path / ENCODER

    def _load(self, folder: Path) -> Network:
        from safetensors.numpy import load_file

        from readability_lightning.nn.frozen import FrozenEncoder
        from readability_lightning.nn.network import load_network

        encoder = load_network(self.task, folder, FrozenEncoder)
        assert isinstance(encoder, FrozenEncoder)
        with reading(self.run.path):
            heads = [load_file(self.run.fold(fold).path / HEAD) for fold in self.run.models]
            return encoder.projected(*(np.concatenate([head[part] for head in heads]) for part in ("weight", "bias")))

    def _results(self, corpus: Corpus, folds: Sequence[Fold], detail: bool) -> Iterator[tuple[Fold, Result]]:
        examples, models = self.task.encode(corpus, self.spec), self.run.models
        with progress_bar("scoring", len(examples), "text", delay=3, leave=False) as bar:
            for result in self._backend.infer(self.network(folds[0]), examples, detail, bar):
                for fold in folds:
                    values, sequences = (
                        self.target.from_margin(np.split(margins, len(models), axis=1)[models.index(fold)])
                        for margins in (result.values, result.sequences)
                    )
                    yield fold, result._replace(values=values, sequences=sequences)


class ProbeKind(Kind):
    name = "probe"

    def load(self, run: Run, runtime: Runtime) -> ProbeScorer:
        return ProbeScorer(run, runtime)


KINDS = [ProbeKind()]
