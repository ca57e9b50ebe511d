"""A table of rated texts: one document and one unit a row."""

from dataclasses import replace

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import NO_TEXT, Corpus
from readability_lightning.core.errors import require, some
from readability_lightning.core.table import Table, loose, maybe_numbers
from readability_lightning.data.cleaning import clean
from readability_lightning.data.prose import is_blank
from readability_lightning.tasks.readability import prompts
from readability_lightning.tasks.readability.settings import ReadabilityData

COLUMNS = {"text_column": ("excerpt", "text"), "target_column": ("target", "BT_easiness"), "id_column": ("id",)}
"""Kaggle's names, and the CLEAR corpus's."""
ESSAY_COLUMNS = {
    "text_column": ("full_text", "essay_text", "essay"),
    "target_column": ("score", "rating", "domain1_score"),
}
"""Names that count only in a table without any of the above."""


def read(table: Table, settings: ReadabilityData, labelled: bool) -> Corpus:
    written = _column(table, "text_column", settings.text_column).tolist()
    uncleaned = [" ".join(text.split()) for text in written]
    with_breaks = [text if (cleaned := clean(text)) == text else cleaned for text in written]
    texts = [
        spaced if cleaned is text else " ".join(cleaned.split())
        for text, spaced, cleaned in zip(written, uncleaned, with_breaks, strict=True)
    ]
    labels = _labels(table, settings) if labelled else []
    corpus = Corpus.of(
        table,
        texts,
        labels,
        names=table.given_ids(settings.id_column, COLUMNS["id_column"]),
        id=table.ids(settings.id_column, COLUMNS["id_column"]),
        document=np.arange(len(texts)),
        group=table.optional("group_column", settings.group_column),
        always_train=_benchmark(table, uncleaned, labels[0]) if len(labels) == 1 else None,
        problem=[NO_TEXT if is_blank(text) else "" for text in texts],
    )
    levels = _levels(settings, [str(column.name) for column in labels])
    corpus = replace(corpus, written=written, uncleaned=uncleaned, with_breaks=with_breaks, levels=levels)
    return prompts.select(corpus, table, settings, labelled)


def _column(table: Table, option: str, given: str | None) -> "pd.Series[str]":
    usual, others = COLUMNS[option], ESSAY_COLUMNS[option]
    # In a table of spans, an essay stands in many rows, and the ratings are not its own.
    by_others = not given and table.find(*usual, "discourse_text") is None and table.find(*others) is not None
    return table.column(option, given, others if by_others else usual)


def _labels(table: Table, settings: ReadabilityData) -> list["pd.Series[str]"]:
    given = settings.target_column
    labels = [_column(table, "target_column", name) for name in (given if isinstance(given, list) else [given])]
    table.chosen["target_column"] = [str(column.name) for column in labels] if len(labels) > 1 else str(labels[0].name)
    return labels


def _levels(settings: ReadabilityData, targets: list[str]) -> dict[str, list[str]]:
    if not isinstance(given := settings.levels or [], dict):
        return {name: list(map(str, given)) for name in targets}
    spelt = {loose(name): name for name in targets}
    unknown = [name for name in given if targets and loose(name) not in spelt]
    require(not unknown, f"--data.levels names {some(unknown)}, but the targets are {some(targets, 20)}.")
    return {spelt.get(loose(name), name): list(map(str, levels)) for name, levels in given.items()}


def _benchmark(table: Table, texts: list[str], targets: "pd.Series[str]") -> np.ndarray | None:
    """The rows of the text that the scale is measured from: the only one without error, at target 0.

    Where several texts have no error, their raters merely agreed.
    """
    errors = table.find("standard_error", "s.e.", "BT s.e.")
    if errors is None:
        return None
    exact = maybe_numbers(errors) == 0
    one_text = len({texts[row] for row in np.flatnonzero(exact)}) == 1
    return exact if one_text and (maybe_numbers(targets[exact]) == 0).all() else None
