"""From a run folder to the scorer of its kind."""

from importlib import import_module

from readability_lightning.core.errors import require, some
from readability_lightning.data.tables import PathLike
from readability_lightning.runs.folder import Run
from readability_lightning.runs.lineage import embedded
from readability_lightning.scoring.blended import BlendScorer
from readability_lightning.scoring.neural import NetworkScorer, ProbeScorer
from readability_lightning.scoring.runtime import FLOAT32, PRECISIONS, Runtime
from readability_lightning.scoring.scorer import Scorer

WEIGHTS = (".safetensors", ".onnx", ".data")
"""Damage to these files could change scores unnoticed."""
KEPT_BYTES = 4 * 2**30
"""A run with more weights than this holds one network in memory at a time, besides those on a GPU."""


def load(model: PathLike, device: str | None = None, precision: str | None = None) -> Scorer:
    """Open a finished run or an export.

    Args:
        model: Its folder.
        device: A torch device such as cpu or cuda:1. By default, a GPU if there is one.
        precision: 32-true, bf16-mixed or 16-mixed. By default, the training's on a GPU that has it, and else 32-true.
    """
    require(precision in (None, *PRECISIONS), f"--precision is one of {some(PRECISIONS)}, not {some([precision])}.")
    run = Run.open(model)
    for option, value, only in (("device", device, "cpu"), ("precision", precision, FLOAT32)):
        require(
            not run.exported or value in (None, only),
            f"{run.path} is an export, which scores on the CPU as it was exported. "
            f"For --{option} {value}, name the run that it was made from.",
        )
    run.verify(WEIGHTS)
    return scorer_of(run, device, precision)


def scorer_of(run: Run, device: str | None = None, precision: str | None = None) -> Scorer:
    weights = sum(path.stat().st_size for path in run.path.rglob("*") if path.suffix in WEIGHTS)
    return _scorer(run, Runtime(device, precision, keep=weights < KEPT_BYTES))


def _scorer(run: Run, runtime: Runtime) -> Scorer:
    if run.kind == "blend":
        return BlendScorer(run, [_scorer(member, runtime) for member in embedded(run)])
    if run.kind == "stack":
        from readability_lightning.scoring.stacked import StackScorer

        if not run.exported:
            import_module("torch")  # on macOS, it crashes if XGBoost loads first
        return StackScorer(run, _scorer(embedded(run)[0], runtime))
    return (ProbeScorer if run.kind == "probe" else NetworkScorer)(run, runtime)
