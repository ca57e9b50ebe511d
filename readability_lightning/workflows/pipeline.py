"""`pipeline`: from a table to a submission file. Each stage is an ordinary run under `--out`."""

import logging
import time
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from readability_lightning.config.pipelines import Member, PipelineConfig, TimedPipeline, read_pipeline
from readability_lightning.config.request import ParallelOptions, Request, Settings
from readability_lightning.core.errors import require
from readability_lightning.core.recipe import Recipe
from readability_lightning.core.training_settings import Objective
from readability_lightning.data.folds import HOLDOUT
from readability_lightning.data.labelled import Labelled, read_labelled
from readability_lightning.data.tables import SAMPLES, PathLike, Source, labelled_source, locate, read_table
from readability_lightning.kinds import load
from readability_lightning.kinds.backbone import training as backbone
from readability_lightning.kinds.blend import training as blend
from readability_lightning.kinds.network import training as network
from readability_lightning.kinds.probe import training as probe
from readability_lightning.kinds.stack import training as stack
from readability_lightning.kinds.student import pseudo_labelling
from readability_lightning.kinds.student.teaching import read_pool
from readability_lightning.learners.trees import import_xgboost
from readability_lightning.runs import lineage
from readability_lightning.runs.atomic import write_csv, write_text
from readability_lightning.runs.dataframes import saved_frames
from readability_lightning.runs.folder import Run
from readability_lightning.runs.indexes import save_indexes
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.runs.warm_start import open_start
from readability_lightning.scoring.inputs import read_like, reading_settings, remembered_columns
from readability_lightning.training.fitting import pin_backbone_and_epochs
from readability_lightning.workflows.auto import AutoOptions, as_overrides, seconds_in, spend
from readability_lightning.workflows.score import score

log = logging.getLogger(__name__)

SUBMISSION = "submission.csv"
STAMP = ".submission"
"""A file that says which run and rows the submission was made from."""
AUTO_ENDED = ".auto-ended"
"""A file that says that `auto` has had its time, so that repeating the pipeline adds none."""


@dataclass(frozen=True)
class PipelineOptions(ParallelOptions):
    USAGE: ClassVar[str] = "--config pipelines/TASK-SIZE [--config OVERLAY] [--section.setting VALUE ...] --out DIR"

    out: str = ""
    """The folder for all stages and submission.csv."""
    test: str = ""
    """The rows to submit. By default, test.csv beside --data.path."""
    pool: str = ""
    """Unlabelled documents, for pre-training and pseudo labels."""
    test_data: dict[str, str] = field(default_factory=dict)
    """How to read the rows to submit, like --data: --test_data.text_column body."""
    pool_data: dict[str, str] = field(default_factory=dict)
    """How to read the pool."""


class _Prepared(NamedTuple):
    member: Member
    recipe: Recipe
    data: TrainingData


def pipeline(
    config: PathLike,
    data: Source | None = None,
    *,
    out: PathLike,
    test: Source | None = None,
    pool: Source | None = None,
    overrides: Settings | None = None,
    jobs: int = 1,
) -> Run:
    """Run every stage of a pipeline that is not finished, and return the last.

    Args:
        config: A pipeline's name or path, such as `pipelines/discourse-cpu`.
        data: The labelled table. Like `test` and `pool`, it may be a DataFrame, which is then saved under `out`.
        out: The folder for all stages and submission.csv.
        test: The rows to submit. By default, test.csv beside the labelled table, if it is there.
        pool: Unlabelled documents, for pre-training and pseudo labels.
        overrides: Settings for every network, by dotted name.
        jobs: Folds to train side by side.
    """
    _check_out(Path(out).expanduser())
    tables = saved_frames(out, {"data": data, "test": test, "pool": pool}, holds_runs=True)
    return command(Request.from_call("pipeline", config, overrides, out=out, jobs=jobs, **tables))


def command(request: Request) -> Run:
    if request.wants_help:
        replace(request, configs=[]).parse(PipelineOptions)
    require(request.configs, "Choose a pipeline with --config, such as pipelines/readability-cpu, or your own file.")
    name, *overlays = request.configs
    config, request = read_pipeline(str(name)), replace(request, configs=overlays)
    if isinstance(config, TimedPipeline):
        final, options = _train_for_a_time(config, request)
    else:
        final, options = _train_members(str(name), config, request)
    if options.test:
        _submit(final, options)
    else:
        log.info("There is no test.csv beside the data and no --test, so no submission is written.")
    return final


def _train_for_a_time(config: TimedPipeline, request: Request) -> tuple[Run, PipelineOptions]:
    started, request = time.time(), as_overrides(request).with_defaults({"task": config.task})
    recipe, options = request.parse(PipelineOptions)
    _check_out(options.run.path)
    options = _with_tables(options, recipe, locate(str(labelled_source(recipe.data.path or ""))))
    run, ended = Run(options.run.path / "auto"), options.run.path / AUTO_ENDED
    # With no time, `auto` only checks that the folder holds a run of this table and these settings.
    seconds = 0 if ended.exists() and run.finished else seconds_in(config.time)
    log.info("== %s%s", run.path, "" if seconds else ": finished before")
    given = AutoOptions(str(run.path), pool=options.pool, pool_data=options.pool_data)
    spend(request, PipelineOptions, recipe, given, started + seconds)
    ended.touch()
    return run, options


def _train_members(name: str, config: PipelineConfig, request: Request) -> tuple[Run, PipelineOptions]:
    # Whatever can be refused is refused now, and not after hours.
    members, options = _prepare(config, replace(request, configs=[config.recipe, *request.configs]))
    if config.weights is None:
        same = all(np.array_equal(members[0].data.folds, other.data.folds) for other in members)
        require(same, f"The members of {name} have different folds. Give them the same, or set `weights`.")
    else:
        blend.given_weights(config.weights, len(members))
    _check_out(options.run.path)
    if any(member.stack for member in config.members):
        import_xgboost()
    source = Path(members[0].data.corpus.source)
    if source.is_relative_to(SAMPLES):  # the bundled test and pool go with no other data
        test, pool = options.test or config.sample_test, options.pool or config.sample_pool
        options = replace(options, test=test or "", pool=pool or "")
    require(
        options.pool or not any(member.rounds for member in config.members),
        "This pipeline needs unlabelled documents. Name them with --pool, or POOL= for make.",
    )
    options = _with_tables(options, members[0].recipe, source)

    final, *others = [_train_member(*prepared, options) for prepared in members]
    if others:
        out = _announce(options, "blend")
        final = blend.train([lineage.open_parent(run, out) for run in (final, *others)], out, config.weights)
    return final, options


def _prepare(config: PipelineConfig, request: Request) -> tuple[list[_Prepared], PipelineOptions]:
    """Each member's recipe and folds. Members that read the table alike share one copy of it."""
    members, tables = [], dict[str, Labelled]()
    for member in config.members:
        own = member.settings if member.fold is None else {"data.fold": member.fold} | member.settings
        recipe, options = request.with_defaults(own).parse(PipelineOptions)
        if (key := repr([getattr(recipe.data, name) for name in reading_settings(recipe.task)])) not in tables:
            tables[key] = read_labelled(recipe.task, recipe.data)
        out = Run(options.run.path / member.name)
        data = TrainingData.of(recipe.task, tables[key], recipe.data, out).after(open_start(recipe, out))
        members.append(_Prepared(member, recipe, data))
    return members, options


def _check_out(out: Path) -> None:
    require(not out.is_file() and not Run(out).started, f"{out} is a file or a run. Choose another --out.")
    foreign = (out / SUBMISSION).exists() and not (out / STAMP).exists()
    require(not foreign, f"{out / SUBMISSION} is not a pipeline's, and would be overwritten. Choose another --out.")


def _with_tables(options: PipelineOptions, recipe: Recipe, source: Path) -> PipelineOptions:
    """Fill in the default of --test, which lies beside the `source`, and check that it and the pool can be read."""
    test, pool = options.test, options.pool
    if not test and (source.parent / "test.csv").is_file():
        test = str(source.parent / "test.csv")
    for path, given, option in ((test, options.test_data, "test_data"), (pool, options.pool_data, "pool_data")):
        if path:
            corpus = read_like(recipe.task, recipe.data, path, given, False, option)
            require(corpus.usable.any(), f"No row of {path} can be scored: {corpus.units['problem'].iloc[0]}.")
    return replace(options, test=test)


def _announce(options: PipelineOptions, name: str) -> Run:
    run = Run(options.run.path / name)
    log.info("== %s%s", run.path, ": finished before" if run.finished else "")
    return run


def _train_member(member: Member, recipe: Recipe, data: TrainingData, options: PipelineOptions) -> Run:
    """Run its stages in turn, and return the last."""
    if member.pretrain:
        recipe = recipe.with_backbone(str(_pretrain(member.name, member.pretrain, recipe, data, options).path))
    run = _announce(options, member.name)
    if member.probe:
        probe.train(recipe, data, run)
    else:
        network.train(recipe, data, run, data.every_fold if member.fold is None else [recipe.data.fold], options.jobs)
    if member.rounds:
        out = _announce(options, f"{member.name}-pseudo")
        teacher = lineage.open_parent(run, out)
        pool = read_pool(teacher, data, options.pool, options.pool_data)
        recipe = pin_backbone_and_epochs(
            recipe, teacher, data.document_count
        )  # for the teacher's commit of the backbone
        run = pseudo_labelling.train(recipe, data, teacher, pool, out, rounds=member.rounds, at_once=options.jobs)
    if member.stack:
        out = _announce(options, f"{member.name}-stack")
        run = stack.train([load(lineage.open_parent(run, out))], recipe.data, data, out)
    return run


def _pretrain(name: str, objective: Objective, recipe: Recipe, data: TrainingData, options: PipelineOptions) -> Run:
    """On the pool if there is one, or else on the labelled table. Either way, without the texts of the hold-out."""
    changes: dict[str, Any] = {}
    if HOLDOUT in data.folds:
        write_csv(file := options.run.path / f"{name}-folds.csv", data.folds_table())
        save_indexes(data.split.indexes, file.parent)
        changes |= {"holdout": 0.0, "folds_file": str(file)}
    if options.pool:
        table = read_table(options.pool, recipe.task.known_names(asdict(recipe.data), options.pool_data))
        changes |= dict.fromkeys(reading_settings(recipe.task)) | remembered_columns(recipe.data, table)
        changes |= options.pool_data | {"path": options.pool}
    recipe = replace(recipe, data=replace(recipe.data, **changes))
    return backbone.train(recipe, backbone.read(recipe, objective), _announce(options, f"{name}-backbone"), objective)


def _submit(run: Run, options: PipelineOptions) -> None:
    file, stamp = options.run.path / SUBMISSION, options.run.path / STAMP
    made_from = f"{lineage.digest(run)} {load(run).read(options.test, options.test_data).fingerprint()}"
    if not (file.exists() and stamp.exists() and stamp.read_text(encoding="utf-8") == made_from):
        write_text(stamp, "")
        score(run, [options.test], out=file, submission=True, data=options.test_data)
        write_text(stamp, made_from)
    log.info("== %s", file)
