"""Texts as tokens, and what a model keeps from its training targets."""

from dataclasses import replace

import numpy as np

from readability_lightning.core.corpus import Corpus, Example
from readability_lightning.core.targets import bin_edges
from readability_lightning.core.tokenizer import Tokenizer
from readability_lightning.data.prose import sentences, unwrapped
from readability_lightning.tasks.readability.settings import (
    Passage,
    ReadabilityFitted,
    ReadabilityModel,
    ReadabilitySpec,
)


def learn_fitted(
    training: Corpus, true: np.ndarray, kinds: list[str], settings: ReadabilityModel, tokenizer: Tokenizer
) -> ReadabilityFitted:
    """The network works in standard deviations from the mean, so that one recipe fits every scale."""
    mean, deviation = float(true.mean()), float(true.std()) or 1.0
    benchmark = [unwrapped(training.texts[i]) for i in training.units["document"][training.units["always_train"]]]
    usual, long = np.quantile([len(unwrapped(text)) for text in training.unit_texts()], [0.5, 0.99])
    return ReadabilityFitted(
        passage=Passage(float(usual), above=float(max(1.25 * long, 1.5 * usual, *map(len, benchmark)))),
        mean=mean,
        deviation=deviation,
        bin_edges=bin_edges((true[:, 0] - mean) / deviation, settings.bins).tolist(),
        benchmark=tokenizer.encode(benchmark)[0].tolist() if benchmark and settings.anchor else None,
    )


def whole_text(tokens: np.ndarray, rows: np.ndarray) -> Example:
    return Example(tokens, rows, {"text": np.array([[0, len(tokens)]])})


def encode(corpus: Corpus, spec: ReadabilitySpec) -> list[Example]:
    documents = corpus.documents()
    texts = [unwrapped(corpus.texts[document]) for document in documents]
    examples = map(whole_text, spec.tokenizer.encode(texts), documents.values())
    if "uncut" in corpus.units:
        return list(examples)
    return [replace(example, cuts=_cuts(text, spec)) for example, text in zip(examples, texts, strict=True)]


def _cuts(text: str, spec: ReadabilitySpec) -> list[int]:
    """Part a text that is longer than the training texts into passages like them, between sentences where possible.

    A network's scores drift in windows longer than it trained on, and in those that start mid-sentence.
    """
    passage = spec.fitted.passage
    if not passage or len(text) <= passage.above:
        return []
    even = np.linspace(0, len(text), round(len(text) / passage.characters) + 1)[1:-1]
    ends = np.array([end for _, end in sentences(text)])
    nearest = ends[np.searchsorted((ends[1:] + ends[:-1]) / 2, even)]
    places = np.where(np.abs(nearest - even) < passage.characters / 2, nearest, even)
    tokens = spec.tokenizer.token_ends(text)
    return sorted(set(np.searchsorted(tokens, places, side="right").tolist()) - {0, len(tokens)})
