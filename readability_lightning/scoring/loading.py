"""From a run folder to the scorer of its kind."""

from readability_lightning.core.errors import require
from readability_lightning.data.tables import PathLike
from readability_lightning.runs.folder import Run
from readability_lightning.runs.lineage import embedded
from readability_lightning.scoring.blended import BlendScorer
from readability_lightning.scoring.neural import NetworkScorer, ProbeScorer
from readability_lightning.scoring.scorer import Scorer

WEIGHTS = (".safetensors", ".onnx", ".data")
"""Damage to these files could change scores unnoticed."""
KEPT_BYTES = 4 * 2**30
"""A run with more weights than this holds one network in memory at a time."""


def load(model: PathLike, device: str | None = None) -> Scorer:
    """Open a finished run or an export. A run scores on a GPU if there is one and `device` names no other."""
    run = Run.open(model)
    require(
        not run.exported or device in (None, "cpu"),
        f"{run.path} is an export, which scores on the CPU. For --device {device}, name the run that it was made from.",
    )
    run.verify(WEIGHTS)
    return scorer_of(run, device)


def scorer_of(run: Run, device: str | None = None, keep: bool | None = None) -> Scorer:
    if keep is None:
        keep = sum(path.stat().st_size for path in run.path.rglob("*") if path.suffix in WEIGHTS) < KEPT_BYTES
    if run.kind == "blend":
        return BlendScorer(run, [scorer_of(member, device, keep) for member in embedded(run)])
    if run.kind == "stack":
        from readability_lightning.scoring.stacked import StackScorer

        return StackScorer(run, scorer_of(embedded(run)[0], device, keep))
    return (ProbeScorer if run.kind == "probe" else NetworkScorer)(run, device, keep)
