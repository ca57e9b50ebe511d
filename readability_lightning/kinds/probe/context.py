"""A probe's second level, for essays and for rows that are parts of a document, such as spans.

A mean of token states says nothing of a text's length, and little of the rest of a span's essay. So a ridge regression
reads the vector, and a small linear model its outputs, their mean over the document and the task's context features.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus, Result
from readability_lightning.core.model_spec import BaseSpec
from readability_lightning.core.targets import Target
from readability_lightning.core.task import Task
from readability_lightning.learners.linear import LinearHead, fit_head, fit_ridge
from readability_lightning.learners.sequence import Clauses, SequenceHead

SecondLevel = LinearHead | SequenceHead


class Context(NamedTuple):
    """Of N rows."""

    features: np.ndarray
    """(N, F) from `Task.context_features`."""
    documents: np.ndarray
    """(N,)"""
    opens: np.ndarray | None
    """(N,) if the rows are clauses. The second level is then a `SequenceHead`."""

    @classmethod
    def of(cls, task: Task, corpus: Corpus, spec: BaseSpec) -> "Context":
        opens = corpus.units["opens"].to_numpy() if "opens" in corpus.units else None
        return cls(task.context_features(corpus, spec), corpus.units["document"].to_numpy(), opens)

    def take(self, rows: np.ndarray) -> "Context":
        """`rows` must take documents whole."""
        return Context(self.features[rows], self.documents[rows], None if self.opens is None else self.opens[rows])

    def inputs(self, outputs: np.ndarray) -> np.ndarray:
        """A linear second level's. The ridge's `outputs` (N, K) come first."""
        means = pd.DataFrame(outputs).groupby(self.documents).transform("mean").to_numpy()
        return np.hstack([outputs, means, self.features])

    def margins(self, second: SecondLevel, outputs: np.ndarray) -> np.ndarray:
        if isinstance(second, LinearHead):
            return second.margins(self.inputs(outputs))
        assert self.opens is not None
        return second.margins(Clauses(outputs, self.features, self.opens))


def fit_levels(
    target: Target, vectors: np.ndarray, context: Context, true: np.ndarray, groups: np.ndarray
) -> tuple[LinearHead, SecondLevel, float]:
    """The ridge, the second level, and the ridge's penalty."""
    ridge, unseen, penalty = fit_ridge(vectors, true, groups)
    if context.opens is not None:
        return ridge, SequenceHead.fit(Clauses(unseen, context.features, context.opens), true, groups), penalty
    inputs = context.inputs(unseen)
    deviation = inputs.std(0).clip(0.05)  # a rare type or a ridge that learnt nothing must not be blown up
    second = fit_head(target, inputs / deviation, true, groups)[0]
    return ridge, LinearHead(second.weight / deviation, second.bias), penalty


def load_second_level(arrays: dict[str, np.ndarray]) -> SecondLevel:
    return LinearHead(**arrays) if "weight" in arrays else SequenceHead.of(arrays)


def second_level(second: SecondLevel, context: Context, outputs: Result) -> Result:
    """From the ridge's outputs to margins. A token gets its row's: if that is linear, with its own outputs in it."""
    margins = context.take(outputs.rows).margins(second, outputs.values)
    if not len(outputs.sequences):
        return outputs._replace(values=margins)
    if isinstance(second, SequenceHead):
        return outputs._replace(values=margins, sequences=np.repeat(margins, outputs.sizes, axis=0))
    own = second.weight[:, : outputs.values.shape[1]].T
    rest = np.repeat(margins - outputs.values @ own, outputs.sizes, axis=0)
    return outputs._replace(values=margins, sequences=outputs.sequences @ own + rest)
