"""The spans that a model finds, as users get them: a table, a submission, and their F1."""

from dataclasses import replace

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.span_matching import marked_in, span_metrics
from readability_lightning.core.targets import Tags
from readability_lightning.core.targets.base import Metrics
from readability_lightning.data.clauses import DOCUMENT
from readability_lightning.tasks.segmentation.choosing import find_spans

NO_SPAN = "no span was found"


def found_spans(corpus: Corpus, target: Tags, values: np.ndarray) -> Corpus:
    """A unit for each span. An essay without any keeps one unit, which has a `problem`."""
    scored, units = np.flatnonzero(~np.isnan(values[:, 0])), corpus.units
    spans = find_spans(target, units.iloc[scored], values[scored])
    first, last = (scored[spans[edge].to_numpy(int)] for edge in ("first", "last"))
    documents = units["document"].to_numpy()
    empty = np.flatnonzero((units["opens"] == DOCUMENT).to_numpy() & ~np.isin(documents, documents[first]))
    order = np.argsort(np.append(first, empty))
    first, last = np.append(first, empty)[order], np.append(last, empty)[order]
    found, kinds = corpus.take(first), np.append(spans["kind"].to_numpy(object), [""] * len(empty))[order]
    problems = found.units["problem"].to_numpy(object)
    ends = {edge: units[edge].to_numpy()[last] for edge in ("end", "to_character", "end_word")}
    problems = np.where((kinds == "") & (problems == ""), NO_SPAN, problems)
    ids = [clause.rpartition(":")[0] for clause in found.units["id"]]
    table = found.units.drop(columns="opens").assign(id=ids, kind=kinds, problem=problems, **ends)
    # Cleaning may make several clauses of one written character, as of a damaged ellipsis.
    reached = table.groupby("document")["to_character"].shift(fill_value=0).to_numpy()
    return replace(found, units=table.assign(from_character=np.maximum(table["from_character"].to_numpy(), reached)))


def answers(corpus: Corpus, target: Tags, values: np.ndarray) -> tuple[Corpus, pd.DataFrame]:
    found = found_spans(corpus, target, values)
    units = found.units.reset_index(drop=True)
    start, end = (units[edge].astype("Int64").where(found.usable) for edge in ("from_character", "to_character"))
    places = units[["document", "from_character", "to_character"]].to_numpy().tolist()
    texts = pd.Series([found.written[document][a:b] for document, a, b in places], dtype=str).where(found.usable, "")
    spans = {"discourse_start": start, "discourse_end": end, "discourse_type": units["kind"], "discourse_text": texts}
    return found, pd.DataFrame({"essay_id": units["id"], **spans})


def submission(rows: Corpus, target: Tags, table: pd.DataFrame) -> pd.DataFrame:
    units = rows.units[rows.usable]
    words = [" ".join(map(str, range(first, end))) for first, end in units[["first_word", "end_word"]].to_numpy()]
    return pd.DataFrame({"id": units["id"].tolist(), "class": units["kind"].tolist(), "predictionstring": words})


def measure(corpus: Corpus, target: Tags, values: np.ndarray, groups: np.ndarray) -> Metrics:
    documents, firsts = np.unique(corpus.units["document"], return_index=True)
    true, found = (
        rows.units[rows.usable].assign(document=np.searchsorted(documents, rows.units["document"][rows.usable]))
        for rows in (marked_in(corpus, target.types), found_spans(corpus, target, values))
    )
    return span_metrics(true, found, target.types, groups[firsts])
