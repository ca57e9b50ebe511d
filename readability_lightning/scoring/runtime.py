"""How a run's networks are run. The members of a blend share one `Runtime`, and so one device's memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from tqdm import tqdm

from readability_lightning.core.corpus import Example, Result

if TYPE_CHECKING:  # an export needs no torch
    from readability_lightning.nn.device import Device
    from readability_lightning.nn.network import Network

FLOAT32 = "32-true"
PRECISIONS = (FLOAT32, "bf16-mixed", "16-mixed")


@dataclass
class Runtime:
    device: str | None
    precision: str | None
    """None follows each network's training on a GPU, and is float32 elsewhere."""
    keep: bool
    """Whether networks that are not on a GPU stay in memory between calls."""

    @cached_property
    def _device(self) -> Device:
        from readability_lightning.nn.device import Device, choose_device

        return Device(choose_device(self.device))

    def infer(
        self, network: Network, trained_in: object, examples: list[Example], detail: bool, bar: tqdm
    ) -> Iterator[Result]:
        """`trained_in` is the `trainer.precision` of the network's run."""
        from readability_lightning.nn.device import dtype_of
        from readability_lightning.nn.inference import infer

        dtype = dtype_of(self.precision) if self.precision else self._device.default_dtype(trained_in)
        return infer(network, examples, self._device, dtype, detail, bar)
