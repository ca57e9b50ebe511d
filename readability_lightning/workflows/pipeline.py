"""`pipeline`: a whole solution, from a table to a submission file. Each stage is an ordinary run under `--out`."""

import argparse
import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from jsonargparse import ArgumentError, ArgumentParser

from readability_lightning.core.errors import UserError, require
from readability_lightning.data.tables import PathLike, locate, read_table
from readability_lightning.runs import lineage
from readability_lightning.runs.atomic import write_text
from readability_lightning.runs.folder import Run
from readability_lightning.scoring.loading import load
from readability_lightning.workflows.blend import blend
from readability_lightning.workflows.configs import Settings, arguments, find_config, read_config
from readability_lightning.workflows.plan import Plan
from readability_lightning.workflows.pretrain import Objective, pretrain_in_child
from readability_lightning.workflows.probe import probe_command
from readability_lightning.workflows.pseudo_label import pseudo_label_command
from readability_lightning.workflows.score import score
from readability_lightning.workflows.stack import stack
from readability_lightning.workflows.train import cv_command

log = logging.getLogger(__name__)


@dataclass
class Member:
    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    """Overrides of the recipe, by dotted name."""
    pretrain: Objective | None = None
    probe: bool = False
    rounds: int = 0
    """Of pseudo labels."""
    stack: bool = False


@dataclass
class Solution:
    recipe: str
    members: list[Member]
    weights: str | None = None
    """As `blend` takes them; null fits them."""
    test: str | None = None
    pool: str | None = None


def pipeline(
    config: PathLike,
    data: PathLike | None = None,
    *,
    out: PathLike,
    test: PathLike | None = None,
    pool: PathLike | None = None,
    overrides: Settings | None = None,
    jobs: int = 1,
) -> Run:
    """Run every stage of a solution that is not finished, and return the last.

    Args:
        config: A pipeline's name or path, such as `pipelines/discourse-cpu`.
        data: The labelled table.
        out: The folder for all stages and submission.csv.
        test: The rows to submit. By default, test.csv beside the labelled table, if it is there.
        pool: Unlabelled documents, for pre-training and pseudo labels.
        overrides: Settings for every network, by dotted name.
        jobs: Folds to train side by side.
    """
    return pipeline_command(arguments(config, overrides, data=data, out=out, test=test, pool=pool, jobs=jobs))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}\nSee `{self.prog} --help`.")


def _parse(args: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """The pipeline's options, and the rest as `--key=value`."""
    parser = _Parser(
        "readability-lightning pipeline", allow_abbrev=False, epilog="Other settings go to every network, as for `cv`."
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
    return options, overrides


def read_solution(name: str) -> Solution:
    path, parser = find_config(name, pipelines=True), ArgumentParser(exit_on_error=False)
    parser.add_argument("--solution", type=Solution)
    try:
        solution: Solution = parser.instantiate(parser.parse_object({"solution": read_config(path)})).solution
    except ArgumentError as error:
        raise UserError(f"{path} is not a pipeline: {error}") from None
    names = [member.name for member in solution.members]
    require(
        names and len(set(names)) == len(names) and all(name.isidentifier() and name != "blend" for name in names),
        f"{path} needs members with different names of letters, digits and underscores, none of them `blend`.",
    )
    return solution


def pipeline_command(args: list[str]) -> Run:
    options, overrides = _parse(args)
    solution, out = read_solution(options.config[0]), Path(options.out).expanduser()
    configs, pool = [solution.recipe, *options.config[1:]], options.pool or solution.pool
    needs_pool = any(member.rounds for member in solution.members)
    require(
        pool or not needs_pool, "This pipeline needs unlabelled documents. Name them with --pool, or POOL= for make."
    )
    # Whatever can be refused is refused now, and not after hours.
    plan = Plan.parse("pipeline", [*arguments(configs, None, out=out), *overrides])
    beside = Path(plan.data.corpus.source).with_name("test.csv")
    test = options.test or solution.test or (beside if beside.is_file() else None)
    for source in filter(None, (test, pool)):
        read_table(source)

    finals = []
    for member in solution.members:
        settings = [*arguments(configs, member.settings), *overrides]
        finals.append(_member(member, settings, pool, out, options.jobs))
    final = finals[0]
    if len(finals) > 1:
        final = blend(finals, out=_announce(out / "blend"), weights=solution.weights)
    if test:
        _submit(final, locate(test), out / "submission.csv")
    else:
        log.info("There is no test.csv beside the data and no --test, so no submission is written.")
    return final


def _announce(folder: Path) -> Path:
    log.info("== %s%s", folder, ": finished before" if Run(folder).finished else "")
    return folder


def _member(member: Member, settings: list[str], pool: str | None, out: Path, jobs: str) -> Run:
    def into(suffix: str) -> str:
        return f"--out={_announce(out / (member.name + suffix))}"

    if member.pretrain:
        texts = settings
        if pool:  # the labelled table's columns and folds say nothing about it
            texts = [arg for arg in settings if not arg.startswith("--data.") or "batch" in arg.partition("=")[0]]
            texts.append(f"--data.path={pool}")
        backbone = pretrain_in_child([*texts, f"--objective={member.pretrain}", into("-backbone")])
        settings = [*settings, f"--model.backbone={backbone}"]
    run = probe_command([*settings, into("")]) if member.probe else cv_command([*settings, f"--jobs={jobs}", into("")])
    assert run is not None
    if member.rounds:
        trainer = [arg for arg in settings if arg.startswith("--trainer.")]
        lessons = [f"--pool={pool}", f"--rounds={member.rounds}", f"--jobs={jobs}"]
        run = pseudo_label_command([str(run.path), *trainer, *lessons, into("-pseudo")])
    if member.stack:
        run = stack(run, out=_announce(out / f"{member.name}-stack"))
    return run


def _submit(run: Run, test: Path, file: Path) -> None:
    stamp, made_from = file.with_name(".submission"), f"{lineage.digest(run)} {load(run).read(test, {}).fingerprint()}"
    if not (file.exists() and stamp.exists() and stamp.read_text(encoding="utf-8") == made_from):
        score(run, [test], out=file, submission=True)
        write_text(stamp, made_from)
    log.info("== %s", file)
