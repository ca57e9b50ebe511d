"""The `features` model for tags: a ridge regression on each clause's n-grams, and a `SequenceHead` on its outputs.

Its classes have the methods of those in `inputs` and `model`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.targets import Target
from readability_lightning.data.clauses import DOCUMENT, PARAGRAPH, SENTENCE, layout, parts
from readability_lightning.data.counts import in_chunks
from readability_lightning.data.folds import inner_splits
from readability_lightning.kinds.features import LINEAR, VOCABULARY, FeaturesDetails
from readability_lightning.kinds.features.ngrams import Vocabulary, hashed
from readability_lightning.learners.sequence import Clauses, SequenceHead, with_neighbours
from readability_lightning.runs.atomic import write_arrays
from readability_lightning.runs.stored import reading

OPENING_WORDS, OPENING_WEIGHT = 3, 0.5
"""A clause's first words, such as "In conclusion", are a view of their own."""
PENALTY, STEPS = 3.0, 20
"""The ridge's, and the steps of its solver."""


class Inputs(NamedTuple):
    """For N clauses."""

    ngrams: sparse.csr_array
    dense: np.ndarray
    """(N, F) the layout, and how alike the clause's sentence is to others."""
    opens: np.ndarray
    inherited: np.ndarray | None = None
    """After a warm start, (N, P) the predictions of the run that it started from."""


def count_views(corpus: Corpus, details: FeaturesDetails | None = None) -> list[sparse.csr_array]:
    """The hashed n-grams of the clauses, and of their first words."""

    def counted(texts: Sequence[str]) -> sparse.csr_array:
        return sparse.vstack([hashed(tokens, len(chunk)) for chunk, tokens in in_chunks(texts, 20_000)], format="csr")

    texts = corpus.unit_texts()
    return [counted(texts), counted([" ".join(text.split()[:OPENING_WORDS]) for text in texts])]


@dataclass(frozen=True)
class Encoder:
    """It is learnt without any label, so all folds share it."""

    vocabularies: list[Vocabulary]

    count = staticmethod(count_views)

    @classmethod
    def learn(
        cls, details: FeaturesDetails, corpus: Corpus, views: list[sparse.csr_array], groups: np.ndarray
    ) -> "Encoder":
        return cls([Vocabulary.learn(view, groups) for view in views])

    def save(self, folder: Path) -> None:
        arrays = {f"{view}.{name}": a for view, own in enumerate(self.vocabularies) for name, a in vars(own).items()}
        write_arrays(folder / VOCABULARY, arrays)

    @classmethod
    def load(cls, details: FeaturesDetails, folder: Path) -> "Encoder":
        with reading(folder / VOCABULARY):
            arrays = load_file(folder / VOCABULARY)
            return cls([Vocabulary(arrays[f"{view}.hashes"], arrays[f"{view}.idf"]) for view in range(2)])

    def encode(self, corpus: Corpus, views: list[sparse.csr_array] | None = None) -> Inputs:
        """For usable rows. `views` saves counting them again."""
        own, opening = map(Vocabulary.weigh, self.vocabularies, views or count_views(corpus))
        opens = corpus.units["opens"].to_numpy()
        ngrams = sparse.hstack([own, OPENING_WEIGHT * opening], format="csr")
        return Inputs(ngrams, np.hstack([layout(corpus), _likeness(own, opens)], dtype=np.float32), opens)


def _likeness(ngrams: sparse.csr_array, opens: np.ndarray) -> np.ndarray:
    """Cosines of each sentence with the one before it and with the first and the last paragraph, where a position
    is stated and restated. Those of the sentences beside it follow.
    """

    def by_part(level: int) -> sparse.csr_array:
        summed = (
            sparse.csr_array((np.ones(len(opens), np.float32), (parts(opens, level), np.arange(len(opens))))) @ ngrams
        )
        return sparse.csr_array(summed / np.sqrt((summed * summed).sum(axis=1)).clip(1e-9)[:, None])

    sentence, paragraph, document = (parts(opens, level) for level in (SENTENCE, PARAGRAPH, DOCUMENT))
    sentences, paragraphs, firsts = by_part(SENTENCE), by_part(PARAGRAPH), np.flatnonzero(np.diff(sentence, prepend=-1))
    starts = np.flatnonzero(np.diff(document, prepend=-1))
    cosines = [(sentences * sentences[np.arange(len(firsts)) - 1]).sum(axis=1) * (opens[firsts] != DOCUMENT)]
    for edge in (starts, np.append(starts[1:], len(opens)) - 1):
        cosines.append(_row_products(sentences, paragraphs, paragraph[edge][document[firsts]]))
    return with_neighbours(np.column_stack(cosines), opens[firsts])[sentence]


def _row_products(left: sparse.csr_array, right: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    """Of each row of `left` with its row of `right`, without a copy of that for each."""
    entries = left.tocoo()
    if not entries.nnz:
        return np.zeros(left.shape[0])
    right.sort_indices()
    return np.bincount(entries.row, entries.data * right[rows[entries.row], entries.col], left.shape[0])


@dataclass(frozen=True)
class Model:
    target: Target
    ridge: np.ndarray
    """(V, K) the weights for how far each tag's chance is from its mean."""
    head: SequenceHead

    @classmethod
    def fit(cls, target: Target, inputs: Inputs, true: np.ndarray, groups: np.ndarray, rows: np.ndarray) -> "Model":
        """Learn from the mask `rows`. The head gets each clause's outputs from a ridge that left its group out."""
        ngrams, outputs, ridges = inputs.ngrams[rows], np.zeros(true.shape, dtype=np.float32), []
        labels, places = (true[rows] - true[rows].mean(0)).astype(np.float32), np.flatnonzero(rows)
        for fit, check in inner_splits(groups[rows], every_row=True):
            ridges.append(_ridge(ngrams[fit], labels[fit]))
            outputs[places[check]] = ngrams[check] @ ridges[-1]
        head = SequenceHead.fit(
            Clauses(*(own[rows] for own in _head_inputs(inputs, outputs))), true[rows], groups[rows]
        )
        return cls(target, np.mean(ridges, axis=0), head)

    def predict(self, inputs: Inputs) -> np.ndarray:
        """(N, K)"""
        return self.target.from_margin(self.head.margins(_head_inputs(inputs, inputs.ngrams @ self.ridge)))

    def save(self, folder: Path) -> None:
        write_arrays(folder / LINEAR, {"ridge": self.ridge, **self.head.arrays()})

    @classmethod
    def load(cls, target: Target, folder: Path) -> "Model":
        with reading(folder / LINEAR):
            arrays = load_file(folder / LINEAR)
            return cls(target, arrays["ridge"], SequenceHead.of(arrays))


def _head_inputs(inputs: Inputs, outputs: np.ndarray) -> Clauses:
    inherited = [] if inputs.inherited is None else [inputs.inherited.clip(-6)]
    return Clauses(outputs, np.hstack([inputs.dense, *inherited]), inputs.opens)


def _ridge(ngrams: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """All tags in one system, since a product with 15 columns takes far less time than 15 products."""
    shape = (ngrams.shape[1], labels.shape[1])
    scale = ((ngrams * ngrams).sum(axis=0) + PENALTY)[:, None] ** -0.5

    def times(flat: np.ndarray) -> np.ndarray:
        weights = scale * flat.reshape(shape)
        return np.ravel(scale * (ngrams.T @ (ngrams @ weights) + PENALTY * weights))

    system = LinearOperator((np.prod(shape),) * 2, times, dtype=np.float32)
    return np.asarray(scale * cg(system, np.ravel(scale * (ngrams.T @ labels)), maxiter=STEPS)[0].reshape(shape))
