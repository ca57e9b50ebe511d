"""The plan of a run that has a model in each fold's folder. Most kinds of run are such."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import partial

import msgspec

from readability_lightning.data.folds import Fold
from readability_lightning.runs import lineage
from readability_lightning.runs.building import Plan
from readability_lightning.runs.folder import Run
from readability_lightning.runs.manifest import Manifest
from readability_lightning.runs.results import conclude_folds
from readability_lightning.runs.training_data import TrainingData


def plan_folds(
    kind: str,
    out: Run,
    config: Mapping[str, object],
    data: TrainingData,
    models: list[Fold],
    *,
    parents: Sequence[Run] = (),
    stage: Mapping[str, object] | None = None,
    details: object = None,
    against: Mapping[str, Run] | None = None,
) -> Plan:
    """When all its folds are finished, the run gets its out-of-fold predictions and metrics.

    Args:
        kind: The name of the kind of run.
        out: Its folder.
        config: The content of its config.yaml.
        data: Its rows and folds.
        models: The folds that get a model.
        parents: The finished runs that it builds on.
        stage: Options that define the run, besides its config and data.
        details: A dataclass of what this kind adds to run.json.
        against: By name, runs whose scores metrics.json sets beside this one's.
    """
    manifest = Manifest(
        kind=kind,
        task=data.task.name,
        models=models,
        target=data.target,
        data_hash=data.corpus.fingerprint(),
        folds_hash=hashlib.sha256(data.folds.astype("<i8").tobytes()).hexdigest(),
        parents=lineage.describe(parents),
        ancestor_seconds=lineage.ancestor_seconds(parents),
        stage=dict(stage or {}),
        details=msgspec.to_builtins(details or {}),
    )
    tables = {"folds": data.folds_table()}
    if parents:
        tables["inherited"] = lineage.inherited(parents)
    conclude = partial(conclude_folds, out, data, against or {})
    return Plan(out, data.task, manifest, config, tables, data.split.indexes, conclude)
