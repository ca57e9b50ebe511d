"""Running a network over many documents."""

from collections.abc import Iterator

import torch
from tqdm import tqdm

from readability_lightning.core.corpus import Example, Result
from readability_lightning.core.errors import UserError, first_line
from readability_lightning.nn.network import Network


def choose_device(name: str | None) -> torch.device:
    chosen = name or torch.accelerator.current_accelerator(check_available=True) or "cpu"
    try:
        return torch.empty(0, device=chosen).device
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"--device {chosen} cannot be used: {first_line(error)}") from None


def infer(network: Network, examples: list[Example], device: torch.device, detail: bool, bar: tqdm) -> Iterator[Result]:
    """Documents of similar length go together."""
    network.to(device)
    ordered, start = sorted(examples, key=lambda example: -len(example.tokens)), 0
    while start < len(ordered):
        group = ordered[start : start + max(1, network.tokens_per_batch // len(ordered[start].tokens))]
        batch = network.collate(group)
        with torch.inference_mode():
            values, sequences = network.answer(batch.to(device), detail)
        yield Result(batch.rows, values.cpu().numpy(), batch.members["text"].sizes.numpy(), sequences.cpu().numpy())
        start += len(group)
        bar.update(len(group))
