"""Running a network over many documents."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from tqdm import tqdm

from readability_lightning.core.corpus import Example, Result
from readability_lightning.nn.batch import Batch
from readability_lightning.nn.device import Device
from readability_lightning.nn.network import Network


def infer(
    network: Network, examples: list[Example], device: Device, dtype: torch.dtype, detail: bool, bar: tqdm
) -> Iterator[Result]:
    """Documents of similar length go together. With a 16-bit `dtype`, the backbone runs in mixed precision."""

    def answer(batch: Batch, dtype: torch.dtype) -> list[np.ndarray]:
        mixed = dtype != torch.float32
        with torch.inference_mode(), torch.autocast(device.where.type, dtype if mixed else None, enabled=mixed):
            return [tensor.cpu().numpy() for tensor in network.answer(batch.to(device.where), detail)]

    ordered, start = sorted(examples, key=lambda example: -len(example.tokens)), 0
    while start < len(ordered):
        group = ordered[start : start + max(1, network.tokens_per_batch // len(ordered[start].tokens))]
        batch = network.collate(group)
        values, sequences = device.run(network, partial(answer, batch, dtype))
        if dtype == torch.float16 and not (np.isfinite(values).all() and np.isfinite(sequences).all()):
            values, sequences = device.run(network, partial(answer, batch, torch.float32))  # fp16 ends at 65,504
        yield Result(batch.rows, values, batch.members["text"].sizes.numpy(), sequences)
        start += len(group)
        bar.update(len(group))
