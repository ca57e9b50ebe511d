"""Target types. Each owns how its labels are parsed, stratified, measured, fitted and shown."""

from readability_lightning.core.targets.base import Target
from readability_lightning.core.targets.categorical import Categorical, vocabulary
from readability_lightning.core.targets.continuous import Continuous, bin_edges

__all__ = ["TARGET_TYPES", "Categorical", "Continuous", "Target", "bin_edges", "vocabulary"]

TARGET_TYPES: dict[str, type[Target]] = {"continuous": Continuous, "categorical": Categorical}
"""By the `type` that run.json stores."""
