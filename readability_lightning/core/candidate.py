"""A candidate: a member that `auto` may train. A task's candidates are listed in configs/auto/."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from readability_lightning.core.errors import require
from readability_lightning.core.recipe import Recipe
from readability_lightning.core.training_settings import Objective

Method = Literal["features", "probe", "fine-tune", "pseudo-label"]


@dataclass(frozen=True, kw_only=True)
class Rules:
    """What a candidate does, and when it applies."""

    method: Method
    """`pseudo-label` is taught by the `fine-tune` of the same backbone."""
    suffix: str = ""
    """Ends the name, where two candidates have one method and backbone."""
    pretrain: Objective | None = None
    """Pre-train the backbone on the pool first."""
    english: bool | None = None
    """True is only for texts in English, and false only for others."""
    essays: bool | None = None
    """True is only for essays, whose length bears on their rating, and false only for other texts."""
    gpu_memory: float = 0
    """It needs a GPU with this many GB."""
    least_layers: int | None = None
    """If the whole backbone would take too long, it may be cut down to as few layers as this."""

    def __post_init__(self) -> None:
        require(self.least_layers is None or self.method == "probe", "Only a probe can have `least_layers`.")


@dataclass(frozen=True)
class Candidate:
    rules: Rules
    recipe: Recipe

    @property
    def method(self) -> Method:
        return self.rules.method

    @property
    def backbone(self) -> str | None:
        return None if self.method == "features" else self.recipe.model.backbone

    @property
    def needs_pool(self) -> bool:
        return self.method == "pseudo-label" or self.rules.pretrain is not None

    @property
    def name(self) -> str:
        """Its member's, and so a folder's."""
        return self._name(self.method, self.rules.suffix)

    @property
    def teacher(self) -> str | None:
        return self._name("fine-tune", "") if self.method == "pseudo-label" else None

    def repeats(self, other: "Candidate") -> bool:
        """The user's settings, such as a backbone or a seed, can make two candidates the same."""
        mine, theirs = ((one.method, one.rules.pretrain, one.recipe) for one in (self, other))
        return self.name == other.name or mine == theirs

    def with_layers(self, layers: int | None) -> "Candidate":
        return replace(self, recipe=replace(self.recipe, model=replace(self.recipe.model, layers=layers)))

    def _name(self, method: str, suffix: str) -> str:
        layers = self.recipe.model.layers if self.backbone else None
        parts = [method, Path(self.backbone or "").name, suffix, f"{layers}-layers" if layers else ""]
        return re.sub(r"[^\w.-]+", "-", "-".join(filter(None, parts)))
