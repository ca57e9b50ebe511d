"""The survey: how fast this machine runs an encoder, and how large each backbone is, if it can be had."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from readability_lightning.core.candidate import Candidate
from readability_lightning.jobs import launch
from readability_lightning.runs.atomic import write_json


@dataclass(frozen=True)
class Shape:
    """Of a backbone."""

    layers: int
    width: int
    relative_attention: bool = False
    """As in DeBERTa, where it takes many small kernels."""

    def operations(self, window: float) -> float:
        """Floating-point operations for one token's way up through the layers, in windows of this many tokens."""
        return self.layers * (24 * self.width**2 + 4 * self.width * window)


@dataclass(frozen=True)
class Survey:
    description: str
    gpus: int
    gpu_memory: float
    """In GB, of the smallest."""
    precision: str
    """The fastest that training can use."""
    rate: float
    """Operations a second of an encoder's layer in that precision, on one GPU or on all cores."""
    int8_rate: float
    """The same in int8, on all cores. 0 with a GPU."""
    float_rate: float
    """Operations a second of NumPy's matrix products."""
    shapes: dict[str, Shape]
    unavailable: dict[str, str]
    """For each backbone that cannot be had, the reason."""
    latency: float = 0
    """Seconds that the processor takes to launch one layer's kernels, however few the tokens. 0 without a GPU."""
    cores: int = 1

    def allows(self, candidate: Candidate) -> bool:
        return candidate.backbone in self.shapes and candidate.rules.gpu_memory <= self.gpu_memory

    @property
    def int8(self) -> bool:
        """Whether probes gain enough by it."""
        return self.int8_rate > 1.3 * self.rate


def survey(backbones: list[tuple[str, float]], on_cpu: bool, scratch: Path, deadline: float) -> Survey:
    """It is made in a child process, so that this one loads no torch and holds no GPU memory.

    Each backbone comes with the GPU memory that a candidate needs for it. Without that much, it is not looked up.
    """
    file = scratch / "survey.json"
    launch.launch({"Measuring the machine": _Job(backbones, on_cpu, file)}, scratch, deadline=deadline)
    return msgspec.json.decode(file.read_bytes(), type=Survey)


@dataclass(frozen=True)
class _Job:
    backbones: list[tuple[str, float]]
    on_cpu: bool
    file: Path

    def __call__(self) -> None:
        from readability_lightning.kinds.auto.measuring import measure

        write_json(self.file, measure(self.backbones, self.on_cpu))
