"""Distillation: one student learns a teacher's soft labels for the training texts and a pool."""

import logging
from collections.abc import Callable

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.recipe import Recipe
from readability_lightning.data.folds import Fold, training_rows
from readability_lightning.data.pool import Pool
from readability_lightning.jobs import launch
from readability_lightning.kinds.student import DistillKind, StudentDetails
from readability_lightning.kinds.student.teaching import check_teaches, soft_labels
from readability_lightning.runs.building import building
from readability_lightning.runs.folder import Run
from readability_lightning.runs.lineage import backbone_weights
from readability_lightning.runs.planning import plan_folds
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.training.fitting import pin_backbone_and_epochs
from readability_lightning.training.fold import FoldJob, check_trainable

log = logging.getLogger(__name__)


def train(
    recipe: Recipe,
    data: TrainingData,
    teacher: Run,
    pool: Pool | None,
    out: Run,
    *,
    twin: Fold | None = None,
    at_once: int = 1,
    stand_in: Callable[[Run, list[Fold]], Run] | None = None,
) -> Run:
    """Train the student, and its twin: a second student that leaves out one fold, and so can be scored on it.

    Args:
        recipe: The student's.
        data: The teacher's rows and folds.
        teacher: A finished run.
        pool: More documents to learn from.
        out: The folder to write or continue.
        twin: The twin's fold; by default the teacher's first. `all` trains no twin.
        at_once: 2 trains the two side by side.
        stand_in: Writes a faster export of the teacher into a folder, for these folds. That then labels in its place.
    """
    check_teaches(teacher, twin)
    launch.check_launch(at_once)
    if twin is None and not teacher.numbered_folds:
        log.warning("%s left out no fold, so the student gets no score. `evaluate` it on other rows.", teacher.path)
    twins = teacher.numbered_folds[:1] if twin is None else [twin]
    models: list[Fold] = list(dict.fromkeys([*twins, "all"]))
    texts = Corpus.joined([data.corpus, pool.corpus]) if pool else data.corpus
    recipe = pin_backbone_and_epochs(recipe, out, len(texts.documents()) if pool else data.document_count)
    plan = plan_folds(
        DistillKind.name,
        out,
        recipe.to_config(),
        data,
        models,
        parents=[teacher],
        stage={"pool_hash": pool.corpus.fingerprint() if pool else None} | backbone_weights(recipe.model.backbone),
        details=StudentDetails(pool.counts if pool else None),
        against={"teacher": teacher},
    )
    if not out.started:
        check_trainable(recipe, data)
    with building(plan) as work:
        from_pool = np.ones(len(texts) - len(data.folds), dtype=bool)
        rows = {fold: np.concatenate([training_rows(data.folds, fold), from_pool]) for fold in work.pending}
        labeller = stand_in(Run(out.unfinished / "teacher"), models) if stand_in and work.pending else teacher
        jobs = {
            f"Fold {fold}": FoldJob(recipe, data, fold, out.fold(fold), labelled)
            for fold, labelled in soft_labels(work, recipe, labeller, texts, rows).items()
        }
        launch.launch(jobs, out.unfinished, at_once)
    return out
