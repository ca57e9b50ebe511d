"""Which sentences move a text's score: the text is scored again without each."""

import math

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require
from readability_lightning.core.explanation import Explanation, Model, Part
from readability_lightning.core.table import Table
from readability_lightning.core.targets import scales_of
from readability_lightning.data.cleaning import Cleaned
from readability_lightning.data.sentences import split_sentences

GROUP = 16
"""The most sentences that are scored together, so that the time grows with the length and not with its square."""


def explain(corpus: Corpus, values: np.ndarray, model: Model, weak: str | None) -> list[Explanation]:
    scales = scales_of(model.target)
    margin = np.mean([scale.margin or 0 for scale in scales])
    require(weak in (None, "", "low", "high"), "--weak is low or high: the end of the scale that means hard or weak.")
    measure = f"the sentence's effect on the {'mean ' if len(scales) > 1 else ''}score, beside the average sentence"
    if weak:
        measure += f"; {weak}er is weaker"
    legend = ("weaker", "stronger") if weak else ("lowers the score", "raises the score")
    explanations = []
    for document, (row,) in corpus.documents().items():
        text = corpus.written[document]
        cleaned = Cleaned(text)
        places = split_sentences(cleaned.text)
        effects = _effects([cleaned.text[start:end] for start, end in places], values[row].mean(), model)
        effects -= effects.mean()  # a shorter text may score differently, whichever sentence it lost
        # Full colour takes an effect that is large beside the model's usual error, too.
        full = max(np.abs(effects).max(), margin / 4) or 1
        shades = effects / (full if weak == "high" else -full)
        found = zip(cleaned.to_written(places), effects.tolist(), shades.tolist(), strict=True)
        parts = sorted((Part(*place, effect, shade) for place, effect, shade in found), key=lambda part: -part.shade)
        note = " ".join(text[parts[0].start : parts[0].end].split())
        name = corpus.units["id"].iloc[row]
        explanations.append(Explanation(name, text, measure, parts, {int(row): note}, legend, neutral=not weak))
    return explanations


def _effects(parts: list[str], score: float, model: Model) -> np.ndarray:
    """The score with each sentence minus that without it."""
    if len(parts) == 1:
        return np.zeros(1)
    groups = np.array_split(np.arange(len(parts)), math.ceil(len(parts) / GROUP))
    texts = [" ".join(parts[i] for i in group if i != out) for group in groups for out in (None, *group)]
    rows = np.arange(len(texts))
    # Cuts would move with the missing sentence, and it would get the credit for that.
    variants = Corpus.of(Table(pd.DataFrame(index=rows)), texts, [], id=rows, document=rows, uncut=True)
    scores = np.split(model.values(variants).mean(1), np.cumsum([1 + len(group) for group in groups])[:-1])
    # A group that scores otherwise than the whole text shares that difference among its sentences.
    return np.concatenate([own[0] - own[1:] + (own[0] - score) / (len(own) - 1) for own in scores])
