"""Getting a backbone's config, tokenizer and weights from the hub or a folder. Its code is never run."""

from pathlib import Path
from typing import Any

import torch
import transformers

from readability_lightning.core.errors import require
from readability_lightning.core.tokenizer import SpecialTokens, Tokenizer
from readability_lightning.nn.families import encoder_of, keep_layers, masked_lm_names, note_causality, prepare_config
from readability_lightning.nn.hub import loading
from readability_lightning.runs.folder import Run


def _from_pretrained(auto_class: Any, backbone: str, **options: Any) -> Any:
    with loading(backbone) as (name, revision):
        return auto_class.from_pretrained(name, revision=revision, trust_remote_code=False, **options)


def load_config(name: str, dropout: float | None, layers: int | None = None) -> Any:
    Run(Path(name)).refuse_if_unfinished()
    config = _from_pretrained(transformers.AutoConfig, name)
    prepare_config(config, dropout)
    if layers:
        keep_layers(config, layers)
    return config


def load_tokenizer(name: str) -> Tokenizer:
    loaded = _from_pretrained(transformers.AutoTokenizer, name)
    with loading(name):
        backend = loaded.backend_tokenizer
        if len(loaded) <= len(loaded.all_special_ids) + 5:  # transformers then returns the special tokens alone
            raise FileNotFoundError("it has no tokenizer files.")
    sample = loaded("a", return_special_tokens_mask=True)
    ids, added = sample["input_ids"], sample["special_tokens_mask"]

    def first(*candidates: int | None) -> int:
        return next(token for token in (*candidates, loaded.eos_token_id, 0) if token is not None)

    special = SpecialTokens(
        opening=ids[: added.index(0)],
        closing=ids[len(ids) - added[::-1].index(0) :],
        pad=first(loaded.pad_token_id),
        mask=first(loaded.mask_token_id, loaded.unk_token_id),
        unknown=first(loaded.unk_token_id),
    )
    return Tokenizer(backend, special)


def load_whole(name: str, config: Any, masked_lm: bool = False) -> tuple[Any, set[str]]:
    """The model as transformers saves it, and the names of the weights that the files lack."""
    auto = transformers.AutoModelForMaskedLM if masked_lm else transformers.AutoModel
    renamed = masked_lm_names(config) if masked_lm else None
    # Weights stored in float16 would go non-finite in the first AdamW step.
    model, report = _from_pretrained(
        auto, name, config=config, dtype=torch.float32, key_mapping=renamed, output_loading_info=True
    )
    missing = set(report["missing_keys"])
    require(  # transformers would start from random weights
        len(missing) < 0.75 * len(model.state_dict()),
        f"{name!r} holds no weights of a {config.model_type} backbone.\n"
        "A trained fold's model is not a backbone. Name a hub model, or a folder that `pretrain` wrote.",
    )
    return model, missing


def load_weights(name: str, config: Any) -> Any:
    model = encoder_of(load_whole(name, config)[0])
    note_causality(model)
    return model


def save_backbone(model: Any, source: str, folder: Path) -> None:
    """New weights, with the tokenizer and the dropout rates of the backbone that they started from."""
    config = _from_pretrained(transformers.AutoConfig, source)
    tokenizer = _from_pretrained(transformers.AutoTokenizer, source)
    # A head that was renamed keeps its new names, under which transformers finds it unaided.
    model.save_pretrained(folder, save_original_format=masked_lm_names(config) is None)
    config.architectures, config.dtype = [type(model).__name__], torch.float32
    config.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def empty_model(stored_config: dict[str, Any]) -> Any:
    """The architecture alone, for weights that we saved."""
    from transformers.initialization import no_init_weights

    # An attention or expert "implementation" can name code on the hub.
    config = transformers.AutoConfig.for_model(**{k: v for k, v in stored_config.items() if "implementation" not in k})
    with no_init_weights():
        return encoder_of(transformers.AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False))
