"""`distill`."""

import logging
import os
from dataclasses import replace
from typing import Any

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.data.folds import Fold, training_rows
from readability_lightning.data.tables import PathLike, Source
from readability_lightning.runs.claim import working_on
from readability_lightning.runs.folder import Run
from readability_lightning.workflows import students
from readability_lightning.workflows.configs import Configs, Settings, arguments
from readability_lightning.workflows.finish import finish_if_complete
from readability_lightning.workflows.lessons import set_lessons
from readability_lightning.workflows.train import run_children

log = logging.getLogger(__name__)


def distill(
    run: PathLike,
    config: Configs,
    *,
    out: PathLike,
    pool: Source | None = None,
    overrides: Settings | None = None,
    jobs: int = 1,
) -> Run:
    """Train one student on a run's soft labels.

    The whole teacher has seen every label, so that student has no honest score. The score is that of a twin,
    which is taught by one fold's teacher and validated on that fold.

    Args:
        run: The teacher.
        config: The student's recipe.
        out: The run folder.
        pool: Unlabelled documents, beside the training texts.
        overrides: Settings by dotted name. `data.fold` chooses the twin's fold, and `all` leaves the twin out.
        jobs: 2 trains the student and its twin side by side.
    """
    return distill_command([os.fspath(run), *arguments(config, overrides, pool=pool, out=out, jobs=jobs)])


def _options(parser: Any) -> None:
    parser.usage = "%(prog)s RUN --config CONFIG [--pool PATH] [--section.setting VALUE ...] --out RUN"
    parser.add_argument("--pool", type=str, help="Unlabelled documents to learn from, beside the training texts.")


def distill_command(args: list[str]) -> Run:
    plan = students.parse_student("distill", args, _options, inherits_recipe=False)
    run, teacher, fold = plan.run, plan.parents[0], students.chosen_fold(plan, args)
    if fold is None and not teacher.numbered_folds:
        log.warning("%s left out no fold, so the student gets no score. `evaluate` it on other rows.", teacher.path)
    twin = teacher.numbered_folds[:1] if fold is None else [fold]
    models: list[Fold] = list(dict.fromkeys([*twin, "all"]))
    texts, counts, pool_hash = plan.data.corpus, None, None
    if plan.cli.config.pool:
        pool, counts = students.read_pool(plan)
        texts, pool_hash = Corpus.joined([texts, pool]), pool.fingerprint()
        plan.cli.settle_epochs(len(texts.documents()))
    plan = replace(plan, models=models, stage={"pool_hash": pool_hash})
    students.start(plan)
    if pending := run.pending():
        with working_on(run.path):
            from_pool = np.ones(len(texts) - len(plan.folds), dtype=bool)
            rows = {k: np.concatenate([training_rows(plan.folds, k), from_pool]) for k in pending}
            set_lessons(plan, teacher, texts, rows)
            run_children(plan, {f"Fold {k}": ["student", "--phase=distill", f"--data.fold={k}"] for k in pending})
    finish_if_complete(run, plan.data, {"teacher": teacher}, pool=counts)
    return run
