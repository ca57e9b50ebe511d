"""Train, cross-validate and run text-scoring models. Names are imported on first use, since torch is slow to load."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from readability_lightning.core.errors import Failure as Failure
    from readability_lightning.core.errors import UserError as UserError
    from readability_lightning.estimator import Estimator as Estimator
    from readability_lightning.kinds import load as load
    from readability_lightning.runs.folder import Run as Run
    from readability_lightning.workflows.auto import auto as auto
    from readability_lightning.workflows.blend import blend as blend
    from readability_lightning.workflows.chain import chain as chain
    from readability_lightning.workflows.compare import compare as compare
    from readability_lightning.workflows.cv import cross_validate as cross_validate
    from readability_lightning.workflows.distill import distill as distill
    from readability_lightning.workflows.download import download as download
    from readability_lightning.workflows.evaluate import evaluate as evaluate
    from readability_lightning.workflows.export import export as export
    from readability_lightning.workflows.features import features as features
    from readability_lightning.workflows.fit import fit as fit
    from readability_lightning.workflows.inspect import inspect as inspect
    from readability_lightning.workflows.pipeline import pipeline as pipeline
    from readability_lightning.workflows.pretrain import pretrain as pretrain
    from readability_lightning.workflows.probe import probe as probe
    from readability_lightning.workflows.pseudo_label import pseudo_label as pseudo_label
    from readability_lightning.workflows.report import report as report
    from readability_lightning.workflows.score import score as score
    from readability_lightning.workflows.stack import stack as stack

_HOMES = {
    "Estimator": "estimator",
    "Failure": "core.errors",
    "UserError": "core.errors",
    "Run": "runs.folder",
    "load": "kinds",
    "auto": "workflows.auto",
    "blend": "workflows.blend",
    "chain": "workflows.chain",
    "distill": "workflows.distill",
    "download": "workflows.download",
    "export": "workflows.export",
    "features": "workflows.features",
    "compare": "workflows.compare",
    "inspect": "workflows.inspect",
    "report": "workflows.report",
    "evaluate": "workflows.evaluate",
    "pipeline": "workflows.pipeline",
    "pretrain": "workflows.pretrain",
    "probe": "workflows.probe",
    "pseudo_label": "workflows.pseudo_label",
    "score": "workflows.score",
    "stack": "workflows.stack",
    "cross_validate": "workflows.cv",
    "fit": "workflows.fit",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
