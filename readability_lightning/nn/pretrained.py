"""Getting a backbone's config, tokenizer and weights from the hub or a folder. Its code is never run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub as hub
import torch
import transformers

from readability_lightning.core.errors import UserError, first_line, require
from readability_lightning.core.tokenizer import SpecialTokens, Tokenizer
from readability_lightning.nn.families import encoder_of, prepare_config
from readability_lightning.runs.folder import Run


@contextmanager
def _loading(name: str) -> Iterator[None]:
    # transformers reports every head that we do not use, and the hub every retry. Download bars stay.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    hub.logging.set_verbosity_error()
    if not hub.constants.HF_HUB_DISABLE_PROGRESS_BARS:
        hub.utils.enable_progress_bars()
    try:
        yield
    except Exception as error:  # the hub, its HTTP client and the file formats share no base class
        advice = (
            "The folder needs config.json, weights and tokenizer files, as `save_pretrained` writes them."
            if Path(name).is_dir()
            else "Check the name in --model.backbone. Its first use needs the network; offline, name a folder."
        )
        raise UserError(f"Cannot load the backbone {name!r}: {first_line(error)}\n{advice}") from None


def load_config(name: str, dropout: float | None) -> Any:
    Run(Path(name)).refuse_if_unfinished()
    with _loading(name):
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    prepare_config(config, dropout)
    return config


def load_tokenizer(name: str) -> Tokenizer:
    with _loading(name):
        loaded = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        backend = loaded.backend_tokenizer
    # Without tokenizer files, transformers returns a tokenizer of special tokens alone.
    require(len(loaded) > len(loaded.all_special_ids) + 5, f"The backbone {name!r} has no tokenizer files. Add them.")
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
    with _loading(name):
        # Weights stored in float16 would go non-finite in the first AdamW step.
        model, report = auto.from_pretrained(
            name, config=config, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
    missing = set(report["missing_keys"])
    require(  # transformers would start from random weights
        len(missing) < 0.75 * len(model.state_dict()),
        f"{name!r} holds no weights of a {config.model_type} backbone.\n"
        "A trained fold's model is not a backbone. Name a hub model, or a folder that `pretrain` wrote.",
    )
    return model, missing


def load_weights(name: str, config: Any) -> Any:
    return encoder_of(load_whole(name, config)[0])


def save_backbone(model: Any, source: str, folder: Path) -> None:
    """New weights, with the tokenizer and the dropout rates of the backbone that they started from."""
    with _loading(source):
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    model.save_pretrained(folder)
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
