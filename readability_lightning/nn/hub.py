"""The Hugging Face hub: the commit that a model's name stands for, and what to do when a download fails."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import huggingface_hub as hub
import transformers
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, LocalEntryNotFoundError, RevisionNotFoundError

from readability_lightning.core.errors import Failure, UserError, disk_full, first_line, out_of_memory


def split_revision(backbone: str) -> tuple[str, str | None]:
    """A hub model is named `owner/model`, or `owner/model@revision` with a branch, tag or commit."""
    if Path(backbone).expanduser().exists():
        return backbone, None
    name, _, revision = backbone.partition("@")
    return name, revision or None


def pinned(backbone: str) -> str:
    """A hub model's name with the commit that it has now, or without the network, had when it was cached."""
    if Path(backbone).expanduser().exists():
        return backbone
    with loading(backbone) as (name, revision):
        try:
            config = hub.hf_hub_download(name, "config.json", revision=revision)
        except LocalEntryNotFoundError:
            if hub.constants.HF_HUB_OFFLINE:  # no commit can be loaded, and trying to will say so
                return backbone
            raise
    return f"{name}@{Path(config).parent.name}"  # the cache has a folder for each commit


@contextmanager
def loading(backbone: str) -> Iterator[tuple[str, str | None]]:
    """Yields the name and revision to give to transformers, and turns a failure into advice."""
    # transformers reports every head that we do not use, and the hub every retry. Download bars stay.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    hub.logging.set_verbosity_error()
    if not hub.constants.HF_HUB_DISABLE_PROGRESS_BARS:
        hub.utils.enable_progress_bars()
    # Or transformers would ask the hub to convert pytorch_model.bin, and download that copy too.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    try:
        yield split_revision(backbone)
    except Exception as error:  # the hub, its HTTP client and the file formats share no base class
        if out_of_memory(error) or disk_full(error):
            raise
        raise _explained(backbone, error) from None


def _explained(backbone: str, error: Exception) -> Failure:
    name, revision = split_revision(backbone)
    answer = _hub_answer(error) or _ask_again(name, revision)
    status, page = answer and answer.response.status_code, f"{hub.constants.ENDPOINT}/{name}"
    cannot, log_in = f"Cannot load the backbone {backbone!r}", "log in with `hf auth login`, or set HF_TOKEN"
    if isinstance(answer, GatedRepoError):
        return UserError(f"{cannot}: it is gated.\nAsk for access at {page}. Then {log_in}.")
    if isinstance(answer, RevisionNotFoundError):
        return UserError(f"{cannot}: it has no revision {revision!r}.\nSee its branches, tags and commits at {page}.")
    if status == 429:
        return Failure(
            f"{cannot}: the hub is limiting your downloads (HTTP 429).\n"
            f"Wait a few minutes and repeat the command. For a higher limit, {log_in}."
        )
    if status and status >= 500:
        return Failure(f"{cannot}: the hub is failing (HTTP {status}).\nRepeat the command later.")
    if Path(name).is_dir():
        advice = "The folder needs config.json, weights and tokenizer files, as `save_pretrained` writes them."
    elif status in (401, 403):  # to someone who is not logged in, a private model and no model look the same
        advice = f"Check the name in --model.backbone. For a private model, {log_in}."
    else:
        advice = "Check the name in --model.backbone. Its first use needs the network; offline, name a folder."
    return UserError(f"{cannot}: {first_line(error)}\n{advice}")


def _ask_again(name: str, revision: str | None) -> HfHubHTTPError | None:
    """transformers reports a tokenizer or weights that the hub refused as files that do not exist."""
    try:
        if not Path(name).exists():
            hub.get_hf_file_metadata(hub.hf_hub_url(name, "model.safetensors", revision=revision))
    except Exception as error:
        return _hub_answer(error)
    return None


def _hub_answer(error: BaseException | None) -> HfHubHTTPError | None:
    """The HTTP error behind this one. transformers and the hub's client each wrap it in a vaguer one."""
    while error is not None and not isinstance(error, HfHubHTTPError):
        error = error.__cause__
    return error
