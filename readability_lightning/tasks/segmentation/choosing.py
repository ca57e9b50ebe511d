"""Choosing spans among the candidates, and learning how to from out-of-fold predictions."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd

from readability_lightning.core.span_matching import COLUMNS, match, matching_pairs, span_metrics
from readability_lightning.core.targets import Tags
from readability_lightning.core.targets.base import Metrics
from readability_lightning.core.targets.tags import Choice
from readability_lightning.data.clauses import DOCUMENT, parts
from readability_lightning.data.folds import halves
from readability_lightning.tasks.segmentation.candidates import Candidates, find_candidates

PENALTY = 30.0
"""Holds a type's correction near 0 if it has few candidates."""
MOST_REPEATED = 0.03
"""A type is single if at most this share of the essays that have it have it twice, counting one such essay more."""


def choose(candidates: Candidates, choices: list[Choice]) -> pd.DataFrame:
    """In order of position. The candidate furthest above its threshold is taken first, and none overlaps another."""
    spans, leads = candidates.spans, np.zeros(len(candidates.spans))
    for number, choice in enumerate(choices):
        own = (spans["kind"] == number).to_numpy()
        margins = candidates.margins[own] + (candidates.features[own] @ choice.weights if choice.weights else 0)
        leads[own] = _chance(margins) - choice.threshold
    order = np.argsort(-leads, kind="stable")[: (leads > 0).sum()]
    taken, singles, chosen = bytearray(int(spans["last"].to_numpy().max(initial=0)) + 1), set(), []
    ranked = spans[["document", "kind", "first", "last"]].to_numpy()[order].tolist()
    for row, (document, kind, first, last) in zip(order.tolist(), ranked, strict=True):
        if (document, kind) not in singles and 1 not in taken[first : last + 1]:
            taken[first : last + 1] = b"\1" * (last + 1 - first)
            chosen.append(row)
            if choices[kind].single:
                singles.add((document, kind))
    return spans.iloc[chosen].sort_values("first")


def find_spans(target: Tags, clauses: pd.DataFrame, values: np.ndarray) -> pd.DataFrame:
    """Like `Candidates.spans`, but with the types' names."""
    choices = target.choices or [Choice()] * len(target.types)
    return _named(choose(find_candidates(clauses, values), choices), target)


def _named(spans: pd.DataFrame, target: Tags) -> pd.DataFrame:
    return spans.assign(kind=np.array(target.types, dtype=object)[spans["kind"].to_numpy(int)])


def _chance(margins: np.ndarray) -> np.ndarray:
    return np.asarray(0.5 + 0.5 * np.tanh(margins / 2))


def learn_choices(candidates: Candidates, true: pd.DataFrame, types: int) -> list[Choice]:
    right = np.isin(np.arange(len(candidates.spans)), matching_pairs(true, candidates.spans)["found"])
    choices = []
    for number in range(types):
        own, counts = (
            (candidates.spans["kind"] == number).to_numpy(),
            true[true["kind"] == number].value_counts("document"),
        )
        single = bool((counts > 1).sum() + 1 <= MOST_REPEATED * len(counts))
        choices.append(Choice(_correction(candidates.take(own), right[own]), single=single))
    # A span raises the expected F1 of its type if its chance is above half of that F1.
    found = choose(candidates, choices)
    hits, true_spans, found_spans = (
        np.bincount(kinds.to_numpy(int), minlength=types)
        for kinds in (true["kind"][match(true, found) >= 0], true["kind"], found["kind"])
    )
    thresholds = (hits + 1) / (true_spans + found_spans + 4)
    return [replace(choice, threshold=value) for choice, value in zip(choices, thresholds.tolist(), strict=True)]


def _correction(candidates: Candidates, right: np.ndarray) -> list[float]:
    """A logistic regression on top of the candidates' margins, which scikit-learn's cannot start from."""
    from scipy.optimize import minimize

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins = candidates.margins + candidates.features @ weights
        value = (np.logaddexp(0, margins) - right * margins).sum() + PENALTY / 2 * weights @ weights
        return value, (_chance(margins) - right) @ candidates.features + PENALTY * weights

    start = np.zeros(candidates.features.shape[1])
    return list(minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6}).x.tolist())


def conclude(target: Tags, rows: pd.DataFrame, values: np.ndarray) -> tuple[Tags, Metrics]:
    """For the out-of-fold F1, each half of the essays is decoded with the choices that the other half gave."""
    documents, numbers = parts(rows["opens"].to_numpy(), DOCUMENT), {name: k for k, name in enumerate(target.types)}
    firsts = rows.iloc[np.unique(documents, return_index=True)[1]]
    listed = [(at, numbers[k], *words) for at, own in enumerate(firsts["marked"]) for k, *words in json.loads(own)]
    true, groups = pd.DataFrame(listed, columns=COLUMNS, dtype=int), firsts["group"].to_numpy()
    candidates, half, found = find_candidates(rows, values), halves(groups), []
    for learning in (half, ~half):
        own = learning[candidates.spans["document"]]
        choices = learn_choices(candidates.take(own), true[learning[true["document"]]], len(numbers))
        found.append(choose(candidates.take(~own), choices))
    metrics = span_metrics(_named(true, target), _named(pd.concat(found), target), target.types, groups)
    return replace(target, choices=learn_choices(candidates, true, len(numbers))), metrics
