"""From a run folder to the scorer of its kind."""

from readability_lightning.data.tables import PathLike
from readability_lightning.runs.folder import Run
from readability_lightning.runs.lineage import embedded
from readability_lightning.scoring.blended import BlendScorer
from readability_lightning.scoring.scorer import Scorer

KEPT_BYTES = 4 * 2**30
"""A run with more weights than this holds one network in memory at a time."""


def load(model: PathLike, device: str | None = None) -> Scorer:
    """Open a finished run for scoring, on a GPU if there is one and `device` names no other."""
    run = Run.open(model)
    return _scorer(run, device, keep=sum(path.stat().st_size for path in run.path.rglob("*.safetensors")) < KEPT_BYTES)


def _scorer(run: Run, device: str | None, keep: bool) -> Scorer:
    if run.kind == "blend":
        return BlendScorer(run, [_scorer(member, device, keep) for member in embedded(run)])
    if run.kind == "stack":
        from readability_lightning.scoring.stacked import StackScorer

        return StackScorer(run, _scorer(embedded(run)[0], device, keep))
    from readability_lightning.scoring.neural import NetworkScorer, ProbeScorer

    return (ProbeScorer if run.kind == "probe" else NetworkScorer)(run, device, keep)
