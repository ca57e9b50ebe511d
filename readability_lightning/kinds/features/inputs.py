"""From rows to the numbers that a `features` model reads.

Each row is seen in one or two *views*: its own text and, if it is a span of a longer document, that whole document.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from safetensors.numpy import load_file
from scipy import sparse

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.table import loose
from readability_lightning.data.counts import count, in_chunks
from readability_lightning.data.spans.layout import layout_features, neighbours
from readability_lightning.data.structure import paragraphs
from readability_lightning.data.words import frequencies
from readability_lightning.kinds.features import VOCABULARY, FeaturesDetails
from readability_lightning.kinds.features.ngrams import Vocabulary, hashed
from readability_lightning.runs.atomic import write_arrays
from readability_lightning.runs.stored import reading

COUNT_WEIGHT = 0.04
"""In the linear models, a count's standard deviation beside the length of all n-grams together, which is 1."""
TOPICS = 16
WAVES, MOST_WAVED = 256, 20_000
"""The random Fourier features of an essay's counts, and the most rows that get them. They let a ridge follow curves."""


class Counted(NamedTuple):
    """N texts."""

    counts: pd.DataFrame
    ngrams: sparse.csr_array
    """(N, BUCKETS)"""

    @classmethod
    def of(cls, texts: Sequence[str], language: str | None) -> "Counted":
        counts, ngrams = [], []
        for chunk, tokens in in_chunks(texts):
            counts.append(count(chunk, tokens, frequencies(language)))
            ngrams.append(hashed(tokens, len(chunk)))
        return cls(pd.concat(counts, ignore_index=True), sparse.vstack(ngrams, format="csr"))


def count_views(corpus: Corpus, details: FeaturesDetails) -> list[Counted]:
    """The rows' own texts and, if they are spans, their documents in the order of `document_numbers`."""
    views = [corpus.unit_texts()]
    if "start" in corpus.units:
        views.append([corpus.texts[document] for document in corpus.units["document"].unique()])
    counted = [Counted.of(texts, details.language) for texts in views]
    if details.paragraphs:
        counted[0].counts["log of paragraphs"] = np.log(paragraphs(corpus), dtype=np.float32)
    return counted


def document_numbers(corpus: Corpus) -> np.ndarray:
    """(N,) from 0, in the order in which the documents first appear."""
    return np.asarray(pd.factorize(corpus.units["document"])[0])


class Inputs(NamedTuple):
    """For N rows."""

    linear: list[sparse.csr_array]
    """For each view, what its linear model reads: a row for each text of the view."""
    owners: list[np.ndarray]
    """For each view, (N,) the text that stands for each row."""
    table: pd.DataFrame
    """What the trees read, besides the linear models' predictions."""
    neighbours: dict[str, np.ndarray]
    """If the rows are spans, (N,) the previous and the next row of each."""
    inherited: np.ndarray | None = None
    """After a warm start, (N, P) the predictions of the run that it started from."""
    gram: np.ndarray | None = None
    """(N, N) the products of the rows of `linear[0]`, if training is faster with them."""


@dataclass(frozen=True)
class Encoder:
    """What turns texts into inputs. It is learnt without any label, so all folds share it."""

    details: FeaturesDetails
    arrays: dict[str, np.ndarray]
    """For each view V: `V.hashes` and `V.idf` of its vocabulary, and `V.mean` and `V.deviation` of its counts. With two
    views also `topics`, the main directions of the documents' n-grams. For essays also `waves`."""

    count = staticmethod(count_views)

    @classmethod
    def learn(cls, details: FeaturesDetails, corpus: Corpus, views: list[Counted], groups: np.ndarray) -> "Encoder":
        arrays: dict[str, np.ndarray] = {}
        first_rows = np.unique(document_numbers(corpus), return_index=True)[1]
        for number, view in enumerate(views):
            vocabulary = Vocabulary.learn(view.ngrams, groups[first_rows] if number else groups)
            counts = view.counts.to_numpy()
            learnt = vars(vocabulary) | {"mean": counts.mean(0), "deviation": counts.std(0).clip(1e-3)}
            arrays |= {f"{number}.{name}": array for name, array in learnt.items()}
        if len(views) > 1:
            arrays["topics"] = _topics(vocabulary.weigh(views[1].ngrams))
        if details.paragraphs and len(corpus) <= MOST_WAVED:
            # They approximate the kernel 2 exp(−0.2 × the mean squared difference of the standardised counts).
            shape = (counts.shape[1], WAVES)
            arrays["waves"] = np.random.default_rng(0).normal(0, np.sqrt(0.4 / shape[0]), shape).astype(np.float32)
        return cls(details, arrays)

    def save(self, folder: Path) -> None:
        write_arrays(folder / VOCABULARY, self.arrays)

    @classmethod
    def load(cls, details: FeaturesDetails, folder: Path) -> "Encoder":
        with reading(folder / VOCABULARY):
            return cls(details, load_file(folder / VOCABULARY))

    def vocabulary(self, view: int) -> Vocabulary:
        return Vocabulary(self.arrays[f"{view}.hashes"], self.arrays[f"{view}.idf"])

    @cached_property
    def _type_numbers(self) -> dict[str, int]:
        return {loose(name): number for number, name in enumerate(self.details.row_types)}

    def type_numbers(self, corpus: Corpus) -> np.ndarray:
        """(N,), with -1 for a type that the model does not know."""
        kinds = corpus.units["kind"]
        return np.asarray(kinds.map({name: self._type_numbers.get(loose(name), -1) for name in kinds.unique()}), int)

    def encode(self, corpus: Corpus, views: list[Counted] | None = None) -> Inputs:
        """For usable rows. `views` saves counting them again."""
        views = views or count_views(corpus, self.details)
        types, names = self.type_numbers(corpus), self.details.row_types
        ngrams = [self.vocabulary(number).weigh(view.ngrams) for number, view in enumerate(views)]
        dense = [COUNT_WEIGHT * self._standardised(number, view.counts) for number, view in enumerate(views)]
        dense[0] = np.hstack([dense[0], np.eye(len(names), dtype=np.float32)[types]])
        if "waves" in self.arrays:
            phases = self._standardised(0, views[0].counts) @ self.arrays["waves"]
            dense[0] = np.hstack([dense[0], *((2 / WAVES) ** 0.5 * wave(phases) for wave in (np.cos, np.sin))])
        linear = [sparse.hstack([a, sparse.csr_array(b)], format="csr") for a, b in zip(ngrams, dense, strict=True)]
        own = np.arange(len(corpus))
        if len(views) == 1:
            return Inputs(linear, [own], views[0].counts, {})
        documents = document_numbers(corpus)
        topics = pd.DataFrame(ngrams[1] @ self.arrays["topics"].T).add_prefix("topic ")
        whole = views[1].counts.join(topics).add_prefix("document's ").iloc[documents].reset_index(drop=True)
        beside = neighbours(corpus, documents, types)
        layout = layout_features(corpus, documents, types, names, beside)
        return Inputs(linear, [own, documents], pd.concat([views[0].counts, whole, layout], axis=1), beside)

    def _standardised(self, view: int, counts: pd.DataFrame) -> np.ndarray:
        """A trend is not followed far beyond the training texts."""
        scores = (counts.to_numpy() - self.arrays[f"{view}.mean"]) / self.arrays[f"{view}.deviation"]
        return np.asarray(scores.clip(-4, 4))


def _topics(ngrams: sparse.csr_array) -> np.ndarray:
    """(topics, V). They are few beside the documents, since with as many they would hold the documents themselves."""
    from sklearn.utils.extmath import randomized_svd

    if not (number := min(TOPICS, min(ngrams.shape) // 20)):
        return np.zeros((0, ngrams.shape[1]), dtype=np.float32)
    return np.asarray(randomized_svd(ngrams, number, random_state=0)[2], dtype=np.float32)
