"""What the scorers that run networks share, whichever back end runs them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, MutableMapping, Sequence
from functools import cached_property, partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import numpy as np

from readability_lightning.core.corpus import Corpus, Result
from readability_lightning.core.model_spec import BaseSpec
from readability_lightning.data.folds import Fold
from readability_lightning.data.tables import Source
from readability_lightning.runs.folder import Run
from readability_lightning.runs.model_spec import load_spec
from readability_lightning.scoring.runtime import Runtime
from readability_lightning.scoring.scorer import NetworkToExport, Outputs, Scorer

if TYPE_CHECKING:
    from readability_lightning.nn.network import Network


class NeuralScorer(Scorer):
    def __init__(self, run: Run, runtime: Runtime) -> None:
        super().__init__(run)
        self._backend = runtime.backend(run)
        # A weak reference lasts while the network is on a GPU, which saves reading it again.
        self._networks: MutableMapping[Path, Any] = {} if runtime.keep else WeakValueDictionary()
        self.folds: list[Fold] = ["all"] if "all" in run.models else run.models
        """The folds whose mean prediction is the run's."""

    @abstractmethod
    def folder(self, fold: Fold) -> Path:
        """Where the network that answers for this fold is saved."""

    @abstractmethod
    def _load(self, folder: Path) -> Network:
        """Build the torch network that is saved in `folder`."""

    @abstractmethod
    def _results(self, corpus: Corpus, folds: Sequence[Fold], detail: bool) -> Iterator[tuple[Fold, Result]]:
        """Each fold's predictions, in batches. With `detail`, also for each token."""

    @cached_property
    def spec(self) -> BaseSpec:
        """The first fold's spec. The others have the same tokenizer and settings, but their own fitted values."""
        return load_spec(self.task, self.folder(self.folds[0]))

    def network(self, fold: Fold) -> Any:
        """This fold's network as the back end loads it: a torch `Network`, or for an export an `OnnxNetwork`."""
        folder = self.folder(fold)
        if (network := self._networks.get(folder)) is not None:
            return network
        return self._networks.setdefault(folder, self._backend.load(folder, self.spec, self._load))

    def export(self, folder: Path, folds: Sequence[Fold]) -> Iterator[NetworkToExport]:
        for source, fold in {self.folder(fold): fold for fold in [*self.folds, *folds]}.items():
            yield NetworkToExport(partial(self.network, fold), folder / source.relative_to(self.run.path), self.task)

    def import_libraries(self) -> None:
        import_module(self._backend.library)

    def screen(self, corpus: Corpus) -> Corpus:
        return self.task.screen(corpus, self.spec)

    def by_fold(self, corpus: Corpus, folds: Sequence[Fold], with_tokens: bool = False) -> list[Outputs]:
        models = [self.folds if fold == "all" else [fold] for fold in folds]
        parts: dict[Fold, list[tuple[np.ndarray, ...]]] = {model: [] for model in chain(*models)}
        for model, result in self._results(corpus, list(parts), with_tokens):
            token_summaries = (
                self.task.summarise_tokens(result.sequences, result.sizes) if with_tokens else result.values[:, :0]
            )
            parts[model].append((result.rows, result.values, token_summaries))
        outputs = {}
        for model, batches in parts.items():
            rows, *arrays = map(np.concatenate, zip(*batches, strict=True))
            outputs[model] = Outputs(*(array[np.argsort(rows)].astype(float) for array in arrays))
        return [Outputs.mixed([outputs[model] for model in averaged]) for averaged in models]

    def predict_tokens(self, source: Source, **data: Any) -> list[np.ndarray]:
        corpus = self._screened(source, data)
        sums: dict[int, np.ndarray] = {}
        for _, result in self._results(corpus, self.folds, detail=True):
            for row, sequence in zip(result.rows, np.split(result.sequences, result.sizes.cumsum()[:-1]), strict=True):
                sums[row] = sums.get(row, 0) + sequence / len(self.folds)
        return [sums.get(row, np.empty((0, len(self.target.columns)))) for row in range(len(corpus))]
