"""A recurrent layer across the units of each document."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

from readability_lightning.nn.batch import Batch


def across_units(recurrent: nn.Module, inputs: Tensor, batch: Batch) -> Tensor:
    """(U, D) → (U, H)."""
    if len(batch.units_per_document) == 1:  # as in an export, which cannot hold packed sequences
        return recurrent(inputs[:, None])[0][:, 0]
    outputs, _ = recurrent(pack_sequence(list(inputs.split(batch.units_per_document)), enforce_sorted=False))
    return torch.cat(unpack_sequence(outputs))
