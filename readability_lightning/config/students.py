"""A student's recipe, which takes its table and folds, and perhaps more, from its teacher."""

import logging
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from readability_lightning.config.request import ParallelOptions, Request
from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.recipe import Recipe
from readability_lightning.core.settings import DataSettings
from readability_lightning.runs import lineage
from readability_lightning.runs.folder import Run

log = logging.getLogger(__name__)

BATCHING = {"fold", "batch_size", "sort_batches", "mask_rate"}
"""The `data.*` settings that a student need not share with its teacher."""
CLASSLESS_SETTINGS = (
    "max_",
    "min_",
    "limit_",
    "gradient_clip_",
    "accumulate_",
    "enable_",
    "log_",
    "num_sanity",
    "devices",
)
"""The beginnings of the `trainer.*` settings that cannot name a class."""
CLASSLESS_VALUES = {"auto", "cpu", "gpu", "cuda", "mps", "ddp", "32-true", "bf16-mixed", "16-mixed"}
"""Values of the other `trainer.*` settings that are known to name none."""


@dataclass(frozen=True)
class StudentOptions(ParallelOptions):
    pool: str = ""
    """Unlabelled documents to learn from, beside the training texts: a table, or a folder of texts."""
    pool_data: dict[str, str] = field(default_factory=dict)
    """How to read the pool, like --data: --pool_data.text_column body."""


OptionsT = TypeVar("OptionsT", bound=StudentOptions)


def parse_student(request: Request, options: type[OptionsT], inherits: bool) -> tuple[Run, Recipe, OptionsT]:
    """The teacher, the recipe and the options. With `inherits`, a request without a recipe gets the teacher's."""
    if request.wants_help:
        request.parse(options)
    out = request.value("out")
    if request.parent is None or out is None:
        raise UserError(f"Name the teacher and a new folder: {request.command} RUN ... --out RUN.")
    teacher, task = lineage.open_parent(request.parent, Run(out)), request.task()
    taught = teacher.manifest.task
    require(not task or task.name == taught, f"{teacher.path} is a {taught} run, but the config is for another task.")
    for key in DataSettings.SPLIT:
        require(request.value(f"data.{key}") is None, f"A student has its teacher's folds. Leave out --data.{key}.")
    inherited = [inherited_config(teacher)] if inherits and not task else []
    data = {key: value for key, value in teacher.config["data"].items() if key not in BATCHING}
    return teacher, *replace(request, configs=[*inherited, *request.configs, {"data": data}]).parse(options)


def inherited_config(run: Run) -> dict[str, Any]:
    """The config of the run's first network, without any class that Lightning would import and run."""
    trained = _first_with_network(run)
    if trained is None:
        raise UserError(f"{run.path} has no network whose recipe a student could take. Name one with --config.")
    run, config = trained, trained.config
    trainer = {
        key: value
        for key, value in config["trainer"].items()
        if key.startswith(CLASSLESS_SETTINGS) or isinstance(value, bool) or str(value) in CLASSLESS_VALUES
    }
    if dropped := config["trainer"].keys() - trainer.keys():
        log.warning(
            "These --trainer settings of %s are not taken over; repeat any you want: %s.", run.path, some(dropped)
        )
    recipe = {field.name: config[field.name] for field in fields(Recipe) if field.name in config}
    return recipe | {"trainer": trainer, "model": config["model"] | {"start_from": None}}


def _first_with_network(run: Run) -> Run | None:
    return run if "model" in run.config else next(filter(None, map(_first_with_network, lineage.embedded(run))), None)
