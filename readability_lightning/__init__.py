"""Train, cross-validate and run text-scoring models. Names are imported on first use, since torch is slow to load."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from readability_lightning.core.errors import Failure, UserError
    from readability_lightning.runs.folder import Run
    from readability_lightning.scoring.scorer import load
    from readability_lightning.workflows.evaluate import evaluate
    from readability_lightning.workflows.score import score
    from readability_lightning.workflows.train import cross_validate, fit

__all__ = ["Failure", "Run", "UserError", "cross_validate", "evaluate", "fit", "load", "score"]

_HOMES = {
    "Failure": "core.errors",
    "UserError": "core.errors",
    "Run": "runs.folder",
    "load": "scoring.scorer",
    "evaluate": "workflows.evaluate",
    "score": "workflows.score",
    "fit": "workflows.train",
    "cross_validate": "workflows.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
