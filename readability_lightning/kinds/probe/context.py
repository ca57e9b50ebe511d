"""A probe's second level, for essays and for rows that are parts of a document, such as spans.

A mean of token states says nothing of a text's length, and little of the rest of a span's essay. So a ridge regression
reads the vector, and a small linear model its outputs, their mean over the document and the task's context features.
With many spans, a perceptron reads those too, with the span's place in its essay and the *leading components*: the
first principal components of its vector.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus, Result
from readability_lightning.core.model_spec import BaseSpec
from readability_lightning.core.targets import Target
from readability_lightning.core.task import Task
from readability_lightning.learners.linear import Components, LinearHead, fit_head, fit_ridge
from readability_lightning.learners.perceptron import Perceptron
from readability_lightning.learners.sequence import Clauses, SequenceHead

COMPONENTS, DEVIATION = 64, 0.7
"""The number of leading components, and their pooled standard deviation. The perceptron's other inputs have about 1."""
EPOCHS = 2
"""The perceptron's, at each batch size."""


class MixedHead(NamedTuple):
    """A linear second level, and a perceptron that is mixed into it."""

    linear: LinearHead
    perceptron: Perceptron

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"{name}.{part}": a for name, own in self._asdict().items() for part, a in own._asdict().items()}

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray]) -> "MixedHead":
        return cls(
            LinearHead(*(arrays[f"linear.{part}"] for part in LinearHead._fields)),
            Perceptron(*(arrays[f"perceptron.{part}"] for part in Perceptron._fields)),
        )


SecondLevel = LinearHead | MixedHead | SequenceHead


class Context(NamedTuple):
    """Of N rows."""

    features: np.ndarray
    """(N, F) from `Task.context_features`."""
    layout: pd.DataFrame
    """From `Task.layout`."""
    documents: np.ndarray
    """(N,)"""
    opens: np.ndarray | None
    """(N,) if the rows are clauses. The second level is then a `SequenceHead`."""

    @classmethod
    def of(cls, task: Task, corpus: Corpus, spec: BaseSpec) -> "Context":
        opens = corpus.units["opens"].to_numpy() if "opens" in corpus.units else None
        return cls(
            task.context_features(corpus, spec), task.layout(corpus, spec), corpus.units["document"].to_numpy(), opens
        )

    def take(self, rows: np.ndarray) -> "Context":
        """`rows` must take documents whole."""
        opens = None if self.opens is None else self.opens[rows]
        return Context(self.features[rows], self.layout.iloc[rows], self.documents[rows], opens)

    def inputs(self, outputs: np.ndarray) -> np.ndarray:
        """A linear second level's. The ridge's `outputs` (N, K) come first."""
        return np.hstack([self.with_means(outputs), self.features])

    def table(self, inputs: np.ndarray) -> pd.DataFrame:
        """A perceptron's, from the linear second level's `inputs`."""
        return pd.concat([self.layout, pd.DataFrame(inputs, self.layout.index)], axis=1)

    def with_means(self, values: np.ndarray) -> np.ndarray:
        """(N, V) → (N, 2V): each row's values, and their means over its document."""
        return np.hstack([values, pd.DataFrame(values).groupby(self.documents).transform("mean").to_numpy()])

    def margins(self, target: Target, second: SecondLevel, outputs: np.ndarray, leading: np.ndarray) -> np.ndarray:
        """(N, K) from the ridge's `outputs` and the `leading` components."""
        if isinstance(second, SequenceHead):
            assert self.opens is not None
            return second.margins(Clauses(outputs, self.features, self.opens))
        inputs = self.inputs(outputs)
        if isinstance(second, LinearHead):
            return second.margins(inputs)
        linear = second.linear.predict(target, inputs)
        return target.to_margin(second.perceptron.mixed(target, self.table(inputs), linear, self.with_means(leading)))


def leading_components(components: Components, inputs: np.ndarray) -> LinearHead:
    """What gives them from a vector. `inputs` (N, C) are some rows' components, of which the largest come last."""
    picking = np.eye(inputs.shape[1], dtype=inputs.dtype)[-COMPONENTS:]
    scale = DEVIATION / max(float(inputs[:, -COMPONENTS:].std()), 1e-9)
    return components.on_vectors(LinearHead(scale * picking, np.zeros(len(picking), inputs.dtype)))


def fit_levels(
    target: Target, vectors: np.ndarray, leading: np.ndarray, context: Context, true: np.ndarray, groups: np.ndarray
) -> tuple[LinearHead, SecondLevel, float]:
    """The ridge, the second level, and the ridge's penalty. If `leading` has no columns, no perceptron is tried."""
    ridge, unseen, penalty = fit_ridge(vectors, true, groups)
    if context.opens is not None:
        return ridge, SequenceHead.fit(Clauses(unseen, context.features, context.opens), true, groups), penalty
    inputs = context.inputs(unseen)
    deviation = inputs.std(0).clip(0.05)  # a rare type or a ridge that learnt nothing must not be blown up
    weight, bias = fit_head(target, inputs / deviation, true, groups)[0]
    linear = LinearHead(weight / deviation, bias)
    if not leading.size:
        return ridge, linear, penalty
    predicted = linear.predict(target, inputs)  # these rows flatter it, but little, as it has few weights
    perceptron = Perceptron.fit(
        target, context.table(inputs), true, groups, predicted, context.with_means(leading), EPOCHS
    )
    if perceptron and perceptron.share[0] > 0.5:  # alone it scores about as well, and adds more to `features`
        perceptron = perceptron._replace(share=np.ones(1))
    return ridge, MixedHead(linear, perceptron) if perceptron else linear, penalty


def load_second_level(arrays: dict[str, np.ndarray]) -> SecondLevel:
    if "weight" in arrays:
        return LinearHead(**arrays)
    return (MixedHead if "linear.weight" in arrays else SequenceHead).of(arrays)


def second_level(target: Target, second: SecondLevel, context: Context, outputs: Result, leading: np.ndarray) -> Result:
    """From the ridge's outputs to margins. A token gets its row's, with its own outputs in any linear part."""
    margins = context.take(outputs.rows).margins(target, second, outputs.values, leading)
    if not len(outputs.sequences):
        return outputs._replace(values=margins)
    if isinstance(second, SequenceHead):
        return outputs._replace(values=margins, sequences=np.repeat(margins, outputs.sizes, axis=0))
    own = (second if isinstance(second, LinearHead) else second.linear).weight[:, : outputs.values.shape[1]].T
    rest = np.repeat(margins - outputs.values @ own, outputs.sizes, axis=0)
    return outputs._replace(values=margins, sequences=outputs.sequences @ own + rest)
