"""One fold's model: a ridge regression on each view, and trees that correct them with the counts and the context.

For spans, a perceptron reads the same table as the trees, and the model gives a weighted mean of the two.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import load_file

from readability_lightning.core.targets import Target
from readability_lightning.data.spans.layout import at
from readability_lightning.kinds.features import LINEAR, PERCEPTRON
from readability_lightning.kinds.features.inputs import Inputs
from readability_lightning.kinds.features.ridges import fit_view
from readability_lightning.learners.linear import LinearHead, fit_head
from readability_lightning.learners.perceptron import Perceptron
from readability_lightning.learners.trees import Trees
from readability_lightning.runs.atomic import write_arrays
from readability_lightning.runs.stored import reading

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
    perceptron: Perceptron | None

    @classmethod
    def fit(cls, target: Target, inputs: Inputs, true: np.ndarray, groups: np.ndarray, rows: np.ndarray) -> "Model":
        """Learn from the mask `rows`, which takes documents whole. No other row's label is read.

        The trees must see how the ridges do on new texts, so they get each row's output from ridges that left out its
        group.
        """
        views = zip(inputs.linear, inputs.owners, strict=True)
        ridges, outputs = zip(
            *(fit_view(matrix, owners, true, groups, rows, inputs.gram) for matrix, owners in views), strict=True
        )
        rows = ~np.isnan(outputs[0]).any(1)
        joined, true, groups = _start_inputs(inputs, list(outputs))[rows], true[rows], groups[rows]
        mean, deviation = joined.mean(0), joined.std(0).clip(1e-9)
        if inputs.inherited is None:
            weight, bias = target.fit_linear((joined - mean) / deviation, true, 1.0)
        else:  # few rows, and inputs that are much alike
            weight, bias = fit_head(target, (joined - mean) / deviation, true, groups)[0]
        start = LinearHead(weight / deviation, bias - weight / deviation @ mean)
        table = _tree_inputs(target, inputs, list(outputs))[rows]
        trees, unseen = Trees.fit(target, table, start.predict(target, joined), true, groups, TREE_SETTINGS)
        perceptron = Perceptron.fit(target, table, true, groups, unseen) if inputs.neighbours else None
        return cls(list(ridges), start, trees, perceptron)

    def predict(self, inputs: Inputs) -> np.ndarray:
        """(N, K)"""
        target, outputs = self.trees.target, self._outputs(inputs)
        start = self.start.predict(target, _start_inputs(inputs, outputs))
        table = _tree_inputs(target, inputs, outputs)
        predicted = self.trees.predict(table, start)
        return self.perceptron.mixed(target, table, predicted) if self.perceptron else predicted

    def feature_names(self, inputs: Inputs) -> list[str]:
        return list(_tree_inputs(self.trees.target, inputs, self._outputs(inputs)))

    def _outputs(self, inputs: Inputs) -> list[np.ndarray]:
        views = zip(self.ridges, inputs.linear, inputs.owners, strict=True)
        return [ridge.margins(matrix)[owners] for ridge, matrix, owners in views]

    def save(self, folder: Path) -> None:
        heads = {"start": self.start} | {str(view): ridge for view, ridge in enumerate(self.ridges)}
        arrays = {f"{name}.{part}": array for name, head in heads.items() for part, array in head._asdict().items()}
        write_arrays(folder / LINEAR, arrays)
        self.trees.save(folder)
        if self.perceptron:
            write_arrays(folder / PERCEPTRON, self.perceptron._asdict())

    @classmethod
    def load(cls, target: Target, folder: Path) -> "Model":
        with reading(folder / LINEAR):
            arrays = load_file(folder / LINEAR)
            names = ["start", *map(str, range(len(arrays) // 2 - 1))]
            start, *ridges = (LinearHead(arrays[f"{name}.weight"], arrays[f"{name}.bias"]) for name in names)
        perceptron = None
        if (folder / PERCEPTRON).exists():
            with reading(folder / PERCEPTRON):
                perceptron = Perceptron(**load_file(folder / PERCEPTRON))
        return cls(ridges, start, Trees.load(target, folder), perceptron)


def _start_inputs(inputs: Inputs, outputs: list[np.ndarray]) -> np.ndarray:
    return np.hstack(outputs if inputs.inherited is None else [*outputs, inputs.inherited])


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
