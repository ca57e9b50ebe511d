"""The description of a model that network.json stores."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from readability_lightning.core.settings import ModelSettings
from readability_lightning.core.tokenizer import Tokenizer


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """Values that a model takes from its training rows before it trains, such as the labels' mean.

    A task subclasses this to add its own, as fields that JSON can hold.
    """

    added_tokens: list[list[int]] = field(default_factory=list)
    """For each token that the model adds to the vocabulary, the existing tokens whose embeddings it starts from."""


SettingsT = TypeVar("SettingsT", bound=ModelSettings, covariant=True)
FittedT = TypeVar("FittedT", bound=Fitted, covariant=True)


@dataclass(frozen=True)
class ModelSpec(Generic[SettingsT, FittedT]):
    """All that is needed to encode texts and build a network, besides the backbone and the weights."""

    settings: SettingsT
    outputs: int
    """K, the numbers that the model predicts for each row."""
    fitted: FittedT
    tokenizer: Tokenizer


BaseSpec = ModelSpec[ModelSettings, Fitted]
"""Any task's spec, as shared code sees it."""
