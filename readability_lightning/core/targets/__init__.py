"""Target types. Each owns how its labels are parsed, stratified, measured, fitted, plotted and shown."""

from typing import Any

from readability_lightning.core.targets.base import Target
from readability_lightning.core.targets.categorical import Categorical, vocabulary
from readability_lightning.core.targets.continuous import Continuous, bin_edges

__all__ = ["Categorical", "Continuous", "Target", "bin_edges", "stored_target", "vocabulary"]


def stored_target(stored: dict[str, Any]) -> Target:
    """From what `Target.to_json` gave."""
    fields = dict(stored)
    types: dict[str, type[Target]] = {"continuous": Continuous, "categorical": Categorical}
    return types[fields.pop("type")](**fields)
