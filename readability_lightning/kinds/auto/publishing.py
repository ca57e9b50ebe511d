"""Making an `auto` run's folder the best blend of its finished members."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import yaml

from readability_lightning.data.folds import Fold, validation_rows
from readability_lightning.kinds.auto import AutoDetails, Standing
from readability_lightning.kinds.auto.long_texts import CheckedRates, skill
from readability_lightning.kinds.auto.members import Member
from readability_lightning.learners.weights import mix, weights_for_fold
from readability_lightning.runs import lineage
from readability_lightning.runs.atomic import sync_folder, write_csv, write_json, write_text
from readability_lightning.runs.building import Plan
from readability_lightning.runs.folder import Run
from readability_lightning.runs.manifest import Parent
from readability_lightning.runs.out_of_fold import aligned
from readability_lightning.runs.results import write_results
from readability_lightning.runs.stored import checksum
from readability_lightning.runs.training_data import TrainingData

CHANGING = ("oof.csv", "metrics.json", "inherited.csv", "config.yaml")
"""The files that are replaced, besides run.json."""


def publish(plan: Plan, data: TrainingData, members: Sequence[Member], rates: CheckedRates | None) -> None:
    """Each fold is scored with members and weights that the other folds chose, so choosing flatters no score."""
    out, target = plan.run, data.target
    predicted = np.array([_out_of_fold(member, plan) for member in members])
    models = [fold for fold in data.every_fold if any(fold in member.folds for member in members)]
    weights = {fold: _weights(data, members, predicted, fold) for fold in ("all", *models)}
    mixed = np.full(data.true.shape, np.nan)
    for fold in models:
        rows, used = data.folds == fold, weights[fold] > 0
        mixed[rows] = mix(weights[fold][used], predicted[used][:, rows])

    ranking = []
    for member, own, weight in zip(members, predicted, weights["all"].tolist(), strict=True):
        rows = ~np.isnan(own[:, 0])
        score, blended = (target.headline(data.true[rows], values[rows]) for values in (own, mixed))
        ranking.append(Standing(member.name, len(member.folds), score, score - blended, weight, member.seconds))
    by_part = _by_part(members, weights)
    by_fold = {str(fold): [shares[fold] for shares in by_part.values()] for fold in weights}
    details = AutoDetails(by_fold.pop("all"), by_fold, sorted(ranking, key=lambda member: member.behind))
    if rates:
        details = replace(details, long_texts=rates.beside(skill(target, data.true, mixed)))

    parts = list(by_part)
    widest = max(parts, key=lambda part: len(part.models)).manifest  # what it learnt of the rows holds for all
    manifest = replace(
        widest,
        kind=plan.manifest.kind,
        stage=plan.manifest.stage,
        models=models,
        parents=[Parent(part.path.name, lineage.digest(part), _inside(part, out)) for part in parts],
        details=asdict(details),
        fold_means={fold: mean for m in members for part in m.parts for fold, mean in part.manifest.fold_means.items()},
        seconds=0,
        ancestor_seconds=lineage.ancestor_seconds([part for member in members for part in member.parts]),
    )
    draft = Run(out.unfinished / "next")
    write_csv(draft.path / "inherited.csv", lineage.inherited(parts))
    write_text(draft.config_file, yaml.safe_dump(plan.config, sort_keys=False))  # the table may have moved
    shutil.copyfile(out.path / "folds.csv", draft.path / "folds.csv")
    manifest = write_results(draft, data.task, manifest, data.true, mixed, None, {})
    write_json(draft.manifest_file, replace(manifest, checksums=_checksums(out, draft, parts)).to_json())
    try:
        _move(draft, out)
    finally:  # Ctrl-C must not leave the files of two blends
        _move(draft, out)


def _out_of_fold(member: Member, plan: Plan) -> np.ndarray:
    """(N, K), with NaN in the folds that it lacks."""
    tables = [aligned(part, plan.tables["folds"], part.target.columns) for part in member.parts]
    return np.asarray(np.fmax.reduce(tables))  # no two parts have the same row


def _weights(data: TrainingData, members: Sequence[Member], predicted: np.ndarray, fold: Fold) -> np.ndarray:
    """For the members that have this fold, fitted without it."""
    able = np.array([fold in ("all", *member.folds) for member in members])
    return weights_for_fold(data.target, data.true, predicted, able, ~validation_rows(data.folds, fold))


def _by_part(members: Sequence[Member], weights: Mapping[Fold, np.ndarray]) -> dict[Run, dict[Fold, float]]:
    """For each part that is needed, its weight in each fold."""
    by_part = {}
    for index, member in enumerate(members):
        for part in member.parts:
            shares: dict[Fold, float] = dict.fromkeys(part.models, 1.0) | {"all": len(part.models) / len(member.folds)}
            by_part[part] = {fold: float(own[index] * shares.get(fold, 0)) for fold, own in weights.items()}
    return {part: shares for part, shares in by_part.items() if any(shares.values())}


def _inside(part: Run, out: Run) -> str:
    return part.path.relative_to(out.path).as_posix()


def _checksums(out: Run, draft: Run, parts: Sequence[Run]) -> dict[str, str]:
    """Of the files that the blend needs. Those of its parts are known already."""
    fixed = [
        out.path / "folds.csv",
        *out.path.glob("minhash/*.npz"),
        *(p.manifest_file for p in parts),
    ]
    checksums = {path.relative_to(out.path).as_posix(): checksum(path) for path in fixed}
    checksums |= {name: checksum(draft.path / name) for name in CHANGING}
    for part in parts:
        checksums |= {Path(_inside(part, out), name).as_posix(): own for name, own in part.manifest.checksums.items()}
    return checksums


def _move(draft: Run, out: Run) -> None:
    for name in (*CHANGING, draft.manifest_file.name):
        if (draft.path / name).exists():
            (draft.path / name).replace(out.path / name)
    out.plan_file.unlink(missing_ok=True)
    sync_folder(out.path)
