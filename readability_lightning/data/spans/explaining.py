"""Essays with their typed spans, placed in the user's own text."""

from collections.abc import Sequence

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.explanation import Explanation, Part
from readability_lightning.data.cleaning import Cleaned

USUAL_SHARE = 0.15
"""A type of span is usual if this share of the training essays has it."""


def explain_spans(spans: Corpus, usual: Sequence[str], parts: Sequence[Part] = ()) -> list[Explanation]:
    """`parts` has the value, shade and rating of each row, if they are rated."""
    explanations, places, kinds = [], spans.units[["start", "end"]].to_numpy(), spans.kinds.tolist()
    for document, rows in spans.documents().items():
        text = spans.written[document]
        placed = [
            (parts[row] if parts else Part(0, 0, 0, 0))._replace(start=start, end=end, kind=kinds[row])
            for row, (start, end) in zip(rows, Cleaned(text).to_written(places[rows].tolist()), strict=True)
        ]
        name = (spans.names[document] if spans.names else "") or spans.units["id"].iloc[rows[0]]
        name = " ".join(name.split()[:8])  # it may be the essay itself
        ranked, notes = sorted(placed, key=lambda part: -part.value), dict.fromkeys(rows.tolist(), "")
        explanations.append(Explanation(name, text, "", ranked, notes, ("", ""), usual_types=usual))
    return explanations


def usual_types(corpus: Corpus) -> list[str]:
    """The types of span that many of the documents have, in the order in which they usually first appear."""
    if "start" not in corpus.units:
        return []
    spans = (corpus if corpus.marked is None else corpus.marked).units
    spans = spans[spans["document"].isin(corpus.units["document"]).to_numpy()]
    lengths = np.array(list(map(len, corpus.texts)))[spans["document"]]
    firsts = spans.assign(place=spans["start"].to_numpy() / lengths).groupby(["kind", "document"])["place"].min()
    by_type = firsts.groupby("kind").agg(["size", "mean"]).sort_values("mean", kind="stable")
    return list(by_type.index[by_type["size"] >= USUAL_SHARE * corpus.units["document"].nunique()])
