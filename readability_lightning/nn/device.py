"""The device that scores: which networks stay on it, and the precision that it supports."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TypeVar

import torch
from torch import nn

from readability_lightning.core.errors import UserError, first_line, out_of_memory

T = TypeVar("T")

WEIGHTS_SHARE = 0.5
"""Of a GPU's free memory, the most that weights may fill. The rest is for activations."""
_MIXED = {"bf16-mixed": torch.bfloat16, "bf16": torch.bfloat16, "16-mixed": torch.float16, "16": torch.float16}
"""By Lightning's names for `--trainer.precision`."""


def dtype_of(precision: object) -> torch.dtype:
    return _MIXED.get(str(precision), torch.float32)


def choose_device(name: str | None) -> torch.device:
    chosen = name or torch.accelerator.current_accelerator(check_available=True) or "cpu"
    try:
        return torch.empty(0, device=chosen).device
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"--device {chosen} cannot be used: {first_line(error)}") from None


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """torch prefers it on the newest GPUs, where building its kernel for each new batch shape outlasts the step.

    This must span the backward pass too, in which gradient checkpointing repeats the attention.
    """
    before = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(before)


@contextmanager
def _without_cudnn_tf32() -> Iterator[None]:
    """By default cuDNN computes a float32 recurrent layer with only ten bits of precision."""
    # Reading `allow_tf32` fails in a process that has used this newer setting.
    before = torch.backends.cudnn.rnn.fp32_precision == "tf32"  # type: ignore[attr-defined]
    torch.backends.cudnn.allow_tf32 = False
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = before


class Device:
    """Networks stay on a CUDA device while they fit. Other accelerators hold one at a time."""

    def __init__(self, where: torch.device) -> None:
        self.where = where
        self._room = WEIGHTS_SHARE * torch.cuda.mem_get_info(where)[0] if where.type == "cuda" else 0
        self._placed: dict[nn.Module, int] = {}
        """The networks on the device, in order of arrival, with their bytes."""
        weakref.finalize(self, _vacate, self._placed).atexit = False  # a training may need the GPU next

    def default_dtype(self, trained_in: object) -> torch.dtype:
        """That of the training's precision, on a CUDA device that computes in it."""
        dtype = dtype_of(trained_in)
        if self.where.type != "cuda" or (
            dtype == torch.bfloat16 and torch.cuda.get_device_capability(self.where)[0] < 8
        ):
            return torch.float32
        return dtype

    def run(self, network: nn.Module, work: Callable[[], T]) -> T:
        """Do `work` with the network on the device. If memory runs out, try again without the other networks."""
        if self.where.type == "cpu":
            return work()
        try:
            self._place(network)
            with without_cudnn_attention(), _without_cudnn_tf32():
                return work()
        except RuntimeError as error:
            # cuBLAS and cuDNN allocate outside torch, and report ALLOC_FAILED.
            if len(self._placed) < 2 or not (out_of_memory(error) or "ALLOC" in str(error)):
                raise
        # Outside the handler, whose traceback holds the failed attempt's tensors.
        self._room = 0
        _vacate(self._placed)
        return self.run(network, work)

    def _place(self, network: nn.Module) -> None:
        if network in self._placed:
            return
        size = sum(tensor.nbytes for tensor in chain(network.parameters(), network.buffers()))
        while self._placed and sum(self._placed.values()) + size > self._room:
            self._placed.popitem()[0].cpu()  # networks take turns, so the last to arrive is the last to be needed again
        self._placed[network] = size
        network.to(self.where)


def _vacate(placed: dict[nn.Module, int]) -> None:
    if placed:
        while placed:
            placed.popitem()[0].cpu()
        torch.cuda.empty_cache()
