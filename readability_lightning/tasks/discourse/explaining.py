"""Which spans are weak, and which of their words: the output layer is applied to each word's tokens."""

import re

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require, some
from readability_lightning.core.explanation import Explanation, Model, Part
from readability_lightning.core.table import loose
from readability_lightning.data.cleaning import Cleaned
from readability_lightning.tasks.discourse.schema import KAGGLE_CLASSES


def explain(corpus: Corpus, values: np.ndarray, model: Model, weak: str | None) -> list[Explanation]:
    classes = model.target.columns
    shown, neutral = _class_to_show(classes, weak)
    usable, rows = corpus.take(corpus.usable), np.flatnonzero(corpus.usable)
    if not len(usable):
        return []
    words = [list(re.finditer(r"\S+", text)) for text in usable.unit_texts()]
    by_word = model.by_word(usable, [[word[0] for word in span] for span in words])

    parts, chance = {}, 1 / len(classes)
    for row, unit, span, chances in zip(rows, usable.units.itertuples(), words, by_word, strict=True):
        weakness, own = chances[:, shown], float(values[row, shown])
        ranked = np.argsort(-weakness, kind="stable")[: len(span) // 5 + 1]
        # Where a span is unlikely to be weak, its least strong words are not worth an editor's time.
        weakest = [span[i] for i in ranked if own > chance and weakness[i] > np.median(weakness)]
        places = [(unit.start + word.start(), unit.start + word.end()) for word in weakest]
        shade = (own - chance) / (1 - chance) if own > chance else own / chance - 1
        parts[row] = Part(unit.start, unit.end, own, shade, f"{unit.kind}, {classes[values[row].argmax()]}", places)

    explanations = []
    for document, members in corpus.documents().items():
        text = corpus.written[document]
        cleaned = Cleaned(text)
        placed = {int(row): _in_written(parts[row], cleaned) for row in members}
        explanations.append(
            Explanation(
                " ".join(corpus.names[document].split()[:8]),  # without ids, the name is the essay itself
                text,
                f"the probability of {classes[shown]}",
                sorted(placed.values(), key=lambda part: -part.value),
                {row: " ".join(" ".join(text[a:b] for a, b in p.words[:5]).split()) for row, p in placed.items()},
                (f"likely {classes[shown]}", f"unlikely {classes[shown]}"),
                neutral,
                f"words that point to {classes[shown]}" if neutral else "weakest words",
            )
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


def _in_written(part: Part, cleaned: Cleaned) -> Part:
    (start, end), *words = cleaned.to_written([(part.start, part.end), *part.words])
    return part._replace(start=start, end=end, words=words)
