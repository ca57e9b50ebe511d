"""Which spans are weak."""

from dataclasses import replace

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require, some
from readability_lightning.core.explanation import Explanation, Model, Part
from readability_lightning.core.table import loose
from readability_lightning.data.spans.explaining import explain_spans

KAGGLE_CLASSES = ("Ineffective", "Adequate", "Effective")


def explain(corpus: Corpus, values: np.ndarray, model: Model, weak: str | None) -> list[Explanation]:
    classes = model.target.columns
    shown, neutral = _class_to_show(classes, weak)
    own, chance = values[:, shown], 1 / len(classes)
    shades = np.where(own > chance, (own - chance) / (1 - chance), own / chance - 1).tolist()
    parts = [Part(0, 0, float(own[row]), shades[row], rating=classes[k]) for row, k in enumerate(values.argmax(1))]
    explanations, name = [], classes[shown]
    for essay in explain_spans(corpus, model.usual_types, parts):
        ranked = sorted(essay.notes, key=lambda row: -own[row])[:3]
        notes = essay.notes | {row: f"{n}. most likely {name}" for n, row in enumerate(ranked, 1) if shades[row] > 0}
        legend = (f"likely {name}", f"unlikely {name}")
        explanations.append(
            replace(essay, measure=f"the probability of {name}", notes=notes, legend=legend, neutral=neutral)
        )
    return explanations


def _class_to_show(classes: list[str], weak: str | None) -> tuple[int, bool]:
    """Its position, and whether to describe it neutrally: on a scale of numbers, 1 may be the best or the worst."""
    names = list(map(loose, classes))
    if not weak and all(name.isdigit() for name in names):
        return 0, True
    name = loose(weak or KAGGLE_CLASSES[0])
    require(name in names, f"Name the class that means weak with --weak: one of {some(classes, 20)}.")
    return names.index(name), False
