"""Scoring with networks: one a fold, or one frozen encoder with a linear head a fold."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.progress import progress_bar
from readability_lightning.core.task import Blueprint
from readability_lightning.data.folds import Fold
from readability_lightning.data.tables import Source
from readability_lightning.learners.linear import LinearHead
from readability_lightning.nn.frozen import FrozenEncoder
from readability_lightning.nn.inference import Result, choose_device, infer
from readability_lightning.nn.network import Network, load_blueprint, load_network, reading
from readability_lightning.runs.folder import Run
from readability_lightning.scoring.scorer import Outputs, Scorer

ENCODER, HEAD = "encoder", "head.safetensors"
"""A probe's folder, and the file in each of its folds."""


class NeuralScorer(Scorer):
    def __init__(self, run: Run, device: str | None, keep: bool) -> None:
        """`keep` holds networks in memory between calls."""
        super().__init__(run)
        self._device, self._keep = device, keep
        self._networks: dict[Path, Network] = {}
        self.folds: list[Fold] = ["all"] if "all" in run.models else run.models
        """Those whose mean is the run's answer."""

    @abstractmethod
    def _folder(self, fold: Fold) -> Path: ...

    @abstractmethod
    def _results(self, corpus: Corpus, folds: Sequence[Fold], detail: bool) -> Iterator[tuple[Fold, Result]]: ...

    @cached_property
    def blueprint(self) -> Blueprint:
        """Folds share their tokenizer and settings, so one encoding serves all."""
        return load_blueprint(self.task, self._folder(self.folds[0]))

    def _network(self, folder: Path, network_class: type[Network] | None = None) -> Network:
        network = self._networks.get(folder) or load_network(self.task, folder, network_class)
        if self._keep:
            self._networks[folder] = network
        return network

    def screen(self, corpus: Corpus) -> Corpus:
        return self.task.screen(corpus, self.blueprint)

    def whole(self, corpus: Corpus) -> np.ndarray:
        return np.mean([outputs.values for outputs in self.by_fold(corpus, self.folds)], axis=0)

    def by_fold(self, corpus: Corpus, folds: Sequence[Fold], traced: bool = False) -> list[Outputs]:
        parts: dict[Fold, list[tuple[np.ndarray, ...]]] = {fold: [] for fold in folds}
        for fold, result in self._results(corpus, folds, traced):
            traces = self.task.trace(result.sequences, result.sizes) if traced else result.values[:, :0]
            parts[fold].append((result.rows, result.values, traces))
        outputs = []
        for batches in parts.values():
            rows, *arrays = map(np.concatenate, zip(*batches, strict=True))
            outputs.append(Outputs(*(array[np.argsort(rows)].astype(float) for array in arrays)))
        return outputs

    def predict_tokens(self, source: Source, **data: Any) -> list[np.ndarray]:
        corpus = self.screen(self.read(source, data))
        sums: dict[int, np.ndarray] = {}
        for _, result in self._results(corpus, self.folds, detail=True):
            for row, sequence in zip(result.rows, np.split(result.sequences, result.sizes.cumsum()[:-1]), strict=True):
                sums[row] = sums.get(row, 0) + sequence / len(self.folds)
        return [sums.get(row, np.empty((0, len(self.target.columns)))) for row in range(len(corpus))]


class NetworkScorer(NeuralScorer):
    def _folder(self, fold: Fold) -> Path:
        return self.run.fold(fold).model

    def network(self, fold: Fold) -> Network:
        return self._network(self._folder(fold))

    def _results(self, corpus: Corpus, folds: Sequence[Fold], detail: bool) -> Iterator[tuple[Fold, Result]]:
        device, examples = choose_device(self._device), self.task.encode(corpus, self.blueprint)
        with progress_bar("scoring", len(examples) * len(folds), "text", delay=3, leave=False) as bar:
            for fold in folds:
                network = self.network(fold)
                yield from ((fold, result) for result in infer(network, examples, device, detail, bar))
                if len(self.folds) > 1:  # a GPU then needs room for one fold only
                    network.cpu()


class ProbeScorer(NeuralScorer):
    def _folder(self, fold: Fold) -> Path:
        return self.run.path / ENCODER

    def _head(self, fold: Fold) -> LinearHead:
        with reading(path := self.run.fold(fold).path / HEAD):
            return LinearHead(**load_file(path))

    def _results(self, corpus: Corpus, folds: Sequence[Fold], detail: bool) -> Iterator[tuple[Fold, Result]]:
        device, examples = choose_device(self._device), self.task.encode(corpus, self.blueprint)
        encoder, heads = self._network(self._folder(folds[0]), FrozenEncoder), [self._head(fold) for fold in folds]
        with progress_bar("scoring", len(examples), "text", delay=3, leave=False) as bar:
            for result in infer(encoder, examples, device, detail, bar):
                for fold, head in zip(folds, heads, strict=True):
                    values, sequences = (head.predict(self.target, x) for x in (result.values, result.sequences))
                    yield fold, result._replace(values=values, sequences=sequences)
