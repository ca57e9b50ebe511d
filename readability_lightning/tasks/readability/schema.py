"""A table of rated texts: one document and one unit a row."""

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.settings import DataSettings
from readability_lightning.core.table import Table


def read(table: Table, settings: DataSettings, labelled: bool) -> Corpus:
    # A score must not depend on line ends, wrapping or indentation.
    texts = [" ".join(text.split()) for text in table.column("text_column", settings.text_column, ("excerpt", "text"))]
    labels = [table.column("target_column", settings.target_column, ("target",))] if labelled else []
    return Corpus.of(
        table,
        texts,
        labels,
        names=table.given_ids(settings.id_column, ("id",)),
        id=table.ids(settings.id_column, ("id",)),
        document=np.arange(len(texts)),
        group=table.optional("group_column", settings.group_column),
        always_train=_benchmark(table, texts, labels[0]) if labelled else None,
        problem=["" if text else "the text is empty" for text in texts],
    )


def _benchmark(table: Table, texts: list[str], targets: "pd.Series[str]") -> np.ndarray | None:
    """The rows of the text that the scale is measured from: the only one without error, at target 0.

    Where several texts have no error, their raters merely agreed.
    """
    errors = table.find("standard_error")
    if errors is None:
        return None
    exact = (pd.to_numeric(errors, errors="coerce") == 0).to_numpy()
    one_text = len({texts[row] for row in np.flatnonzero(exact)}) == 1
    return exact if one_text and (pd.to_numeric(targets[exact], errors="coerce") == 0).all() else None
