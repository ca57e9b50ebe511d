"""`pseudo-label`."""

import logging
import os
import shutil
from dataclasses import replace
from typing import Any

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require
from readability_lightning.data.tables import PathLike, Source
from readability_lightning.runs.claim import working_on
from readability_lightning.runs.folder import Run
from readability_lightning.workflows import students
from readability_lightning.workflows.configs import Configs, Settings, arguments
from readability_lightning.workflows.finish import finish_if_complete
from readability_lightning.workflows.lessons import set_lessons
from readability_lightning.workflows.phases import pool_phase
from readability_lightning.workflows.plan import Plan
from readability_lightning.workflows.train import run_children

log = logging.getLogger(__name__)


def pseudo_label(
    run: PathLike,
    *,
    pool: Source,
    out: PathLike,
    rounds: int = 1,
    config: Configs = (),
    overrides: Settings | None = None,
    jobs: int = 1,
) -> Run:
    """For each fold, train a fresh student on the labels that fold's teacher gives the pool, then on gold labels.

    Args:
        run: The first teacher: any run, or a blend of runs on the same folds.
        pool: Unlabelled documents.
        out: The run folder.
        rounds: Each round's students teach the next.
        config: The students' recipe, or overlays on the teacher's.
        overrides: Settings by dotted name, and options such as `pool_epochs`.
        jobs: Folds to train side by side.
    """
    return pseudo_label_command(
        [os.fspath(run), *arguments(config, overrides, pool=pool, out=out, rounds=rounds, jobs=jobs)]
    )


def _options(parser: Any) -> None:
    parser.usage = "%(prog)s RUN --pool PATH [--rounds N] [--data.fold K] [--section.setting VALUE ...] --out RUN"
    parser.add_argument("--pool", type=str, help="Unlabelled documents: a table, or a folder of .txt files.")
    parser.add_argument("--rounds", type=int, default=1, help="Each round's students teach the next.")
    parser.add_argument("--pool_epochs", type=int, help="Epochs on the pool. By default, the recipe's.")


def pseudo_label_command(args: list[str]) -> Run:
    plan = students.parse_student("pseudo-label", args, _options, inherits_recipe=True)
    teacher, given, fold = plan.parents[0], plan.cli.config, students.chosen_fold(plan, args)
    require(given.pool, "Name the unlabelled documents with --pool.")
    require(given.rounds >= 1, "--rounds must be 1 or more.")
    require(given.pool_epochs is None or given.pool_epochs >= 1, "--pool_epochs must be 1 or more.")
    models = [fold] if fold is not None else teacher.numbered_folds or teacher.models
    require(
        models,
        f"{teacher.path} blends runs that share no fold, so its labels would leak into every student's score.\n"
        "Blend runs on the same folds, or train one student without a score: --data.fold all.",
    )
    pool, counts = students.read_pool(plan)
    stage = {"rounds": given.rounds, "pool_epochs": given.pool_epochs, "pool_hash": pool.fingerprint()}
    plan = replace(plan, models=models, stage=stage)
    students.start(plan)
    if plan.run.finished:
        return plan.run
    with working_on(plan.run.path):
        earlier = {"teacher": teacher}
        for number in range(1, given.rounds + 1):
            current = plan
            if number < given.rounds:
                folder = Run(plan.run.path / "rounds" / str(number))
                current = replace(plan, run=folder, parents=[teacher], stage=stage | {"rounds": 1})
                current.claim()
            _round(current, teacher, pool)
            finish_if_complete(current.run, plan.data, earlier, pool=counts)
            teacher = earlier[f"round {number}"] = current.run
            if (score := teacher.metrics.get(plan.data.target.metric)) is not None:
                log.info("Round %d of %d: out-of-fold %s %.4f", number, given.rounds, plan.data.target.metric, score)
    return plan.run


def _round(plan: Plan, teacher: Run, pool: Corpus) -> None:
    run, epochs = plan.run, plan.cli.config.pool_epochs
    if pending := run.pending():
        set_lessons(plan, teacher, pool, dict.fromkeys(pending, pool.usable))
        length = [f"--trainer.max_epochs={epochs}", "--model.schedule_epochs=null"] if epochs else []
        untaught = [fold for fold in pending if not pool_phase(run, fold).finished]
        run_children(plan, {f"Fold {k}": ["student", "--phase=pool", f"--data.fold={k}", *length] for k in untaught})
        run_children(plan, {f"Fold {k}": ["student", "--phase=gold", f"--data.fold={k}"] for k in pending})
    for fold in run.models:
        shutil.rmtree(pool_phase(run, fold).model, ignore_errors=True)
