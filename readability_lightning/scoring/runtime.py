"""The two back ends that run networks: torch for a run, and ONNX Runtime for an export, which needs no torch."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from tqdm import tqdm

from readability_lightning.core.corpus import Example, Result
from readability_lightning.core.model_spec import BaseSpec
from readability_lightning.runs.folder import Run

if TYPE_CHECKING:
    from readability_lightning.nn.device import Device
    from readability_lightning.nn.network import Network
    from readability_lightning.scoring.onnx import OnnxNetwork

FLOAT32 = "32-true"
PRECISIONS = (FLOAT32, "bf16-mixed", "16-mixed")


class Backend(Protocol):
    library: str
    """The module that it imports when it first loads a network."""

    def load(self, folder: Path, spec: BaseSpec, in_torch: Callable[[Path], Network]) -> Any:
        """The network in `folder`. `in_torch` builds it from a run's files, which only its kind knows how to do."""

    def infer(self, network: Any, examples: list[Example], detail: bool, bar: tqdm) -> Iterator[Result]:
        """Predictions for the examples, in any order. With `detail`, also for each of their tokens."""


@dataclass
class Runtime:
    """Where and how a model scores. The members of a blend share one, and so one device's memory."""

    device: str | None
    precision: str | None
    """None follows each network's training on a GPU, and is float32 elsewhere."""
    keep: bool
    """Whether networks that are not on a GPU stay in memory between calls."""

    def backend(self, run: Run) -> Backend:
        return OnnxBackend() if run.exported else TorchBackend(self, run)

    @cached_property
    def torch_device(self) -> Device:
        from readability_lightning.nn.device import Device, choose_device

        return Device(choose_device(self.device))


class TorchBackend:
    library = "torch"

    def __init__(self, runtime: Runtime, run: Run) -> None:
        self._runtime, self._trained_in = runtime, run.config.get("trainer", {}).get("precision")

    def load(self, folder: Path, spec: BaseSpec, in_torch: Callable[[Path], Network]) -> Network:
        return in_torch(folder)

    def infer(self, network: Network, examples: list[Example], detail: bool, bar: tqdm) -> Iterator[Result]:
        from readability_lightning.nn.device import dtype_of
        from readability_lightning.nn.inference import infer

        device, precision = self._runtime.torch_device, self._runtime.precision
        dtype = dtype_of(precision) if precision else device.default_dtype(self._trained_in)
        return infer(network, examples, device, dtype, detail, bar)


class OnnxBackend:
    library = "onnxruntime"

    def load(self, folder: Path, spec: BaseSpec, in_torch: Callable[[Path], Network]) -> OnnxNetwork:
        from readability_lightning.scoring.onnx import OnnxNetwork

        return OnnxNetwork(folder, spec)

    def infer(self, network: OnnxNetwork, examples: list[Example], detail: bool, bar: tqdm) -> Iterator[Result]:
        return network.infer(examples, detail, bar)
