"""One fold's model: a ridge regression on each view, and trees that correct them with the counts and the context."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file
from scipy import sparse

from readability_lightning.core.targets import Target
from readability_lightning.data.folds import inner_splits
from readability_lightning.kinds.features import LINEAR, TREES
from readability_lightning.kinds.features.context import at
from readability_lightning.kinds.features.inputs import Inputs
from readability_lightning.learners.linear import LinearHead
from readability_lightning.learners.trees import Trees
from readability_lightning.runs.atomic import replacing
from readability_lightning.runs.stored import reading

PENALTIES = (100, 30, 10, 3, 1, 0.3, 0.1)
"""Those that the ridge regressions try, strongest first."""
ENOUGH_ROWS = 40_000
"""About this many rows choose a penalty and train the trees. All rows train the ridge regressions."""
TREE_SETTINGS = {
    "eta": 0.06,
    "max_depth": 4,
    "min_child_weight": 20,
    "colsample_bynode": 0.3,
    "subsample": 0.7,
    "max_bin": 64,
}


@dataclass(frozen=True)
class Model:
    ridges: list[LinearHead]
    """One for each view. They predict the labels as plain numbers, classes too."""
    start: LinearHead
    """From the ridges' outputs to the prediction that the trees start from."""
    trees: Trees

    @classmethod
    def fit(cls, target: Target, inputs: Inputs, true: np.ndarray, groups: np.ndarray, rows: np.ndarray) -> "Model":
        """Learn from the mask `rows`, which takes documents whole. No other row's label is read.

        The trees must see how the ridges do on new texts, so they get each row's output from ridges that left out its
        group.
        """
        views = zip(inputs.linear, inputs.owners, strict=True)
        ridges, outputs = zip(*(_fit_view(matrix, owners, true, groups, rows) for matrix, owners in views), strict=True)
        rows = ~np.isnan(outputs[0][:, 0])
        joined, true, groups = np.hstack(outputs)[rows], true[rows], groups[rows]
        mean, deviation = joined.mean(0), joined.std(0).clip(1e-9)
        weight, bias = target.fit_linear((joined - mean) / deviation, true, 1.0)
        start = LinearHead(weight / deviation, bias - weight / deviation @ mean)
        table = _tree_inputs(target, inputs, list(outputs))[rows]
        return cls(
            list(ridges), start, Trees.fit(target, table, start.predict(target, joined), true, groups, TREE_SETTINGS)
        )

    def predict(self, inputs: Inputs) -> np.ndarray:
        """(N, K)"""
        target, outputs = self.trees.target, self._outputs(inputs)
        return self.trees.predict(_tree_inputs(target, inputs, outputs), self.start.predict(target, np.hstack(outputs)))

    def feature_names(self, inputs: Inputs) -> list[str]:
        return list(_tree_inputs(self.trees.target, inputs, self._outputs(inputs)))

    def _outputs(self, inputs: Inputs) -> list[np.ndarray]:
        views = zip(self.ridges, inputs.linear, inputs.owners, strict=True)
        return [ridge.margins(matrix)[owners] for ridge, matrix, owners in views]

    def save(self, folder: Path) -> None:
        heads = {"start": self.start} | {str(view): ridge for view, ridge in enumerate(self.ridges)}
        arrays = {f"{name}.{part}": array for name, head in heads.items() for part, array in head._asdict().items()}
        with replacing(folder / LINEAR) as draft:
            save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, draft)
        with replacing(folder / TREES) as draft:
            draft.write_bytes(self.trees.booster.save_raw("json"))

    @classmethod
    def load(cls, target: Target, folder: Path) -> "Model":
        with reading(folder / LINEAR):
            arrays = load_file(folder / LINEAR)
            names = ["start", *map(str, range(len(arrays) // 2 - 1))]
            start, *ridges = (LinearHead(arrays[f"{name}.weight"], arrays[f"{name}.bias"]) for name in names)
        return cls(ridges, start, Trees.load(target, folder / TREES))


def _fit_view(
    matrix: sparse.csr_array, owners: np.ndarray, true: np.ndarray, groups: np.ndarray, rows: np.ndarray
) -> tuple[LinearHead, np.ndarray]:
    """The ridge, and the outputs (N, K) of ridges that left rows out. They are NaN outside `rows`, or enough of those.

    A document's label is the mean of its rows' labels.
    """
    texts, first = np.unique(owners[rows], return_index=True)
    inputs, labels = matrix[texts], pd.DataFrame(true[rows]).groupby(owners[rows]).mean().to_numpy()
    splits = inner_splits(groups[rows][first], every_row=True)
    splits = splits[: math.ceil(len(splits) * ENOUGH_ROWS / rows.sum())]

    def outputs(penalty: float, fit: np.ndarray, check: np.ndarray) -> np.ndarray:
        return _ridge(inputs[fit], labels[fit], penalty).margins(inputs[check])

    errors: list[float] = []
    stride = math.ceil(len(texts) / ENOUGH_ROWS)  # with many texts, some of one split are enough to choose the penalty
    choosing = [(fit[::stride], check[::stride]) for fit, check in splits[: 1 + 2000 // len(texts)]]
    for penalty in PENALTIES:
        errors.append(sum(((outputs(penalty, fit, check) - labels[check]) ** 2).sum() for fit, check in choosing))
        if errors[-1] > min(errors):  # past the best, and weaker penalties are slower to fit
            break
    best, unseen = PENALTIES[int(np.argmin(errors))], np.full((matrix.shape[0], true.shape[1]), np.nan)
    for fit, check in splits:
        unseen[texts[check]] = outputs(best, fit, check)
    return _ridge(inputs, labels, best), unseen[owners]


def _ridge(inputs: sparse.csr_array, labels: np.ndarray, penalty: float) -> LinearHead:
    from sklearn.linear_model import Ridge

    # On a very large table, the last iterations would take minutes and change little.
    ridge = Ridge(penalty, solver="lsqr", tol=1e-4, max_iter=int(np.clip(3e9 / (1 + inputs.size), 40, 2000))).fit(
        inputs, labels
    )
    return LinearHead(ridge.coef_.reshape(labels.shape[1], -1), np.reshape(ridge.intercept_, -1))


def _tree_inputs(target: Target, inputs: Inputs, outputs: list[np.ndarray]) -> pd.DataFrame:
    sources = {"n-grams": outputs[0]}
    if len(outputs) > 1:
        sources["document's n-grams"] = outputs[1]
        by_document = pd.DataFrame(outputs[0]).groupby(inputs.owners[1])
        sources["n-grams of its document's spans"] = by_document.transform("mean").to_numpy()
        sources |= {f"{side} span's n-grams": at(outputs[0], rows) for side, rows in inputs.neighbours.items()}
    tables = [
        pd.DataFrame(values, columns=[f"{name}: {k}" for k in target.columns]) for name, values in sources.items()
    ]
    return pd.concat([inputs.table, *tables], axis=1)
