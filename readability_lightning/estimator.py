"""`auto` as a scikit-learn regressor."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from readability_lightning.core.errors import require
from readability_lightning.kinds import load
from readability_lightning.runs.folder import Run
from readability_lightning.scoring.scorer import Scorer
from readability_lightning.workflows.auto import auto


class Estimator(RegressorMixin, BaseEstimator):
    """Scores texts with the best model that `auto` can train in the time.

    A fitted estimator keeps its run, `run_`, in a temporary folder for as long as it lives. A pickle of it holds the
    whole model, but not the training texts.

    Args:
        time: For each `fit`, such as 90s, 30m or 2h.
        levels: The rating scale from its lowest level, if the ratings are words other than CEFR's.
        overrides: Settings by dotted name, as for `rl.auto`.
    """

    def __init__(
        self, time: str = "10m", levels: list[Any] | None = None, overrides: dict[str, Any] | None = None
    ) -> None:
        self.time = time
        self.levels = levels
        self.overrides = overrides

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.target_tags.multi_output = True, True, True
        tags.non_deterministic = True  # what fits into the time depends on the machine
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`X` is N texts, and `y` their ratings: (N,), or (N, K) for several traits. A group's texts share a fold."""
        table, targets = _table(X, y)
        settings: dict[str, Any] = {"data.target_column": targets, "data.levels": self.levels}
        if groups is not None:
            table, settings["data.group_column"] = table.assign(group=list(groups)), "group"
        out = self._new_folder()
        self.run_ = auto(
            table, out=out, time=self.time, task="readability", overrides=settings | (self.overrides or {})
        )
        self._flat, self._scorer = np.ndim(y) == 1, None
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Scores, in the shape of `y`. Levels in words count from 1. An empty text gets NaN."""
        scores = self.predict_table(X)[self.run_.target.columns].to_numpy()
        return scores[:, 0] if self._flat else scores

    def predict_table(self, X: Any) -> pd.DataFrame:
        """The columns of `score`, with ratings, intervals and warnings."""
        check_is_fitted(self)
        scorer: Scorer = self._scorer or load(self.run_)
        self._scorer = scorer  # type: ignore[assignment]
        table = scorer.predict(_texts(X))
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame | pd.Series) else table

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², or its mean over the traits. Ratings may be words or missing, as in `fit`."""
        predicted, (table, targets) = self.predict(X), _table(X, y)
        target = self.run_.target
        assert self._scorer
        true = target.parse(self._scorer.read(table, {"target_column": targets}, labelled=True))
        weights = np.ones(len(true)) if sample_weight is None else np.asarray(sample_weight)
        scores = [
            r2_score(labels[rows], values[rows], sample_weight=weights[rows])
            for labels, values in zip(true.T, predicted.reshape(len(true), -1).T, strict=True)
            if (rows := np.isfinite(labels + values)).any()
        ]
        return float(np.mean(scores))

    def _new_folder(self) -> Path:
        folder, process = tempfile.mkdtemp(prefix="readability-lightning-"), os.getpid()
        weakref.finalize(self, _delete, folder, process)
        return Path(folder) / "run"

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if run := state.pop("run_", None):
            names = [*run.manifest.checksums, run.manifest_file.name]
            state |= {"_files": {name: (run.path / name).read_bytes() for name in names}, "_scorer": None}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        files = state.pop("_files", None)
        super().__setstate__(state)
        if files:
            self.run_ = Run(self._new_folder())
            for name, content in files.items():
                (path := self.run_.path / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)


def _delete(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # a forked worker must not delete its parent's model
        shutil.rmtree(folder, ignore_errors=True)


def _texts(texts: Any) -> list[Any]:
    column = np.asarray(texts, dtype=object)
    require(column.shape[1:] in ((), (1,)) and column.ndim, "X is a list of texts, or one column of them.")
    return list(column.ravel())


def _table(texts: Any, ratings: Any) -> tuple[pd.DataFrame, list[str]]:
    """As `auto` reads it, and its columns of ratings. A DataFrame's traits keep their names."""
    labels, texts = pd.DataFrame(np.asarray(ratings, dtype=object)), _texts(texts)
    require(len(labels) == len(texts), f"X has {len(texts)} texts, but y has {len(labels)} ratings.")
    named = isinstance(ratings, pd.DataFrame) and not {"text", "group"} & set(ratings)
    names = [str(name) for name in ratings] if named else [f"y{number}" for number in labels]
    return labels.set_axis(names, axis=1).assign(text=texts), names
