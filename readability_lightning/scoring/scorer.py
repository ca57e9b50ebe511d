"""Scoring with a finished run: the equal mean of its folds' networks."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus, Example
from readability_lightning.core.errors import UserError, first_line
from readability_lightning.core.progress import progress_bar
from readability_lightning.core.targets import Target
from readability_lightning.data.tables import PathLike, Source
from readability_lightning.runs.folder import Run
from readability_lightning.scoring.inputs import read_like
from readability_lightning.tasks import get_task

if TYPE_CHECKING:
    from readability_lightning.nn.batch import Batch
    from readability_lightning.nn.network import Network

TOKENS_PER_BATCH = 16384


def load(model: PathLike, device: str | None = None) -> "Scorer":
    """Open a finished run for scoring, on a GPU if there is one and `device` names no other."""
    return Scorer(Run.open(model), device)


class Scorer:
    def __init__(self, run: Run, device: str | None = None) -> None:
        self.run, self._device = run, device
        self.task = get_task(run.manifest["task"])
        self.target = Target.from_json(run.manifest["target"])

    @cached_property
    def networks(self) -> list["Network"]:
        """Loaded on first use, so that bad input is refused before torch is imported."""
        from readability_lightning.nn.network import load_network

        return [load_network(self.task, self.run.fold(fold).model) for fold in self.run.manifest["models"]]

    def predict(self, source: Source, **data: Any) -> pd.DataFrame:
        """One row for each input row, in order. One that cannot be scored has empty values and a `problem`.

        Args:
            source: A list of texts, a DataFrame, or a file's path.
            data: `data.*` settings, such as `text_column`.
        """
        return self.predict_corpus(self.read(source, data))

    def predict_tokens(self, source: Source, **data: Any) -> list[np.ndarray]:
        """For each input row, (tokens, K): the output layer applied to each of its tokens.

        For classes these are the probability sequences. A row that cannot be scored has no tokens.
        """
        corpus = self.screen(self.read(source, data))
        sums: dict[int, np.ndarray] = {}

        def add(network: "Network", batch: "Batch") -> None:
            sequences = network.predict_tokens(batch).cpu().split(batch.members["text"].sizes.tolist())
            for row, sequence in zip(batch.rows, sequences, strict=True):
                sums[row] = sums.get(row, 0) + sequence.numpy() / len(self.networks)

        self._each_batch(corpus, add)
        return [sums.get(row, np.empty((0, len(self.target.columns)))) for row in range(len(corpus))]

    def read(self, source: Source, data: dict[str, Any], labelled: bool = False) -> Corpus:
        return read_like(self.task, self.run.config["data"], source, data, labelled)

    def screen(self, corpus: Corpus) -> Corpus:
        return self.task.screen(corpus, self.networks[0].blueprint)

    def predict_corpus(self, corpus: Corpus) -> pd.DataFrame:
        corpus = self.screen(corpus)
        return self.table(corpus, self.values(corpus))

    def table(self, corpus: Corpus, values: np.ndarray) -> pd.DataFrame:
        table = self.target.table(values)
        table.insert(0, self.task.id_column, corpus.units["id"].to_numpy())
        return table.assign(problem=corpus.units["problem"].to_numpy())

    def values(self, corpus: Corpus) -> np.ndarray:
        """(N, K) for a screened corpus; NaN in rows with a problem."""
        values = np.zeros((len(corpus), len(self.target.columns)))
        values[~corpus.usable] = np.nan

        def add(network: "Network", batch: "Batch") -> None:
            values[batch.rows] += network.predict(batch).cpu().double().numpy() / len(self.networks)

        self._each_batch(corpus, add)
        return values

    def _each_batch(self, corpus: Corpus, visit: Callable[["Network", "Batch"], None]) -> None:
        """Call `visit` for every fold's network on every batch of a screened corpus."""
        import torch

        chosen = self._device or torch.accelerator.current_accelerator(check_available=True) or "cpu"
        try:
            device = torch.empty(0, device=chosen).device
        except (RuntimeError, AssertionError) as error:
            raise UserError(f"--device {chosen} cannot be used: {first_line(error)}") from None
        # Folds share their tokenizer and settings, so one encoding serves all.
        examples = self.task.encode(corpus, self.networks[0].blueprint)
        with progress_bar("scoring", len(examples) * len(self.networks), "text", delay=3, leave=False) as bar:
            for network in self.networks:
                network.to(device)
                for group in _groups(examples):
                    with torch.inference_mode():
                        visit(network, network.collate(group).to(device))
                    bar.update(len(group))
                if len(self.networks) > 1:  # a GPU then needs room for one fold only
                    network.cpu()


def _groups(examples: list[Example]) -> Iterator[list[Example]]:
    """Documents of similar length, up to a number of tokens."""
    ordered, start = sorted(examples, key=lambda example: -len(example.tokens)), 0
    while start < len(ordered):
        count = max(1, TOKENS_PER_BATCH // len(ordered[start].tokens))
        yield ordered[start : start + count]
        start += count
