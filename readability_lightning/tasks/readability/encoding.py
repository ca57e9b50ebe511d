"""Texts as tokens, and what a model keeps from its training targets."""

from typing import Any

import numpy as np

from readability_lightning.core.corpus import Corpus, Example
from readability_lightning.core.targets import bin_edges
from readability_lightning.core.task import Blueprint
from readability_lightning.core.tokenizer import Tokenizer
from readability_lightning.data.prose import unwrapped
from readability_lightning.tasks.readability.settings import ReadabilityModel


def learn_facts(
    training: Corpus, true: np.ndarray, kinds: list[str], settings: ReadabilityModel, tokenizer: Tokenizer
) -> dict[str, Any]:
    """The network works in standard deviations from the mean, so that one recipe fits every scale."""
    mean, deviation = float(true.mean()), float(true.std()) or 1.0
    benchmark = [unwrapped(training.texts[i]) for i in training.units["document"][training.units["always_train"]]]
    return {
        "mean": mean,
        "deviation": deviation,
        "bin_edges": bin_edges((true[:, 0] - mean) / deviation, settings.bins).tolist(),
        "benchmark": tokenizer.encode(benchmark)[0].tolist() if benchmark and settings.anchor else None,
    }


def whole_text(tokens: np.ndarray, rows: np.ndarray) -> Example:
    return Example(tokens, rows, {"text": np.array([[0, len(tokens)]])})


def encode(corpus: Corpus, blueprint: Blueprint) -> list[Example]:
    documents = corpus.documents()
    tokens = blueprint.tokenizer.encode([unwrapped(corpus.texts[document]) for document in documents])
    return list(map(whole_text, tokens, documents.values()))
