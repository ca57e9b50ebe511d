"""`pipeline`: a whole solution, from a table to a submission file. Each stage is an ordinary run under `--out`."""

import argparse
import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from readability_lightning.core.errors import UserError, require
from readability_lightning.data.folds import HOLDOUT
from readability_lightning.data.tables import SAMPLES, PathLike, Source, read_table
from readability_lightning.learners.trees import import_xgboost
from readability_lightning.runs import lineage
from readability_lightning.runs.atomic import write_csv, write_text
from readability_lightning.runs.folder import Run
from readability_lightning.runs.indexes import save_indexes
from readability_lightning.scoring.inputs import read_like, reading_settings, remembered_columns
from readability_lightning.scoring.loading import load
from readability_lightning.workflows.blend import blend, given_weights
from readability_lightning.workflows.configs import Settings, arguments, last_values
from readability_lightning.workflows.frames import saved_frames
from readability_lightning.workflows.plan import Plan
from readability_lightning.workflows.pretrain import pretrain_in_child
from readability_lightning.workflows.probe import probe_command
from readability_lightning.workflows.pseudo_label import pseudo_label_command
from readability_lightning.workflows.score import score
from readability_lightning.workflows.solution import Member, Solution, read_solution
from readability_lightning.workflows.stack import stack
from readability_lightning.workflows.train import cv_command, fit_in_child

log = logging.getLogger(__name__)

SUBMISSION, STAMP = "submission.csv", ".submission"
"""The stamp says which run and rows the submission was made from."""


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
    """Run every stage of a solution that is not finished, and return the last.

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
    return pipeline_command(arguments(config, overrides, out=out, jobs=jobs, **tables))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}\nSee `{self.prog} --help`.")


def _parse(args: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """The pipeline's options, and the networks' settings as `--key=value`."""
    parser = _Parser(
        "readability-lightning pipeline",
        allow_abbrev=False,
        epilog="--pool_data.KEY and --test_data.KEY say how to read those tables, like --data.KEY. "
        "Other settings go to every network, as for `cv`.",
    )
    parser.add_argument("--config", action="append", required=True, help="pipelines/TASK-SIZE, then any overlays.")
    parser.add_argument("--out", required=True, help="The folder for all stages and submission.csv.")
    parser.add_argument("--test", help="The rows to submit. By default, test.csv beside --data.path.")
    parser.add_argument("--pool", help="Unlabelled documents, for pre-training and pseudo labels.")
    parser.add_argument("--jobs", default="1", help="Folds to train side by side.")
    options, rest = parser.parse_known_args(args)
    overrides: list[str] = []
    for arg in rest:
        if overrides and "=" not in overrides[-1] and not arg.startswith("--"):
            overrides[-1] += f"={arg}"
        else:
            overrides.append(arg)
    for table in ("pool_data", "test_data"):
        own = [arg for arg in overrides if arg.startswith(f"--{table}.")]
        setattr(options, table, dict(arg.removeprefix(f"--{table}.").partition("=")[::2] for arg in own))
        overrides = [arg for arg in overrides if arg not in own]
    return options, overrides


def pipeline_command(args: list[str]) -> Run:
    options, overrides = _parse(args)
    solution, out = read_solution(options.config[0]), Path(options.out).expanduser()
    configs = [solution.recipe, *options.config[1:]]
    settings = [[*arguments(configs, m.settings, **{"data.fold": m.fold}), *overrides] for m in solution.members]

    # Whatever can be refused is refused now, and not after hours.
    plans = (Plan.parse("pipeline", [*args, f"--out={out}"]) for args in settings)  # each holds a copy of the table
    plan = next(plans)
    splits = [other.folds for other in plans]
    if solution.weights is None:
        same = all(np.array_equal(plan.folds, folds) for folds in splits)
        require(same, f"The members of {options.config[0]} have different folds. Give them the same, or set `weights`.")
    else:
        given_weights(solution.weights, len(settings))
    _check_out(out)
    if any(member.stack for member in solution.members):
        import_xgboost()
    _find_tables(options, solution, plan)

    finals = [_member(*pair, plan, options) for pair in zip(solution.members, settings, strict=True)]
    final = finals[0] if len(finals) == 1 else blend(finals, out=_announce(out / "blend"), weights=solution.weights)
    if options.test:
        _submit(final, options, out)
    else:
        log.info("There is no test.csv beside the data and no --test, so no submission is written.")
    return final


def _check_out(out: Path) -> None:
    require(not out.is_file() and not Run(out).started, f"{out} is a file or a run. Choose another --out.")
    foreign = (out / SUBMISSION).exists() and not (out / STAMP).exists()
    require(not foreign, f"{out / SUBMISSION} is not a pipeline's, and would be overwritten. Choose another --out.")


def _find_tables(options: argparse.Namespace, solution: Solution, plan: Plan) -> None:
    """Settle `options.test` and `options.pool`, and check that they can be read."""
    source = Path(plan.data.corpus.source)
    if source.is_relative_to(SAMPLES):  # they go with no other data
        options.test, options.pool = options.test or solution.sample_test, options.pool or solution.sample_pool
    if not options.test and source.with_name("test.csv").is_file():
        options.test = source.with_name("test.csv")
    require(
        options.pool or not any(member.rounds for member in solution.members),
        "This pipeline needs unlabelled documents. Name them with --pool, or POOL= for make.",
    )
    for name in ("test", "pool"):
        if path := getattr(options, name):
            option = f"{name}_data"
            corpus = read_like(plan.task, asdict(plan.cli.data_settings), path, getattr(options, option), False, option)
            require(corpus.usable.any(), f"No row of {path} can be scored: {corpus.units['problem'].iloc[0]}.")


def _announce(folder: Path) -> Path:
    log.info("== %s%s", folder, ": finished before" if Run(folder).finished else "")
    return folder


def _member(member: Member, settings: list[str], plan: Plan, options: argparse.Namespace) -> Run:
    data, pool, jobs = asdict(plan.cli.data_settings), options.pool, f"--jobs={options.jobs}"

    def into(suffix: str) -> Path:
        return _announce(plan.run.path / (member.name + suffix))

    def section(name: str, values: dict[str, Any]) -> list[str]:
        return arguments((), {f"{name}.{key}": value for key, value in values.items()})

    if member.pretrain:
        texts = _hold_out(settings, plan.run.path / f"{member.name}-folds.csv")
        if pool:
            table = read_table(pool, plan.task.known_names(data, options.pool_data))
            texts |= dict.fromkeys(reading_settings(plan.task)) | remembered_columns(data, table)
            texts |= options.pool_data | {"path": pool}
        own = [f"--objective={member.pretrain}", f"--out={into('-backbone')}"]
        backbone = pretrain_in_child(last_values([*settings, *section("data", texts), *own]))
        settings = [*settings, f"--model.backbone={backbone}"]
    first = [*settings, f"--out={into('')}"]
    if member.fold is None:
        run = probe_command(first) if member.probe else cv_command([*first, jobs])
    else:
        run = fit_in_child(first)
    assert run is not None
    # The data may have moved since the run began.
    paths = {
        key: data[key] for key in reading_settings(plan.task) if key in plan.task.data_settings.PATHS and data[key]
    }
    if member.rounds:
        own = [f"--pool={pool}", *section("pool_data", options.pool_data), f"--rounds={member.rounds}", jobs]
        own += [arg for arg in settings if arg.startswith("--trainer.")]
        run = pseudo_label_command([str(run.path), *section("data", paths), *own, f"--out={into('-pseudo')}"])
    return stack(run, out=into("-stack"), data=paths) if member.stack else run


def _hold_out(settings: list[str], file: Path) -> dict[str, Any]:
    """The `data.*` settings that keep a member's hold-out from its pre-training, since a pool may hold those texts."""
    plan = Plan.parse("pipeline", [*settings, f"--out={file.parent}"])
    if HOLDOUT not in plan.folds:
        return {}
    write_csv(file, plan.folds_table())
    save_indexes(plan.split.indexes, file.parent)
    return {"holdout": 0, "folds_file": file}


def _submit(run: Run, options: argparse.Namespace, out: Path) -> None:
    file, stamp = out / SUBMISSION, out / STAMP
    made_from = f"{lineage.digest(run)} {load(run).read(options.test, options.test_data).fingerprint()}"
    if not (file.exists() and stamp.exists() and stamp.read_text(encoding="utf-8") == made_from):
        write_text(stamp, "")
        score(run, [options.test], out=file, submission=True, data=options.test_data)
        write_text(stamp, made_from)
    log.info("== %s", file)
