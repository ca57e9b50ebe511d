"""XGBoost as a correction to a parent's predictions, so that with nothing to learn it changes nothing."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from readability_lightning.core.errors import UserError, first_line
from readability_lightning.core.targets import Target
from readability_lightning.data.folds import inner_splits
from readability_lightning.runs.atomic import replacing

if TYPE_CHECKING:
    from xgboost import Booster, DMatrix

STACK_SETTINGS = {"eta": 0.05, "max_depth": 2, "min_child_weight": 10, "colsample_bynode": 0.6}
"""Those of the published discourse solution."""
MOST_ROUNDS, PATIENCE = 2000, 50
TREES = "trees.json"
ONE_THREAD = {"nthread": 1}
"""More stall on a busy machine, and on macOS they can crash, since torch loads an OpenMP runtime of its own."""


def import_xgboost() -> Any:
    """Imported at its first use: on macOS it needs a library that pip does not install, and must load after torch."""
    try:
        import xgboost
    except ValueError as error:  # XGBoostError is one, and cannot be imported either
        raise UserError(
            f"Stacks and `features` need XGBoost, which does not load: {first_line(error)}\n"
            "Install the OpenMP runtime: `brew install libomp` on macOS, libgomp on Linux, "
            "or the Visual C++ Redistributable on Windows."
        ) from None
    return xgboost


def _matrix(target: Target, features: pd.DataFrame, values: np.ndarray, **labels: Any) -> "DMatrix":
    # XGBoost refuses some characters in names, and ours hold users' class names.
    names = [f"f{index}" for index in range(features.shape[1])]
    # It takes 10 ms over a DataFrame of one row, so it gets one only if there are categories to read.
    has_categories = any(isinstance(dtype, pd.CategoricalDtype) for dtype in features.dtypes)
    table = features.set_axis(names, axis=1) if has_categories else features.to_numpy(np.float32)
    options = {"feature_names": names, "enable_categorical": True, **labels, **ONE_THREAD}
    return import_xgboost().DMatrix(table, base_margin=target.to_margin(values), **options)


def tree_files(target: Target, folder: Path) -> list[Path]:
    """One for each of the target's parts."""
    return [folder / (f"{number}-{TREES}" if number else TREES) for number in range(len(target.parts))]


@dataclass(frozen=True)
class Trees:
    target: Target
    boosters: list["Booster"]
    """One for each of the target's parts."""

    @classmethod
    def fit(
        cls,
        target: Target,
        features: pd.DataFrame,
        values: np.ndarray,
        true: np.ndarray,
        groups: np.ndarray,
        settings: dict[str, Any] = STACK_SETTINGS,
    ) -> tuple["Trees", np.ndarray]:
        """Early stopping on splits of these same rows gives the number of rounds; then all of them train.

        Also returns the predictions (N, K) for the rows that those splits left out. The other rows have NaN.
        """
        boosters, unseen = [], np.full(true.shape, np.nan)
        for number, (part, columns) in enumerate(target.parts):
            rows = np.flatnonzero(~np.isnan(true[:, columns][:, 0]))
            splits = [(rows[fit], rows[check]) for fit, check in inner_splits(groups[rows])]
            splits = splits[number % len(splits) :: len(target.parts)]  # the traits share the time of one
            booster, unseen[:, columns] = _fit(
                part, features, values[:, columns], true[:, columns], rows, splits, settings
            )
            boosters.append(booster)
        return cls(target, boosters), unseen

    def save(self, folder: Path) -> None:
        for booster, path in zip(self.boosters, tree_files(self.target, folder), strict=True):
            with replacing(path) as draft:
                draft.write_bytes(booster.save_raw("json"))

    @classmethod
    def load(cls, target: Target, folder: Path) -> "Trees":
        return cls(target, list(map(_load, tree_files(target, folder))))

    def predict(self, features: pd.DataFrame, values: np.ndarray) -> np.ndarray:
        margins = [
            _margins(part, booster, features, values[:, columns])
            for booster, (part, columns) in zip(self.boosters, self.target.parts, strict=True)
        ]
        return self.target.from_margin(np.hstack(margins).astype(float))

    @property
    def rounds(self) -> int:
        return max(booster.num_boosted_rounds() for booster in self.boosters)

    def gains(self) -> np.ndarray:
        """Each feature's total gain."""
        gains = [booster.get_score(importance_type="total_gain") for booster in self.boosters]
        return np.array([[own.get(name, 0.0) for name in self.boosters[0].feature_names or []] for own in gains]).sum(0)


def _fit(
    target: Target,
    features: pd.DataFrame,
    values: np.ndarray,
    true: np.ndarray,
    rows: np.ndarray,
    splits: list[tuple[np.ndarray, np.ndarray]],
    settings: dict[str, Any],
) -> tuple["Booster", np.ndarray]:
    def matrix(rows: np.ndarray) -> "DMatrix":
        cases, labels, weights = target.cases(true[rows])
        return _matrix(target, features.iloc[rows[cases]], values[rows[cases]], label=labels, weight=weights)

    xgboost, settings = import_xgboost(), settings | target.xgboost_objective | ONE_THREAD
    stopping: dict[str, Any] = {"early_stopping_rounds": PATIENCE, "verbose_eval": False}
    best, margins = [], np.full(true.shape, np.nan)
    for fit, check in splits:
        trial = xgboost.train(settings, matrix(fit), MOST_ROUNDS, evals=[(matrix(check), "check")], **stopping)
        best.append(trial.best_iteration)
        margins[check] = _margins(target, trial[: 1 + best[-1]], features.iloc[check], values[check])
    return xgboost.train(settings, matrix(rows), 1 + int(np.median(best))), target.from_margin(margins)


def _margins(target: Target, booster: "Booster", features: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    return booster.predict(_matrix(target, features, values), output_margin=True).reshape(len(values), -1)


def _load(path: Path) -> "Booster":
    booster: Booster = import_xgboost().Booster(ONE_THREAD)  # set first, since loading also uses threads
    try:
        booster.load_model(path)
    except ValueError as error:  # XGBoostError, or a UnicodeDecodeError if its message quotes a damaged byte
        raise UserError(f"{path} is missing or damaged: {first_line(error)}. Restore it from a copy.") from None
    return booster
