"""XGBoost as a correction to a parent's predictions, so that with nothing to learn it changes nothing."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from readability_lightning.core.errors import UserError, first_line
from readability_lightning.core.targets import Target
from readability_lightning.data.folds import inner_splits

if TYPE_CHECKING:
    from xgboost import Booster, DMatrix

STACK_SETTINGS = {"eta": 0.05, "max_depth": 2, "min_child_weight": 10, "colsample_bynode": 0.6}
"""Those of the published discourse solution."""
MOST_ROUNDS, PATIENCE = 2000, 50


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


def _threads() -> dict[str, int]:
    """On macOS, XGBoost and torch each load an OpenMP runtime, and the second one's worker threads can crash."""
    return {"nthread": 1} if sys.platform == "darwin" else {}


def _matrix(target: Target, features: pd.DataFrame, values: np.ndarray, **labels: Any) -> "DMatrix":
    # XGBoost refuses some characters in names, and ours hold users' class names.
    unnamed = features.set_axis([f"f{index}" for index in range(features.shape[1])], axis=1)
    margin = target.to_margin(values)
    return import_xgboost().DMatrix(unnamed, base_margin=margin, enable_categorical=True, **labels, **_threads())


@dataclass(frozen=True)
class Trees:
    target: Target
    booster: "Booster"

    @classmethod
    def fit(
        cls,
        target: Target,
        features: pd.DataFrame,
        values: np.ndarray,
        true: np.ndarray,
        groups: np.ndarray,
        settings: dict[str, Any] = STACK_SETTINGS,
    ) -> "Trees":
        """Early stopping on splits of these same rows gives the number of rounds; then all of them train."""

        def matrix(rows: np.ndarray) -> "DMatrix":
            cases, labels, weights = target.cases(true[rows])
            return _matrix(target, features.iloc[rows[cases]], values[rows[cases]], label=labels, weight=weights)

        xgboost, settings = import_xgboost(), settings | target.xgboost_objective | _threads()
        stopping: dict[str, Any] = {"early_stopping_rounds": PATIENCE, "verbose_eval": False}
        best = [
            xgboost.train(
                settings, matrix(fit), MOST_ROUNDS, evals=[(matrix(check), "check")], **stopping
            ).best_iteration
            for fit, check in inner_splits(groups)
        ]
        return cls(target, xgboost.train(settings, matrix(np.arange(len(true))), 1 + int(np.median(best))))

    @classmethod
    def load(cls, target: Target, path: Path) -> "Trees":
        xgboost = import_xgboost()
        booster = xgboost.Booster(_threads())  # set first, since loading also uses threads
        try:
            booster.load_model(path)
        except ValueError as error:  # XGBoostError, or a UnicodeDecodeError if its message quotes a damaged byte
            raise UserError(f"{path} is missing or damaged: {first_line(error)}. Restore it from a copy.") from None
        return cls(target, booster)

    def predict(self, features: pd.DataFrame, values: np.ndarray) -> np.ndarray:
        margin = self.booster.predict(_matrix(self.target, features, values), output_margin=True)
        return self.target.from_margin(margin.reshape(values.shape).astype(float))

    def gains(self) -> np.ndarray:
        """Each feature's total gain."""
        gains = self.booster.get_score(importance_type="total_gain")
        return np.array([gains.get(name, 0.0) for name in self.booster.feature_names or []])
