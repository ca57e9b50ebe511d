"""A probability for each class."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.table import loose, numbers
from readability_lightning.core.targets.base import Metrics, Target


@dataclass(frozen=True)
class Categorical(Target):
    """Labels are one column of class names, or a column of probabilities a class."""

    metric: ClassVar[str] = "log_loss"
    MAX_CLASSES: ClassVar[int] = 100

    classes: list[str]
    type: Literal["categorical"] = "categorical"

    @classmethod
    def learn(cls, corpus: Corpus, usual: tuple[str, ...] = ()) -> Self:
        """Classes in the `usual` order and spelling if they all are usual ones, else sorted."""
        soft = corpus.labels.shape[1] > 1
        names = vocabulary(corpus.labels.columns if soft else corpus.labels.iloc[:, 0])
        shortest = {class_key(name): name for name in sorted(names, key=lambda name: (len(name), name), reverse=True)}
        classes = vocabulary(shortest.values(), usual)
        require(
            2 <= len(classes) <= cls.MAX_CLASSES,
            f"{corpus.source} needs 2 to {cls.MAX_CLASSES} classes but has {len(classes)}: {some(classes)}.\n"
            "Check --data.target_column.",
        )
        taken = set(classes) & {"fold", "label", "problem", "warning", "explanation"}
        require(not taken, f"{corpus.source}: the class {some(taken)} has the name of an output column. Rename it.")
        return cls(classes)

    @property
    def directions(self) -> dict[str, int]:
        return {"log_loss": 1, "accuracy": -1, "macro_f1": -1}

    @property
    def columns(self) -> list[str]:
        return self.classes

    @property
    def true_columns(self) -> list[str]:
        return [f"target_{name}" for name in self.classes]

    def parse(self, corpus: Corpus) -> np.ndarray:
        if corpus.labels.shape[1] > 1:
            return self._parse_soft(corpus)
        labels = corpus.labels.iloc[:, 0]
        # The exact spelling comes first, since a stored run may have both "1" and "1.0" as classes.
        index = labels.map(loose).map({loose(name): i for i, name in enumerate(self.classes)})
        index = index.fillna(labels.map(class_key).map({class_key(name): i for i, name in enumerate(self.classes)}))
        unknown = labels[index.isna()]
        if len(unknown):
            raise UserError(
                f"{corpus.source}, line {unknown.index[0]}: the label {some(unknown[:1])} is not one of "
                f"the model's classes, {some(self.classes, 20)}."
            )
        return np.eye(len(self.classes))[index.to_numpy(int)]

    def _parse_soft(self, corpus: Corpus) -> np.ndarray:
        given = {class_key(name): corpus.labels[name] for name in corpus.labels}
        require(
            sorted(map(class_key, corpus.labels)) == sorted(set(map(class_key, self.classes))),
            f"{corpus.source}: the probability columns must be {some(self.classes, 20)}.",
        )
        true = np.stack(
            [numbers(given[class_key(name)], corpus.source, corpus.decimal) for name in self.classes], axis=1
        )
        bad = corpus.labels.index[(true < 0).any(1) | (np.abs(true.sum(1) - 1) > 0.02)]
        if len(bad):
            raise UserError(f"{corpus.source}, line {bad[0]}: probabilities must be 0 or more and add up to 1.")
        return true / true.sum(1, keepdims=True)

    def strata(self, true: np.ndarray) -> np.ndarray:
        return true.argmax(1)

    def losses(self, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return -(true * np.log(predicted.clip(1e-15))).sum(1)

    def other_metrics(self, true: np.ndarray, predicted: np.ndarray) -> Metrics:
        from sklearn.metrics import f1_score

        actual, chosen = true.argmax(1), predicted.argmax(1)
        f1 = f1_score(actual, chosen, average="macro", zero_division=0)
        return {"accuracy": float((actual == chosen).mean()), "macro_f1": float(f1)}

    def to_margin(self, predicted: np.ndarray) -> np.ndarray:
        return np.log(predicted.clip(1e-15))

    def from_margin(self, margin: np.ndarray) -> np.ndarray:
        odds = np.exp(margin - margin.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)

    @property
    def xgboost_objective(self) -> dict[str, Any]:
        return {"objective": "multi:softprob", "num_class": len(self.classes)}

    def cases(self, true: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, labels = np.nonzero(true)
        return rows, labels, true[rows, labels]

    def fit_linear(self, inputs: np.ndarray, true: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.linear_model import LogisticRegression

        # One average row of no particular class keeps a class that the rows lack possible.
        count = len(self.classes)
        rows, labels, weights = self.cases(np.vstack([true, np.full(count, 1 / count)]))
        inputs = np.vstack([inputs, np.zeros_like(inputs[0])])[rows]
        model = LogisticRegression(C=1 / penalty, max_iter=300).fit(inputs, labels, weights)
        missing = count - len(model.coef_)  # of two classes, scikit-learn models only the second
        return np.pad(model.coef_, [(missing, 0), (0, 0)]), np.pad(model.intercept_, (missing, 0))

    def constant_guess(self, true: np.ndarray) -> list[float]:
        """A class that the rows lack counts as half a row. At probability 0, any model would seem to beat the guess."""
        counts = np.where(true.any(0), true.sum(0), 0.5)
        return list((counts / counts.sum()).tolist())

    def table(self, predicted: np.ndarray) -> pd.DataFrame:
        label = np.where(np.isnan(predicted[:, 0]), "", np.array(self.classes)[predicted.argmax(1)])
        return pd.DataFrame(predicted, columns=self.classes).assign(label=label)

    def shown(self, values: np.ndarray) -> list[Any]:
        return [self.classes[row.argmax()] + (f" ({row.max():.2f})" if row.max() < 1 else "") for row in values]

    def spread(self, true: np.ndarray) -> dict[str, int]:
        return dict(zip(self.classes, np.bincount(true.argmax(1), minlength=true.shape[1]).tolist(), strict=True))


def class_key(label: str) -> str:
    """The same for all ways to write one class: Good, GOOD and "Good.", or 1, 1.0 and "1,0"."""
    key = re.sub(r"(?<=\w)\.$", "", loose(label)).replace("−", "-")
    if re.fullmatch(r"[-+]?(\d{1,20}|\d{0,20}[.,]\d{1,20})", key) and not re.fullmatch(r"[1-9]\d*,\d{3}", key):
        return f"{Decimal(key.replace(',', '.')).normalize() + 0:f}"  # adding 0 drops the sign of -0
    return key


def vocabulary(names: Any, usual: tuple[str, ...] = ()) -> list[str]:
    """The distinct names, taking those that differ only in case or spacing as one."""
    best_last = sorted(set(names), key=lambda name: (not unicodedata.is_normalized("NFKC", name.strip()), name))[::-1]
    spelling = {loose(name): name.strip() for name in best_last}
    if set(spelling) <= set(map(loose, usual)):
        return [name for name in usual if loose(name) in spelling]
    return sorted(spelling.values(), key=lambda name: (len(name) if name.isdigit() else 0, loose(name)))
