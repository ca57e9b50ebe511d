"""XGBoost as a correction to a parent's predictions, so that with nothing to learn it changes nothing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xgboost

from readability_lightning.core.errors import UserError, first_line
from readability_lightning.core.targets import Target
from readability_lightning.data.folds import inner_splits

PUBLISHED = {"eta": 0.05, "max_depth": 2, "min_child_weight": 10, "colsample_bynode": 0.6}
MOST_ROUNDS, PATIENCE = 2000, 50


def _matrix(target: Target, features: pd.DataFrame, values: np.ndarray, **labels: Any) -> xgboost.DMatrix:
    # XGBoost refuses some characters in names, and ours hold users' class names.
    unnamed = features.set_axis([f"f{index}" for index in range(features.shape[1])], axis=1)
    return xgboost.DMatrix(unnamed, base_margin=target.to_margin(values), enable_categorical=True, **labels)


@dataclass(frozen=True)
class Trees:
    target: Target
    booster: xgboost.Booster

    @classmethod
    def fit(
        cls, target: Target, features: pd.DataFrame, values: np.ndarray, true: np.ndarray, groups: np.ndarray
    ) -> "Trees":
        """Early stopping on splits of these same rows gives the number of rounds; then all of them train."""

        def matrix(rows: np.ndarray) -> xgboost.DMatrix:
            cases, labels, weights = target.cases(true[rows])
            return _matrix(target, features.iloc[rows[cases]], values[rows[cases]], label=labels, weight=weights)

        settings = PUBLISHED | target.xgboost_objective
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
        try:
            return cls(target, xgboost.Booster(model_file=path))
        except xgboost.core.XGBoostError as error:
            raise UserError(f"{path} is missing or damaged: {first_line(error)}. Restore it from a copy.") from None

    def predict(self, features: pd.DataFrame, values: np.ndarray) -> np.ndarray:
        margin = self.booster.predict(_matrix(self.target, features, values), output_margin=True)
        return self.target.from_margin(margin.reshape(values.shape).astype(float))

    def gains(self) -> np.ndarray:
        """Each feature's total gain."""
        gains = self.booster.get_score(importance_type="total_gain")
        return np.array([gains.get(name, 0.0) for name in self.booster.feature_names or []])
