"""Which sentences make a text hard: the text is scored again without each."""

import math

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require
from readability_lightning.core.explanation import Explanation, Model, Part
from readability_lightning.core.table import Table
from readability_lightning.core.targets import Continuous
from readability_lightning.data.prose import sentences

GROUP = 16
"""The most sentences that are scored together, so that the time grows with the length and not with its square."""


def explain(corpus: Corpus, values: np.ndarray, model: Model, weak: str | None) -> list[Explanation]:
    assert isinstance(model.target, Continuous)
    hard = weak or model.target.hard_end
    require(hard in ("low", "high"), "--weak is low or high: the end of the scale that means hard.")
    measure = f"the sentence's effect on the score, beside the average sentence; {hard}er is harder"
    explanations = []
    for document, (row,) in corpus.documents().items():
        text = corpus.written[document]
        places = sentences(text)
        effects = _effects([text[start:end] for start, end in places], values[row, 0], model)
        effects -= effects.mean()  # a shorter text may score differently, whichever sentence it lost
        harm = effects * (1 if hard == "high" else -1)
        # Full colour takes an effect that is large beside the model's usual error, too.
        shades = harm / (max(np.abs(harm).max(), (model.target.margin or 0) / 4) or 1)
        parts = [Part(a, b, float(e), float(s)) for (a, b), e, s in zip(places, effects, shades, strict=True)]
        parts.sort(key=lambda part: -part.shade)
        note = " ".join(text[parts[0].start : parts[0].end].split())
        name = corpus.units["id"].iloc[row]
        explanations.append(Explanation(name, text, measure, parts, {int(row): note}, ("harder", "easier")))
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
    scores = np.split(model.values(variants)[:, 0], np.cumsum([1 + len(group) for group in groups])[:-1])
    # A group that is harder than the whole text shares that difference among its sentences.
    return np.concatenate([own[0] - own[1:] + (own[0] - score) / (len(own) - 1) for own in scores])
