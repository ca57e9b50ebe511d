"""What a stack's trees read: the parents' predictions, the task's features of those, and the texts' counts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.targets import Target
from readability_lightning.core.task import Task
from readability_lightning.data.folds import Fold
from readability_lightning.scoring.scorer import Outputs

ByParent = dict[int, Outputs]
"""One fold's outputs, by the parent's position. A parent that lacks the fold is left out."""


@dataclass(frozen=True)
class StackDetails:
    kinds: list[str]
    """The rows' types, such as Claim, in the order in which the trees number them."""
    fold_weights: dict[str, list[float]] | None = None
    """With several parents: by fold, their weights in the prediction that the trees correct."""
    counts: bool = False
    """Whether the trees read the texts' counts."""
    language: str | None = None
    """The code of the language whose word frequencies the counts use."""

    def weights(self, fold: Fold) -> np.ndarray:
        return np.array(self.fold_weights[str(fold)] if self.fold_weights else [1.0])


def text_counts(corpus: Corpus, details: StackDetails) -> pd.DataFrame:
    """A row for each of the corpus's. A span gets the counts of its document too."""
    if not details.counts:
        return pd.DataFrame(index=range(len(corpus)))
    from readability_lightning.data.counts import count_texts

    counts = count_texts(corpus.unit_texts(), details.language)
    if "start" not in corpus.units:
        return counts
    numbers, documents = pd.factorize(corpus.units["document"])
    whole = count_texts([corpus.texts[document] for document in documents], details.language)
    return counts.join(whole.add_prefix("document's ").iloc[numbers].reset_index(drop=True))


def tree_inputs(
    task: Task,
    target: Target,
    details: StackDetails,
    corpus: Corpus,
    counts: pd.DataFrame,
    fold: Fold,
    by_parent: ByParent,
) -> tuple[Outputs, pd.DataFrame]:
    """The prediction that the trees start from, and their features. A parent without this fold gives missing values."""
    weights = details.weights(fold)
    start = Outputs.mixed(list(by_parent.values()), weights[list(by_parent)])
    tables = [task.stacking_features(corpus, *start, target.columns, details.kinds), counts]
    for index in range(len(weights)) if details.fold_weights else []:
        gaps = by_parent[index].values - start.values if index in by_parent else np.full(start.values.shape, np.nan)
        tables.append(pd.DataFrame(gaps, columns=[f"parent {index} less the blend: {k}" for k in target.columns]))
    return start, pd.concat(tables, axis=1)
