"""What `pseudo-label` and `distill` share: the student's settings and the pool."""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.settings import DataSettings
from readability_lightning.data.folds import HOLDOUT, Fold
from readability_lightning.data.pool import clean_pool
from readability_lightning.runs import lineage
from readability_lightning.runs.folder import Run
from readability_lightning.scoring.inputs import read_like
from readability_lightning.scoring.loading import load
from readability_lightning.training.fold import build_network
from readability_lightning.workflows.configs import expand, option_value, wants_help
from readability_lightning.workflows.plan import Options, Plan
from readability_lightning.workflows.train import add_jobs, check_children

log = logging.getLogger(__name__)

BATCHING = {"fold", "batch_size", "sort_batches", "mask_rate"}
"""The `data.*` settings that a student need not share with its teacher."""
PLAIN_TRAINER = ("max_", "min_", "limit_", "gradient_clip_", "accumulate_", "enable_", "log_", "num_sanity", "devices")
NAMED_TRAINER = {"auto", "cpu", "gpu", "cuda", "mps", "ddp", "32-true", "bf16-mixed", "16-mixed"}


def parse_student(command: str, args: list[str], options: Options, inherits_recipe: bool) -> Plan:
    """A plan on the teacher's data and folds, with the teacher as its parent."""

    def all_options(parser: Any) -> None:
        options(parser)
        parser.add_argument(
            "--pool_data", type=dict[str, str], default={}, help="How to read the pool: --pool_data.KEY V"
        )
        add_jobs(parser)

    if wants_help(args):
        Plan.parse(command, [arg for arg in args if arg != _teacher_in(args)], all_options)
    name, out = _teacher_in(args), option_value(args, "--out")
    if name is None or out is None:
        raise UserError(f"Name the teacher and a new folder: {command} RUN ... --out RUN.")
    teacher, args = lineage.open_parent(name, Run(out)), args.copy()
    args.remove(name)
    task, taught = expand(args)[0], teacher.manifest["task"]
    require(not task or task.name == taught, f"{teacher.path} is a {taught} run, but the config is for another task.")
    data = {key: value for key, value in teacher.config["data"].items() if key not in BATCHING}
    for key in DataSettings.SPLIT:
        require(
            option_value(args, f"--data.{key}") is None, f"A student has its teacher's folds. Leave out --data.{key}."
        )
    with tempfile.TemporaryDirectory() as scratch:

        def config(name: str, content: dict[str, Any]) -> str:
            (path := Path(scratch) / name).write_text(yaml.safe_dump(content), encoding="utf-8")
            return f"--config={path}"

        first = [config("recipe.yaml", _recipe(teacher))] if inherits_recipe and not task else []
        plan = Plan.parse(command, [*first, *args, config("data.yaml", {"data": data})], all_options, like=teacher)
    return replace(plan, kind=command, parents=[teacher])


def _teacher_in(args: list[str]) -> str | None:
    """The first argument that is neither an option nor an option's value."""
    for before, arg in zip(["=", *args], args, strict=False):
        if not arg.startswith("-") and ("=" in before or not before.startswith("-")):
            return arg
    return None


def _recipe(run: Run) -> dict[str, Any]:
    """The config of the run's first network, without anything that Lightning would import."""
    config = run.config
    if "model" not in config:
        return _recipe(lineage.embedded(run)[0])
    trainer = {
        key: value
        for key, value in config["trainer"].items()
        if key.startswith(PLAIN_TRAINER) or isinstance(value, bool) or str(value) in NAMED_TRAINER
    }
    if dropped := config["trainer"].keys() - trainer.keys():
        log.warning(
            "These --trainer settings of %s are not taken over; repeat any you want: %s.", run.path, some(dropped)
        )
    return config | {"trainer": trainer}


def chosen_fold(plan: Plan, args: list[str]) -> Fold | None:
    """The fold that the command line names, which the teacher must have."""
    if option_value(args, "--data.fold") is None:
        return None
    fold, teacher = plan.cli.data_settings.fold, plan.parents[0]
    require(
        fold == "all" or fold in teacher.models,
        f"{teacher.path} has no model that left out fold {fold}. It has those of the folds {teacher.numbered_folds}.",
    )
    return fold


def read_pool(plan: Plan) -> tuple[Corpus, dict[str, int]]:
    teacher, given = plan.parents[0], plan.cli.config
    pool = read_like(plan.task, teacher.config["data"], given.pool, given.pool_data, False, "pool_data")
    return clean_pool(load(teacher).screen(pool), plan.data.corpus)


def start(plan: Plan) -> None:
    """Claim the folder, but first try what would otherwise fail only after the teacher's work."""
    check_children(plan)
    if not plan.run.started:
        network = build_network(plan.cli, plan.task, plan.data, plan.folds != HOLDOUT, plan.task.network_class)
        network.backbone.prepare_training(plan.cli.model_settings)
    plan.claim()
