"""Which spans are weak, and which of their words: the output layer is applied to each word's tokens."""

import re

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require, some
from readability_lightning.core.explanation import Explanation, Model, Part
from readability_lightning.core.table import loose
from readability_lightning.tasks.discourse.schema import KAGGLE_CLASSES


def explain(corpus: Corpus, values: np.ndarray, model: Model, weak: str | None) -> list[Explanation]:
    classes = model.target.columns
    names = list(map(loose, classes))
    lowest_first = classes[0] == KAGGLE_CLASSES[0] or all(name.isdigit() for name in classes)
    known = loose(weak) in names if weak else lowest_first
    require(known, f"Name the class that means weak with --weak: one of {some(classes, 20)}.")
    worst = names.index(loose(weak)) if weak else 0
    usable, rows = corpus.take(corpus.usable), np.flatnonzero(corpus.usable)
    if not len(usable):
        return []
    words = [list(re.finditer(r"\S+", text)) for text in usable.unit_texts()]
    by_word = model.by_word(usable, [[word[0] for word in span] for span in words])

    parts, notes, chance = {}, {}, 1 / len(classes)
    for row, unit, span, chances in zip(rows, usable.units.itertuples(), words, by_word, strict=True):
        weakness, own = chances[:, worst], float(values[row, worst])
        ranked = np.argsort(-weakness, kind="stable")[: len(span) // 5 + 1]
        # Where a span is unlikely to be weak, its least strong words are not worth an editor's time.
        weakest = [span[i] for i in ranked if own > chance and weakness[i] > np.median(weakness)]
        places = [(unit.start + word.start(), unit.start + word.end()) for word in weakest]
        shade = (own - chance) / (1 - chance) if own > chance else own / chance - 1
        parts[row] = Part(unit.start, unit.end, own, shade, f"{unit.kind}, {classes[values[row].argmax()]}", places)
        notes[row] = " ".join(word[0] for word in weakest[:5])
    return [
        Explanation(
            " ".join(corpus.names[document].split()[:8]),  # without ids, the name is the essay itself
            corpus.texts[document],
            f"the probability of {classes[worst]}",
            sorted((parts[row] for row in members), key=lambda part: -part.value),
            {int(row): notes[row] for row in members},
            (f"likely {classes[worst]}", "unlikely"),
        )
        for document, members in corpus.documents().items()
    ]
