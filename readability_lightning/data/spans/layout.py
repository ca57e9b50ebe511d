"""What a span's place in its document says about it: its type, its neighbours, and its share of the whole.

Stored runs depend on the order of the features.
"""

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.data.prose import paragraph_breaks

MOST_TYPES = 20
"""With more span types than this, the documents' counts of each type are left out."""


def neighbours(corpus: Corpus, documents: np.ndarray, types: np.ndarray) -> dict[str, np.ndarray]:
    """(N,) the row before and the row after each in its document, whatever the table's order. -1 at an edge."""
    order = np.lexsort((types, corpus.units["end"], corpus.units["start"], documents))
    before, after = order[:-1], order[1:]
    joined = documents[before] == documents[after]
    previous, following = np.full((2, len(documents)), -1)
    previous[after[joined]], following[before[joined]] = before[joined], after[joined]
    return {"previous": previous, "next": following}


def at(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`values[rows]`, with NaN for the row -1."""
    picked = values[rows].astype(float)
    picked[rows < 0] = np.nan
    return picked


def layout_features(
    corpus: Corpus, documents: np.ndarray, types: np.ndarray, names: list[str], beside: dict[str, np.ndarray]
) -> pd.DataFrame:
    """Lengths and positions are in characters without white space, so that line wrapping does not move them."""
    places = corpus.units[["start", "end"]].to_numpy()
    start, end, whole, paragraph, paragraphs, into_paragraph = np.zeros((6, len(corpus)))
    for document, rows in corpus.documents().items():
        text = corpus.texts[document]
        visible = np.cumsum([0, *(not character.isspace() for character in text)])
        breaks = np.array([0, *sorted(paragraph_breaks(text))])
        number = np.searchsorted(breaks, places[rows, 0], side="right") - 1
        (start[rows], end[rows]), whole[rows] = visible[places[rows]].T, visible[-1]
        paragraph[rows], paragraphs[rows] = number, len(breaks)
        into_paragraph[rows] = start[rows] - visible[breaks[number]]
    length = pd.Series(end - start)
    in_document, of_type = length.groupby(documents), length.groupby([documents, types])
    columns = {
        "type": pd.Categorical.from_codes(types, range(len(names))),
        "share of the document": length / whole,
        "position in the document": start / whole,
        "spans before it": pd.Series(start).groupby(documents).rank(),
        "spans of its type before it": pd.Series(start).groupby([documents, types]).rank(),
        "paragraphs before it": paragraph,
        "characters before it in its paragraph": into_paragraph,
        "document's paragraphs": paragraphs,
        "document's spans": in_document.transform("size"),
        "document's mean span length": in_document.transform("mean"),
        "document's share in spans": in_document.transform("sum") / whole,
        "spans of its type": of_type.transform("size"),
        "mean length of its type": of_type.transform("mean"),
        "length beside its type's mean": length / of_type.transform("mean"),
    }
    for side, rows in beside.items():
        columns[f"{side} span's type"] = pd.Categorical.from_codes(
            np.where(rows < 0, -1, types[rows]), range(len(names))
        )
        columns[f"{side} span's length"] = at(length.to_numpy(), rows)
    columns["gap to the previous span"] = start - at(end, beside["previous"])
    columns["gap to the next span"] = at(start, beside["next"]) - end
    for number, name in enumerate(names if len(names) <= MOST_TYPES else []):
        spans = length.where(types == number).groupby(documents)
        columns[f"document's {name} spans"] = spans.transform("count")
        columns[f"document's mean {name} length"] = spans.transform("mean")
    return pd.DataFrame(columns)
