"""Target types. Each owns how its labels are parsed, stratified, measured, fitted and shown."""

from readability_lightning.core.targets.base import Target
from readability_lightning.core.targets.categorical import Categorical, vocabulary
from readability_lightning.core.targets.continuous import Continuous, bin_edges
from readability_lightning.core.targets.rubric import Rubric, rated_alike
from readability_lightning.core.targets.tags import Tags

__all__ = [
    "TARGET_TYPES",
    "Categorical",
    "Continuous",
    "Rubric",
    "Tags",
    "Target",
    "bin_edges",
    "rated_alike",
    "scales_of",
    "vocabulary",
]

TARGET_TYPES: dict[str, type[Target]] = {
    "continuous": Continuous,
    "categorical": Categorical,
    "rubric": Rubric,
    "tags": Tags,
}
"""By the `type` that run.json stores."""


def scales_of(target: Target) -> list[Continuous]:
    """One for each predicted number, or none if the target is classes."""
    return [part for part, _ in target.parts if isinstance(part, Continuous)]
