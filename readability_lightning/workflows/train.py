"""`fit` and `cv`."""

import os
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from readability_lightning.core.errors import require
from readability_lightning.data.folds import Fold
from readability_lightning.data.tables import PathLike, Source
from readability_lightning.nn import pretrained
from readability_lightning.runs.folder import Run
from readability_lightning.training.fold import assemble, train_fold
from readability_lightning.workflows import launch
from readability_lightning.workflows.configs import Configs, Settings, arguments
from readability_lightning.workflows.finish import finish_if_complete
from readability_lightning.workflows.plan import Plan


def fit(config: Configs, data: Source | None = None, *, out: PathLike, overrides: Settings | None = None) -> Run:
    """Train one fold in a child process, or continue it.

    Args:
        config: A config's name or path, or several; later ones win.
        data: The labelled table: a path, or a DataFrame, which is then saved under `out`.
        out: The run folder.
        overrides: Settings by dotted name, such as `{"model.lr": 1e-4}`.
    """
    return fit_in_child(arguments(config, overrides, data=data, out=out))


def fit_in_child(args: list[str]) -> Run:
    plan = Plan.parse("fit", args)
    check_children(plan)
    run_children(plan, {f"Fold {fold}": ["fit"] for fold in plan.pending()})
    finish_if_complete(plan.run, plan.data)
    return plan.run


def cross_validate(
    config: Configs, data: Source | None = None, *, out: PathLike, overrides: Settings | None = None, jobs: int = 1
) -> Run:
    """Train every fold that is not finished, `jobs` at a time. The other arguments are those of `fit`."""
    run = cv_command(arguments(config, overrides, data=data, out=out, jobs=jobs))
    assert run is not None
    return run


def fit_command(args: list[str]) -> Run | None:
    """Every DDP rank runs this. Only the first gets the run."""
    plan = Plan.parse("fit", args)
    return _in_this_process(plan, plan.models[0])


def add_jobs(parser: Any) -> None:
    parser.add_argument("--jobs", type=int, default=1, help="Folds to train side by side.")


def cv_command(args: list[str]) -> Run | None:
    def options(parser: Any) -> None:
        add_jobs(parser)
        parser.add_argument("--only", type=int, help="Train this fold alone. The last one finishes the run.")

    plan = Plan.parse("cv", args, options)
    if plan.cli.config.only is not None:
        return _in_this_process(plan, plan.cli.config.only)
    check_children(plan)
    run_children(plan, {f"Fold {fold}": ["cv", f"--only={fold}"] for fold in plan.pending()})
    finish_if_complete(plan.run, plan.data)
    return plan.run


def _in_this_process(plan: Plan, fold: Fold) -> Run | None:
    first_rank = plan.cli.bare_trainer.is_global_zero
    if fold in plan.pending():
        module, datamodule = assemble(plan.cli, plan.task, plan.data, plan.split, fold)
        plan.claim()
        train_fold(plan.cli, module, datamodule, plan.ids, plan.run.fold(fold), launch.slot() or 0)
    if not first_rank:
        return None
    finish_if_complete(plan.run, plan.data)
    return plan.run


def check_children(plan: Plan) -> None:
    """Fail once and early, not in every child."""
    require(plan.cli.config.get("jobs", 1) >= 1, "--jobs must be 1 or more.")
    require(
        int(os.environ.get("WORLD_SIZE") or os.environ.get("SLURM_STEP_NUM_TASKS") or 1) == 1,
        "Under torchrun or srun, each job trains one fold. Start `cv --only FOLD` for each, with the same --out.\n"
        "`pseudo-label` and `distill` run on one machine, without a launcher.",
    )
    if plan.pending():
        _ = plan.cli.bare_trainer
        pretrained.load_config(plan.cli.model_settings.backbone, None)


def run_children(plan: Plan, commands: Mapping[str, list[str]]) -> None:
    """Run named commands with the plan's settings and folder."""
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch) / "config.yaml"  # the user's files may be edited while folds wait
        config.write_text(yaml.safe_dump(plan.cli.resolved()), encoding="utf-8")
        # A new run's folder is claimed by the first child that has loaded the backbone.
        planned = plan.run if plan.run.started else Run(Path(scratch) / "planned")
        if not planned.started:
            replace(plan, run=planned).claim()
        shared = [f"--config={config}", f"--split_from={planned.path}", f"--out={plan.run.path}"]
        launch.launch({name: [*args, *shared] for name, args in commands.items()}, plan.cli.config.get("jobs", 1))
