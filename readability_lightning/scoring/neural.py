"""Scoring with networks: one a fold, or one frozen encoder with a linear head a fold. An export's need no torch."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, MutableMapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import numpy as np
from rapidfuzz.distance import Indel
from tqdm import tqdm

from readability_lightning.core.corpus import Corpus, Example, Result
from readability_lightning.core.progress import progress_bar
from readability_lightning.core.task import Blueprint
from readability_lightning.data.folds import Fold
from readability_lightning.data.tables import Source
from readability_lightning.runs.blueprint import load_blueprint, load_facts
from readability_lightning.runs.folder import Run
from readability_lightning.runs.stored import reading
from readability_lightning.scoring.runtime import Runtime
from readability_lightning.scoring.scorer import Outputs, Scorer

if TYPE_CHECKING:
    from readability_lightning.nn.network import Network

ENCODER, HEAD = "encoder", "head.safetensors"
"""A probe's folder, and the file in each of its folds."""


class NeuralScorer(Scorer):
    def __init__(self, run: Run, runtime: Runtime) -> None:
        super().__init__(run)
        self._runtime = runtime
        # A weak reference lasts while the network is on a GPU, which saves reading it again.
        self._networks: MutableMapping[Path, Any] = {} if runtime.keep else WeakValueDictionary()
        self.folds: list[Fold] = ["all"] if "all" in run.models else run.models
        """Those whose mean is the run's answer."""

    @abstractmethod
    def folder(self, fold: Fold) -> Path: ...

    @abstractmethod
    def _load(self, folder: Path) -> Network: ...

    @abstractmethod
    def _results(self, corpus: Corpus, folds: Sequence[Fold], detail: bool) -> Iterator[tuple[Fold, Result]]: ...

    @cached_property
    def blueprint(self) -> Blueprint:
        """The first fold's. The others have the same tokenizer and settings, but their own facts."""
        return load_blueprint(self.task, self.folder(self.folds[0]))

    def network(self, fold: Fold) -> Any:
        """A `Network`, or of an export an `OnnxNetwork`."""
        folder = self.folder(fold)
        if (network := self._networks.get(folder)) is not None:
            return network
        if self.run.exported:
            from readability_lightning.scoring.onnx import OnnxNetwork

            return self._networks.setdefault(folder, OnnxNetwork(folder, self.blueprint))
        return self._networks.setdefault(folder, self._load(folder))

    @cached_property
    def _trained_in(self) -> object:
        return self.run.config.get("trainer", {}).get("precision")

    def _infer(self, fold: Fold, examples: list[Example], detail: bool, bar: tqdm) -> Iterator[Result]:
        if self.run.exported:
            yield from self.network(fold).infer(examples, detail, bar)
        else:
            yield from self._runtime.infer(self.network(fold), self._trained_in, examples, detail, bar)

    def screen(self, corpus: Corpus) -> Corpus:
        return self.task.screen(corpus, self.blueprint)

    def by_fold(self, corpus: Corpus, folds: Sequence[Fold], traced: bool = False) -> list[Outputs]:
        models = [self.folds if fold == "all" else [fold] for fold in folds]
        parts: dict[Fold, list[tuple[np.ndarray, ...]]] = {model: [] for model in chain(*models)}
        for model, result in self._results(corpus, list(parts), traced):
            traces = self.task.trace(result.sequences, result.sizes) if traced else result.values[:, :0]
            parts[model].append((result.rows, result.values, traces))
        outputs = {}
        for model, batches in parts.items():
            rows, *arrays = map(np.concatenate, zip(*batches, strict=True))
            outputs[model] = Outputs(*(array[np.argsort(rows)].astype(float) for array in arrays))
        return [Outputs.mixed([outputs[model] for model in averaged]) for averaged in models]

    def predict_tokens(self, source: Source, **data: Any) -> list[np.ndarray]:
        return self._by_token(self._screened(source, data))

    def _by_token(self, corpus: Corpus) -> list[np.ndarray]:
        sums: dict[int, np.ndarray] = {}
        for _, result in self._results(corpus, self.folds, detail=True):
            for row, sequence in zip(result.rows, np.split(result.sequences, result.sizes.cumsum()[:-1]), strict=True):
                sums[row] = sums.get(row, 0) + sequence / len(self.folds)
        return [sums.get(row, np.empty((0, len(self.target.columns)))) for row in range(len(corpus))]

    def by_word(self, corpus: Corpus, words: list[list[str]]) -> list[np.ndarray]:
        values, by_token = [np.empty(0)] * len(corpus), self._by_token(corpus)
        for example in self.task.encode(corpus, self.blueprint):
            for row, (start, end) in zip(example.rows, example.ranges["text"], strict=True):
                # A unit's tokens may include markers and paragraph signs, so its words are aligned to them.
                spelt = self.blueprint.tokenizer.encode([f" {word}" for word in words[row]])
                owner = np.repeat(np.arange(len(spelt)), list(map(len, spelt)))
                steps = Indel.opcodes(np.concatenate(spelt).tolist(), example.tokens[start:end].tolist())
                sums, counts = np.zeros((len(spelt), by_token[row].shape[1])), np.zeros((len(spelt), 1))
                for a, b, size in (block for block in steps.as_matching_blocks() if block.size):
                    np.add.at(sums, owner[a : a + size], by_token[row][b : b + size])
                    np.add.at(counts, owner[a : a + size], 1)
                values[row] = np.where(counts > 0, sums / counts.clip(1), by_token[row].mean(0))
        return values


class NetworkScorer(NeuralScorer):
    def folder(self, fold: Fold) -> Path:
        return self.run.fold(fold).model

    def _load(self, folder: Path) -> Network:
        from readability_lightning.nn.network import load_network

        return load_network(self.task, folder)

    def _results(self, corpus: Corpus, folds: Sequence[Fold], detail: bool) -> Iterator[tuple[Fold, Result]]:
        with progress_bar("scoring", len(corpus.documents()) * len(folds), "text", delay=3, leave=False) as bar:
            for fold in folds:
                facts = load_facts(self.folder(fold))
                examples = self.task.encode(corpus, replace(self.blueprint, facts=facts))
                yield from ((fold, result) for result in self._infer(fold, examples, detail, bar))


class ProbeScorer(NeuralScorer):
    """Its one network gives the margins of every fold's head, side by side."""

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
        examples, models = self.task.encode(corpus, self.blueprint), self.run.models
        with progress_bar("scoring", len(examples), "text", delay=3, leave=False) as bar:
            for result in self._infer(folds[0], examples, detail, bar):
                for fold in folds:
                    values, sequences = (
                        self.target.from_margin(np.split(margins, len(models), axis=1)[models.index(fold)])
                        for margins in (result.values, result.sequences)
                    )
                    yield fold, result._replace(values=values, sequences=sequences)
