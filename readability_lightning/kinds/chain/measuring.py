"""A chain from end to end: how many true spans it finds and rates rightly, and what finding them costs the rater."""

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.resampling import Sample, interval
from readability_lightning.core.span_matching import marked_in, match
from readability_lightning.core.targets import Tags, Target
from readability_lightning.core.targets.base import Metrics
from readability_lightning.scoring.scorer import Scorer


def measure_ratings(rater: Scorer, corpus: Corpus, found: Corpus, target: Target, groups: np.ndarray) -> Metrics:
    """Empty if no true span has a rating. `groups` (N,) are those of the corpus's clauses."""
    assert isinstance(target, Tags)
    marked, found = marked_in(corpus, target.types), found.take(found.usable)
    if marked.labels.empty or not (rated := marked.labelled).any():
        return {}
    true, matches = rater.target.parse(marked.take(rated)), match(marked.units, found.units)[rated]
    hit, on_true = matches >= 0, rater.values(marked)[rated]
    on_found = on_true.copy()
    on_found[hit] = rater.values(found)[matches[hit]]
    by_document = np.zeros(len(corpus.texts), dtype=int)
    by_document[corpus.units["document"]] = groups
    everyone = Sample.of(by_document[marked.units["document"][rated]])
    figures = {
        "found": everyone.mean(hit),
        "found_and_right": everyone.mean(hit & (on_found.argmax(1) == true.argmax(1))),
    }
    for name, predicted in {"found": on_found, "true": on_true}.items():
        figures[f"accuracy_on_{name}"] = everyone.among(hit).mean(predicted.argmax(1) == true.argmax(1))
        figures[f"log_loss_on_{name}"] = everyone.among(hit).mean(rater.target.losses(true, predicted))
    figures["log_loss_lost"] = figures["log_loss_on_found"] - figures["log_loss_on_true"]
    result: Metrics = {"true_spans": int(rated.sum())}
    for name, values in figures.items():
        result |= {name: None} if np.isnan(values[0]) else {name: float(values[0]), f"{name}_95": interval(values[1:])}
    return result
