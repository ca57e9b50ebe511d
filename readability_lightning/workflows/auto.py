"""The `auto` command."""

import logging
import re
import time as clock
from dataclasses import dataclass, field, replace
from typing import ClassVar

from readability_lightning.config.candidates import read_candidates
from readability_lightning.config.files import find_config, read_config
from readability_lightning.config.find_task import column_settings, find_task
from readability_lightning.config.request import Options, Request, Settings
from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.nested import flatten
from readability_lightning.core.recipe import Recipe
from readability_lightning.data.pool import clean_pool
from readability_lightning.data.tables import PathLike, Source
from readability_lightning.kinds.auto.training import train
from readability_lightning.kinds.chain.growing import Link, grow, member, rater_data
from readability_lightning.runs.claim import ELSEWHERE
from readability_lightning.runs.dataframes import saved_frames
from readability_lightning.runs.folder import Run
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.scoring.inputs import read_like

log = logging.getLogger(__name__)

UNITS = {"s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True)
class AutoOptions(Options):
    USAGE: ClassVar[str] = "TABLE [--time 10m] [--pool PATH] [--section.setting VALUE ...] --out RUN"
    NEEDS_TORCH: ClassVar[bool] = False

    time: str = "10m"
    """How long to train, such as 90s, 30m or 2h. Repeating the command adds to the run for as long again."""
    pool: str = ""
    """Unlabelled documents, for pseudo labels and pre-training: a table, or a folder of texts."""
    pool_data: dict[str, str] = field(default_factory=dict)
    """How to read the pool, like --data: --pool_data.text_column body."""
    candidates: str = ""
    """A YAML file that lists what may be trained, in place of ours in configs/auto/."""


def auto(
    data: Source,
    *,
    out: PathLike,
    time: str = "10m",
    task: str | None = None,
    pool: Source | None = None,
    overrides: Settings | None = None,
) -> Run:
    """Train the best model that the time allows.

    Args:
        data: The labelled table: a path or a DataFrame.
        out: The folder to write or add to. It can score from the first member on.
        time: Such as 90s, 30m or 2h.
        task: By default, the task whose columns the table has. For rated spans, `segmentation` builds a chain.
        pool: Unlabelled documents, for pseudo labels and pre-training.
        overrides: Settings by dotted name, for every member.
    """
    tables = saved_frames(out, {"data": data}) | saved_frames(out, {"pool": pool}, may_change=True)
    return command(Request.from_call("auto", (), overrides, out=out, time=time, task=task, **tables))


def command(request: Request) -> Run:
    started, request = clock.time(), as_overrides(request)
    if not request.task() and not request.wants_help:
        if not (table := request.value("data.path")):
            raise UserError("Name the table of rated texts: auto TABLE --time 10m --out RUN.")
        given = {
            key: value for key in column_settings() if (value := request.value(f"data.{key}")) not in (None, "null")
        }
        request = replace(request, configs=[{"task": find_task(table, given).name}])
    base, options = request.parse(AutoOptions)
    return spend(request, AutoOptions, base, options, started + seconds_in(options.time))


def spend(request: Request, parsed_with: type[Options], base: Recipe, options: AutoOptions, deadline: float) -> Run:
    """Train until the deadline. `base` is the recipe of the request, which has passed through `as_overrides`."""
    out, candidates = options.run, read_candidates(options.candidates, request, base, parsed_with)
    chained = member(out, "segmenter")
    data, pool = TrainingData.for_recipe(base, chained if chained.started else out), None
    if options.pool:
        pool = clean_pool(
            read_like(base.task, base.data, options.pool, options.pool_data, False, "pool_data"), data.corpus
        )
    if not _has_ratings(base, data):
        require(not chained.started, f"{out.path} holds a chain, of `--task segmentation` on rated spans. {ELSEWHERE}")
        if base.task.rated_by:
            log.info("No ratings were found, so the model will only find spans. Name any with --data.target_column.")
        return train(base, candidates, data, pool, out, deadline, _given(request, base))
    for_rater = request.for_task(str(base.task.rated_by))
    rater = for_rater.parse(parsed_with)[0].starting_from(None)
    rater_candidates = read_candidates(options.candidates, for_rater, rater, parsed_with, lenient=True)
    links = (
        Link(base, candidates, data, pool, chained),
        Link(rater, rater_candidates, rater_data(rater, data), None, member(out, "rater")),
    )
    return grow(*links, out, deadline, _given(request, base))


def _has_ratings(recipe: Recipe, data: TrainingData) -> bool:
    """Whether the spans that this task learns to find have ratings too, or the user named a column of them."""
    marked = data.corpus.marked
    return marked is not None and bool(recipe.data.target_column or (marked.labels.size and marked.labelled.any()))


def as_overrides(request: Request) -> Request:
    """The table and the user's configs as settings, so that they win over each candidate's own config."""
    settings: dict[str, object] = {}
    for name in request.configs:
        for section, content in read_config(find_config(str(name))).items():
            settings |= (
                {f"{section}.{k}": v for k, v in content.items()} if isinstance(content, dict) else {section: content}
            )
    if request.parent:
        require(not request.value("data.path"), "The table is named twice. Leave out --data.path.")
        settings["data.path"] = request.parent
    return replace(request, configs=[]).with_defaults(settings)


def seconds_in(time: str) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?(s|m|h|sec|min)", time.strip().lower())
    if not found or not float(found[1]):
        raise UserError(f"--time takes a time such as 90s, 30m or 2h, not {some([time])}.")
    return float(found[1]) * UNITS[found[2][0]]


def _given(request: Request, recipe: Recipe) -> dict[str, object]:
    """The settings outside `data` that the user named, with their parsed values."""
    named = tuple(f"{found[1]}." for arg in request.overrides if (found := re.match(r"--([\w.]+)", arg)))
    settings = flatten(recipe.to_config() | {"data": {}})
    return {key: value for key, value in settings.items() if f"{key}.".startswith(named) and key != "task"}
