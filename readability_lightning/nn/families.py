"""Where backbone families differ. One that is not listed gets the defaults.

Differences that can be observed (special tokens, unused parameters, the number of hidden states,
the stack of layers) are not listed: `backbone.py` observes them.
`note_causality` observes whether a model is a decoder.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch

from readability_lightning.core.errors import require


@dataclass(frozen=True)
class Family:
    reserved_positions: int = 0
    """Position embeddings that no token can use."""
    unlimited: bool = False
    """Relative positions only, so any length runs."""
    causal: bool = False
    """A token sees only what precedes it."""
    autocast: bool = True
    """False where attention fails in mixed precision; the backbone then runs in float32."""
    fixed_padding: int | None = None
    """Outputs depend on the padding, so a window is always padded to the next multiple of this."""
    deberta_head: bool = False
    """The published masked-language head needs renaming, and was not trained directly on this encoder's output."""


_ROBERTA = Family(reserved_positions=2)

_FAMILIES = {
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "camembert": _ROBERTA,
    "longformer": _ROBERTA,
    "mpnet": _ROBERTA,
    "deberta": Family(autocast=False, deberta_head=True),
    "deberta-v2": Family(deberta_head=True),
    "funnel": Family(unlimited=True, fixed_padding=32),
    "gpt2": Family(causal=True),
    "xlnet": Family(unlimited=True),
}


def family_of(config: Any) -> Family:
    family = _FAMILIES.get(config.model_type, Family())
    return replace(family, causal=getattr(config, "observed_causal", family.causal))


def note_causality(model: Any) -> None:
    """Observe whether tokens see what follows them, and note it in the config, which is saved with a trained network.

    A saved network is not observed again, since its head must read the tokens that it was trained on.
    """
    half = (family_of(model.config).fixed_padding or 8) // 2
    ids = torch.tensor([[5] * half + [6] * half, [5] * half + [7] * half])
    with torch.no_grad():
        first, second = model.eval()(input_ids=ids, attention_mask=torch.ones_like(ids)).last_hidden_state
    change = (first - second).abs()
    model.config.observed_causal = bool(change[:half].max() < 1e-4 * change[half:].max())  # rounding is far smaller


def longest_input(config: Any) -> int | None:
    """The most tokens that the backbone takes at once, or None if it has no limit."""
    family = family_of(config)
    if family.unlimited or not getattr(config, "position_biased_input", True):  # the latter is DeBERTa's
        return None
    positions = getattr(config, "max_position_embeddings", None)
    return positions - family.reserved_positions if positions else None


def depth_outside_layers(name: str, layers: int) -> int:
    """The depth of a parameter that is in none of the layers: mostly 0, with the embeddings."""
    if re.match(r"(encoder\.)?(ln_f|final_norm|final_layer_norm|layer_norm|norm)\.", name):
        return layers
    return 1 if name.startswith("encoder.conv.") else 0  # DeBERTa v2's convolution runs beside the first layer


def prepare_config(config: Any, dropout: float | None) -> None:
    """Set every dropout rate, under whatever name, and turn off what only generation needs."""
    for name, value in config.to_dict().items():
        if name.endswith("layerdrop"):  # it would vary the number of hidden states
            setattr(config, name, 0.0)
        elif dropout is not None and re.search("dropout|pdrop", name) and type(value) in (int, float):
            setattr(config, name, float(dropout))
        elif name in ("use_cache", "use_mems_eval", "use_mems_train"):
            setattr(config, name, False)
    if config.model_type == "funnel":  # AutoModel would otherwise pick the variant without full-length states
        config.architectures = ["FunnelModel"]


def keep_layers(config: Any, layers: int) -> None:
    """A model that is built from the config then has only its lowest layers."""
    require(config.model_type != "funnel", "A Funnel's layers cannot be cut. Leave out --model.layers.")
    most = config.num_hidden_layers
    require(layers <= most, f"--model.layers can be at most {most} with this backbone.")
    config.num_hidden_layers = layers
    if isinstance(types := vars(config).get("layer_types"), list):
        config.layer_types = types[:layers]


def masked_lm_names(config: Any) -> dict[str, str] | None:
    """Patterns for the names of a published masked-language head, and the names that transformers looks for.

    DeBERTa's checkpoints use one naming or the other. Its `legacy=False` would read only the first.
    """
    if not (family_of(config).deberta_head and config.legacy):
        return None
    head = r"^lm_predictions\.lm_head\."
    return {
        head + "dense": "cls.predictions.transform.dense",
        head + "LayerNorm": "cls.predictions.transform.LayerNorm",
        head + "bias": "cls.predictions.bias",
    }


def encoder_of(model: Any) -> Any:
    """BART's and T5's last hidden state is the decoder's; we want the encoder's."""
    return model.get_encoder() if model.config.is_encoder_decoder else model


def _funnel_positions(
    structure: Any, pos: list[int], stride: int, pooled_pos: list[int] | None = None, shift: int = 1, device: Any = None
) -> torch.Tensor:
    pooled, length = pos if pooled_pos is None else pooled_pos, structure.seq_len
    count, pooled_count = (length * len(positions) // int(length) for positions in (pos, pooled))
    offset = int(pooled[0] - pos[0])
    return torch.arange(offset + shift * pooled_count * stride, offset - (count - 1) * stride - 1, -stride)


@contextmanager
def traceable(model: Any) -> Iterator[None]:
    """Funnel lists its positions in Python, which would tie a trace to one length. Compute their ends instead."""
    structures = [part for part in model.modules() if type(part).__name__ == "FunnelAttentionStructure"]
    for structure in structures:
        structure.relative_pos = partial(_funnel_positions, structure)
    try:
        yield
    finally:
        for structure in structures:
            del structure.relative_pos
