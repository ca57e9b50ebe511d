"""The kind `probe`: one frozen encoder, and linear heads on its vectors: one for each fold, one for all rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, TypeVar

import numpy as np

from readability_lightning.core.corpus import Corpus, Result
from readability_lightning.data.folds import Fold
from readability_lightning.kinds import Kind
from readability_lightning.kinds.probe.context import Context, SecondLevel, load_second_level, second_level
from readability_lightning.kinds.probe.opening import EVEN, in_parts, joined
from readability_lightning.learners.curve import Curve
from readability_lightning.runs.folder import Run
from readability_lightning.runs.stored import reading
from readability_lightning.scoring.neural import NeuralScorer
from readability_lightning.scoring.runtime import Runtime
from readability_lightning.scoring.scorer import NetworkToExport
from readability_lightning.visuals.progress import progress_bar

if TYPE_CHECKING:
    from readability_lightning.nn.network import Network

Part = TypeVar("Part")

ENCODER = "encoder"
"""The folder of the frozen network."""
LEADING = "components.safetensors"
"""The file that all folds share, if their second levels may read the vectors' leading components."""
HEAD = "head.safetensors"
"""The file in each fold."""
CONTEXT, OPENING, CURVE = "context.safetensors", "opening.safetensors", "curve.safetensors"
"""Beside it, if the head has them: a second level, the weights of a text's parts, and a curve for its outputs."""


@dataclass(frozen=True)
class ProbeDetails:
    head_on_all_rows: bool = False
    """Whether fold-all/ has a head that scores new texts. Without one, the mean of the folds' heads does."""


class ProbeScorer(NeuralScorer):
    """The heads of all folds are joined into one layer on the encoder, so that each text is read only once."""

    packages: ClassVar[tuple[str, ...]] = ("safetensors",)

    def __init__(self, run: Run, runtime: Runtime) -> None:
        super().__init__(run, runtime)
        self._heads: list[Fold] = run.models
        if run.details(ProbeDetails).head_on_all_rows:
            self.folds, self._heads = ["all"], [*run.models, "all"]

    def folder(self, fold: Fold) -> Path:
        return self.run.path / ENCODER

    def _load(self, folder: Path) -> Network:
        from safetensors.numpy import load_file

        from readability_lightning.nn.frozen import FrozenEncoder
        from readability_lightning.nn.network import load_network

        encoder = load_network(self.task, folder, FrozenEncoder)
        assert isinstance(encoder, FrozenEncoder)
        with reading(self.run.path):
            files = [*(self.run.fold(fold).path / HEAD for fold in self._heads), *self.run.path.glob(LEADING)]
            heads = list(map(load_file, files))
            return encoder.projected(*(np.concatenate([head[part] for head in heads]) for part in ("weight", "bias")))

    def _files(self, name: str) -> dict[Fold, Path]:
        return {fold: file for fold in self._heads if (file := self.run.fold(fold).path / name).exists()}

    def _read(self, name: str, build: Callable[[dict[str, np.ndarray]], Part]) -> dict[Fold, Part]:
        from safetensors.numpy import load_file

        with reading(self.run.path):
            return {fold: build(load_file(file)) for fold, file in self._files(name).items()}

    @cached_property
    def _second_levels(self) -> dict[Fold, SecondLevel]:
        return self._read(CONTEXT, load_second_level)

    @cached_property
    def _part_weights(self) -> dict[Fold, np.ndarray]:
        return self._read(OPENING, lambda arrays: arrays["weights"])

    @cached_property
    def _curves(self) -> dict[Fold, Curve]:
        return self._read(CURVE, lambda arrays: Curve(**arrays))

    def export(self, folder: Path, folds: Sequence[Fold]) -> Iterator[NetworkToExport]:
        self.copy_files([file for name in (CONTEXT, OPENING, CURVE) for file in self._files(name).values()], folder)
        return super().export(folder, folds)

    def _results(self, corpus: Corpus, folds: Sequence[Fold], detail: bool) -> Iterator[tuple[Fold, Result]]:
        examples, models = self.task.encode(corpus, self.spec), self._heads
        context = Context.of(self.task, corpus, self.spec)
        ends = len(self.target.columns) * np.arange(1, len(models) + 1)  # of each head's outputs
        # An explanation leaves out each sentence in turn, which must not move another into the heavy opening.
        part_weights = {} if "uncut" in corpus.units else self._part_weights
        if part_weights:
            examples = list(map(in_parts, examples))
        with progress_bar("scoring", len(examples), "text", delay=3, leave=False) as bar:
            for result in self._backend.infer(self.network(folds[0]), examples, detail, bar):
                (*values, leading), sequences = np.hsplit(result.values, ends), np.hsplit(result.sequences, ends)
                for fold in folds:
                    own = result._replace(values=values[models.index(fold)], sequences=sequences[models.index(fold)])
                    if part_weights:
                        own = joined(own, part_weights.get(fold, EVEN))
                    if fold in self._second_levels:
                        own = second_level(self.target, self._second_levels[fold], context, own, leading)
                    if fold in self._curves:
                        own = own._replace(values=self._curves[fold].of(own.values))
                    scale = self.target.from_margin
                    yield fold, own._replace(values=scale(own.values), sequences=scale(own.sequences))


class ProbeKind(Kind):
    name = "probe"

    def load(self, run: Run, runtime: Runtime) -> ProbeScorer:
        return ProbeScorer(run, runtime)


KINDS = [ProbeKind()]
