"""Texts as tokens, and what a model keeps from its training targets."""

from dataclasses import replace

import numpy as np

from readability_lightning.core.corpus import Corpus, Example
from readability_lightning.core.targets import Continuous, bin_edges, rated_alike
from readability_lightning.core.tokenizer import Tokenizer
from readability_lightning.data.prose import sentences, unwrapped
from readability_lightning.data.structure import length_matters, structure
from readability_lightning.tasks.readability.settings import (
    Passage,
    ReadabilityFitted,
    ReadabilityModel,
    ReadabilitySpec,
    Structure,
)


def learn_fitted(
    training: Corpus, true: np.ndarray, kinds: list[str], settings: ReadabilityModel, tokenizer: Tokenizer
) -> ReadabilityFitted:
    """The network works in standard deviations from the mean, so that one recipe fits every scale."""
    mean, deviation = np.nanmean(true, axis=0), np.nanstd(true, axis=0)
    deviation = np.where(deviation > 0, deviation, 1)
    standard, essays = (true - mean) / deviation, length_matters(training, true)
    benchmark = [unwrapped(training.texts[i]) for i in training.units["document"][training.units["always_train"]]]
    usual, long = np.quantile([len(unwrapped(text)) for text in training.unit_texts()], [0.5, 0.99])
    passage = Passage(float(usual), above=float(max(1.25 * long, 1.5 * usual, *map(len, benchmark))))
    return ReadabilityFitted(
        passage=None if essays else passage,
        structure=_learn_structure(training, standard) if essays else None,
        mean=mean.tolist(),
        deviation=deviation.tolist(),
        bin_edges=[bin_edges(labels[~np.isnan(labels)], settings.bins).tolist() for labels in standard.T],
        benchmark=tokenizer.encode(benchmark)[0].tolist() if benchmark and settings.anchor and not essays else None,
    )


def _learn_structure(training: Corpus, standard: np.ndarray) -> Structure:
    values = structure(training)
    found = Structure(values.mean(0).tolist(), values.std(0).clip(0.1).tolist(), [])
    inputs, weight = _standardised(values, found), np.zeros((standard.shape[1], values.shape[1]))
    for rows, columns in rated_alike(standard):
        weight[columns] = Continuous().fit_linear(inputs[rows], standard[rows][:, columns], penalty=10)[0]
    return replace(found, weight=weight.tolist())


def _standardised(values: np.ndarray, found: Structure) -> np.ndarray:
    """A trend is not followed far beyond the training texts, or padding an essay would raise its score without end."""
    return np.asarray(((values - found.mean) / found.deviation).clip(-4, 2.5), dtype=np.float32)


def context_features(corpus: Corpus, spec: ReadabilitySpec) -> np.ndarray:
    """(N, F) an essay's length and structure, which a mean of token states loses. F is 0 for other texts."""
    found = spec.fitted.structure
    return _standardised(structure(corpus), found) if found else np.empty((len(corpus), 0))


def whole_text(tokens: np.ndarray, rows: np.ndarray) -> Example:
    return Example(tokens, rows, {"text": np.array([[0, len(tokens)]])})


def encode(corpus: Corpus, spec: ReadabilitySpec) -> list[Example]:
    documents = corpus.documents()
    texts = [unwrapped(corpus.texts[document]) for document in documents]
    examples = map(whole_text, spec.tokenizer.encode(texts), documents.values())
    if spec.fitted.structure:
        context = context_features(corpus, spec)
        return [replace(example, features={"structure": context[example.rows]}) for example in examples]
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
