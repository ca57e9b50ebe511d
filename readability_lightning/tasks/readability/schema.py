"""A table of rated texts: one document and one unit a row."""

from dataclasses import replace

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import NO_TEXT, Corpus
from readability_lightning.core.settings import DataSettings
from readability_lightning.core.table import Table, maybe_numbers
from readability_lightning.data.cleaning import clean
from readability_lightning.data.prose import is_blank

COLUMNS = {"text_column": ("excerpt", "text"), "target_column": ("target", "BT_easiness"), "id_column": ("id",)}
"""Kaggle's names, and the CLEAR corpus's."""


def read(table: Table, settings: DataSettings, labelled: bool) -> Corpus:
    written = table.column("text_column", settings.text_column, COLUMNS["text_column"]).tolist()
    uncleaned = [" ".join(text.split()) for text in written]
    texts = [
        spaced if (cleaned := clean(text)) == text else " ".join(cleaned.split())
        for text, spaced in zip(written, uncleaned, strict=True)
    ]
    labels = [table.column("target_column", settings.target_column, COLUMNS["target_column"])] if labelled else []
    corpus = Corpus.of(
        table,
        texts,
        labels,
        names=table.given_ids(settings.id_column, COLUMNS["id_column"]),
        id=table.ids(settings.id_column, COLUMNS["id_column"]),
        document=np.arange(len(texts)),
        group=table.optional("group_column", settings.group_column),
        always_train=_benchmark(table, uncleaned, labels[0]) if labelled else None,
        problem=[NO_TEXT if is_blank(text) else "" for text in texts],
    )
    return replace(corpus, written=written, uncleaned=uncleaned)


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
