"""The settings that readability adds, and the values that its models take from the training rows."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from readability_lightning.core.errors import require, some
from readability_lightning.core.model_spec import Fitted, ModelSpec
from readability_lightning.core.settings import DataSettings, ModelSettings

SCORE_LOSSES = ("rmse", "bradley_terry", "bradley_terry_cross_entropy")
BIN_LOSSES = ("qwk", "bin_cross_entropy")


@dataclass(frozen=True)
class ReadabilityData(DataSettings):
    """The table of rated texts, its scales, its folds and its batches."""

    READING: ClassVar[tuple[str, ...]] = ("levels", "prompt")

    levels: list[str | int | float] | dict[str, list[str | int | float]] | None = None
    """The scale from its lowest level, such as '[low, mid, high]', or by target: '{Ideas: [...], Style: [...]}'."""
    prompt: str | int | None = None
    """Use only the essays on this prompt. `all` says that all prompts share one scale."""
    prompt_column: str | None = None
    """Column of each essay's prompt."""


@dataclass(frozen=True)
class ReadabilityModel(ModelSettings):
    """The network, its losses and its optimiser."""

    layer_pooling: Literal["mean", "max", "both", "last"] = "both"
    """Across layers: a learned weighted mean, the maximum, both side by side, or the last layer alone."""
    token_pooling: Literal["attention", "mean"] = "attention"
    """Across tokens: a mean with learned weights, or the plain mean."""
    anchor: bool = True
    """Score relative to the benchmark row (target 0, standard_error 0), if the data has one."""
    losses: dict[str, float] = field(default_factory=lambda: {"rmse": 1.0})
    """Weights of rmse, qwk, bin_cross_entropy, bradley_terry and bradley_terry_cross_entropy."""
    bins: int = 7
    """Bins of the target, for qwk and bin_cross_entropy."""

    def __post_init__(self) -> None:
        super().__post_init__()
        known = SCORE_LOSSES + BIN_LOSSES
        unknown = self.losses.keys() - known
        require(not unknown, f"--model.losses has no loss {some(unknown)}. The losses are {some(known)}.")
        require(all(weight >= 0 for weight in self.losses.values()), "Weights in --model.losses cannot be negative.")
        require(
            any(self.losses.get(name) for name in SCORE_LOSSES),
            f"--model.losses needs one of {some(SCORE_LOSSES)}: the others train only the bin classifier.",
        )
        require(self.bins >= 2, "--model.bins must be 2 or more.")


@dataclass(frozen=True)
class Passage:
    """How a text that is longer than the training texts is cut, in characters."""

    characters: float
    """The length of each part."""
    above: float
    """Texts up to this length stay whole."""


@dataclass(frozen=True)
class Structure:
    """For the F numbers that describe an essay's length and structure."""

    mean: list[float]
    deviation: list[float]
    weight: list[list[float]]
    """(K, F) of a regression of the standardised labels on them, from which the network starts."""


@dataclass(frozen=True, kw_only=True)
class ReadabilityFitted(Fitted):
    passage: Passage | None
    """None cuts no text."""
    structure: Structure | None = None
    """If the texts are essays."""
    mean: list[float]
    """Of each target's labels."""
    deviation: list[float]
    """Their standard deviations."""
    bin_edges: list[list[float]]
    """For each target, the inner edges of the ordinal losses' bins, in standard deviations from the mean."""
    benchmark: list[int] | None
    """The tokens of the text that scores 0, if the model is anchored to one."""


ReadabilitySpec = ModelSpec[ReadabilityModel, ReadabilityFitted]
