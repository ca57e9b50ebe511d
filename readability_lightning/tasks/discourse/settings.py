"""The settings that discourse adds, and the values that its models take from the training rows."""

from dataclasses import dataclass
from typing import Literal

from readability_lightning.core.errors import require
from readability_lightning.core.model_spec import Fitted, ModelSpec
from readability_lightning.core.settings import ModelSettings


@dataclass(frozen=True)
class DiscourseModel(ModelSettings):
    """The network and its optimiser."""

    markers: Literal["words", "tokens"] = "words"
    """Mark spans by plain words, "(Claim start)", or by tokens added to the vocabulary."""
    span_vector: Literal["mean", "marker"] = "mean"
    """The mean of the span's tokens, or its opening marker (the closing one for a causal backbone)."""
    across_spans: Literal["gru", "lstm", "none"] = "gru"
    """A residual bidirectional layer over an essay's spans, which also sees their types and lengths."""
    length_prior: bool = False
    """Add logits that are linear in the span's and the essay's log length. It helps short trainings."""
    head_dropout: float = 0.0
    """Dropout before the output layer."""
    dropout_samples: int = 1
    """Multi-sample dropout: average the loss over this many masks of head_dropout."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.head_dropout < 1, "--model.head_dropout must be at least 0 and below 1.")
        require(self.dropout_samples >= 1, "--model.dropout_samples must be 1 or more.")
        require(self.dropout_samples == 1 or self.head_dropout, "--model.dropout_samples needs --model.head_dropout.")


@dataclass(frozen=True, kw_only=True)
class Markers(Fitted):
    """The tokens that show an essay's structure to the backbone."""

    types: list[str]
    """The span types that the model knows."""
    opening: list[list[int]]
    """For each type, the tokens before a span."""
    closing: list[list[int]]
    """For each type, the tokens after a span."""
    paragraph: list[int]
    """The tokens of a paragraph break."""


@dataclass(frozen=True, kw_only=True)
class DiscourseFitted(Markers):
    length_mean: list[float]
    """The means of three logarithms: of a span's length, its essay's length and its essay's number of spans."""
    length_deviation: list[float]
    """Their standard deviations."""
    prior: list[float]
    """Each class's share of the training labels."""


DiscourseSpec = ModelSpec[DiscourseModel, DiscourseFitted]
