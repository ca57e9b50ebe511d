"""`fit` and `cv`."""

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from readability_lightning.core.errors import require
from readability_lightning.data.folds import Fold
from readability_lightning.data.tables import PathLike
from readability_lightning.nn import pretrained
from readability_lightning.runs.claim import check_usable
from readability_lightning.runs.folder import Run
from readability_lightning.training.fold import assemble, train_fold
from readability_lightning.workflows import launch
from readability_lightning.workflows.finish import finish_if_complete
from readability_lightning.workflows.plan import Plan

Configs = PathLike | Sequence[PathLike]


def fit(
    config: Configs, data: PathLike | None = None, *, out: PathLike, overrides: Mapping[str, Any] | None = None
) -> Run:
    """Train one fold in a child process, or continue it.

    Args:
        config: A config's name or path, or several; later ones win.
        data: The labelled table.
        out: The run folder.
        overrides: Settings by dotted name, such as `{"model.lr": 1e-4}`.
    """
    return _in_children(Plan.parse("fit", _arguments(config, data, out, overrides)), jobs=1)


def cross_validate(
    config: Configs,
    data: PathLike | None = None,
    *,
    out: PathLike,
    overrides: Mapping[str, Any] | None = None,
    jobs: int = 1,
) -> Run:
    """Train every fold that is not finished, `jobs` at a time. The other arguments are those of `fit`."""
    return _in_children(Plan.parse("cv", _arguments(config, data, out, overrides)), jobs)


def train_command(command: str, args: list[str]) -> Run | None:
    """`fit` or `cv` on a command line, which every DDP rank runs. Only the first rank gets the run."""
    plan = Plan.parse(command, args)
    if command == "fit":
        return _in_this_process(plan, plan.models[0])
    if plan.cli.config.only is not None:
        return _in_this_process(plan, plan.cli.config.only)
    return _in_children(plan, plan.cli.config.jobs)


def _arguments(config: Configs, data: PathLike | None, out: PathLike, overrides: Mapping[str, Any] | None) -> list[str]:
    configs = [config] if isinstance(config, str | os.PathLike) else config
    settings = {"out": out, **({} if data is None else {"data.path": data}), **(overrides or {})}
    return [
        f"--{key}={os.fspath(value) if isinstance(value, str | os.PathLike) else json.dumps(value)}"
        for key, value in [*(("config", name) for name in configs), *settings.items()]
    ]


def _claim_if_started(plan: Plan) -> list[Fold]:
    """The folds left to train. A new folder is claimed only later, so that a mistake leaves none behind."""
    if not (plan.run.finished or plan.run.plan_file.exists()):
        check_usable(plan.run)
        return plan.models
    plan.claim()
    return plan.run.pending()


def _in_this_process(plan: Plan, fold: Fold) -> Run | None:
    first_rank = plan.cli.new_trainer([], logger=False).is_global_zero
    if fold in _claim_if_started(plan):
        module, datamodule = assemble(plan.cli, plan.task, plan.data, plan.folds, fold)
        plan.claim()
        ids = plan.data.corpus.units["id"].to_numpy()
        train_fold(plan.cli, module, datamodule, ids, plan.run.fold(fold), launch.slot() or 0)
    if not first_rank:
        return None
    finish_if_complete(plan)
    return plan.run


def _in_children(plan: Plan, jobs: int) -> Run:
    require(jobs >= 1, "--jobs must be 1 or more.")
    require(
        int(os.environ.get("WORLD_SIZE") or os.environ.get("SLURM_STEP_NUM_TASKS") or 1) == 1,
        "Under torchrun or srun, each job trains one fold. Start `cv --only FOLD` for each, with the same --out.",
    )
    if pending := _claim_if_started(plan):
        pretrained.load_config(plan.cli.model_settings.backbone, None)  # fail once, not in every child
        with tempfile.TemporaryDirectory() as scratch:
            config = Path(scratch) / "config.yaml"  # the user's files may be edited while folds wait
            config.write_text(yaml.safe_dump(plan.cli.resolved()), encoding="utf-8")
            shared = [plan.command, f"--config={config}", f"--out={plan.run.path}"]
            only = plan.command == "cv"
            launch.launch({f"Fold {k}": [*shared, *[f"--only={k}"] * only] for k in pending}, jobs)
    finish_if_complete(plan)
    return plan.run
