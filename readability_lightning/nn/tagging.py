"""Networks for pre-training, which give each token a class: the token that was masked, or a span tag."""

from typing import Any

import transformers
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from readability_lightning.core.model_spec import BaseSpec
from readability_lightning.nn.batch import Batch
from readability_lightning.nn.families import encoder_of
from readability_lightning.nn.network import Trunk

UNSCORED = -1
"""The label of a token that the loss leaves out."""


def has_masked_lm(config: Any) -> bool:
    return type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not config.is_encoder_decoder


class Tagger(Trunk):
    """`batch.features["labels"]` is (T,). The head sees scored tokens only, since a vocabulary is wide."""

    def __init__(self, model: Any, spec: BaseSpec, head: nn.Module) -> None:
        super().__init__(encoder_of(model.base_model), spec)
        self.head = head

    def forward(self, batch: Batch) -> Tensor:
        """The mean cross-entropy."""
        labels = batch.features["labels"]
        scored = labels != UNSCORED
        return nn.functional.cross_entropy(self.head(self.backbone(batch)[scored]).float(), labels[scored])


class _Given(nn.Module):
    """Stands in for an encoder, and returns the states that it is given."""

    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.embeddings = getattr(encoder, "embeddings", None)  # DeBERTa's head reads them if `legacy` is false

    def forward(self, *args: Any, inputs_embeds: Tensor, **options: Any) -> Any:
        return BaseModelOutput(last_hidden_state=inputs_embeds)


class OwnHead(nn.Module):
    """A masked-language model's head. Families name its parts differently, so we run the model without its encoder."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, states: Tensor) -> Tensor:
        name, encoder = self.model.base_model_prefix, self.model.base_model
        setattr(self.model, name, _Given(encoder))
        try:
            return self.model(inputs_embeds=states[None]).logits[0]
        finally:
            setattr(self.model, name, encoder)


def new_head(model: Any) -> nn.Module:
    """A masked-language head for a family that has none, tied to the embeddings."""
    embeddings = model.get_input_embeddings().weight
    output = nn.Linear(*reversed(embeddings.shape))
    output.weight = embeddings
    width = output.in_features
    return nn.Sequential(nn.Linear(model.config.hidden_size, width), nn.GELU(), nn.LayerNorm(width), output)
