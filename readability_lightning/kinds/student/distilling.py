"""Distillation: one student learns a teacher's soft labels for the training texts and a pool."""

import logging
from collections.abc import Callable, Mapping

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.recipe import Recipe
from readability_lightning.data.folds import ALWAYS_TRAIN, HOLDOUT, Fold, training_rows, validation_rows
from readability_lightning.data.pool import Pool
from readability_lightning.jobs import launch
from readability_lightning.kinds.auto.long_texts import RateDetails
from readability_lightning.kinds.probe.heads import Rows
from readability_lightning.kinds.probe.training import Probe
from readability_lightning.kinds.student import DistillDetails, DistillKind, DistillProbeKind
from readability_lightning.kinds.student.teaching import check_teaches, soft_labels
from readability_lightning.learners.linear import MOST_COMPONENTS
from readability_lightning.runs.building import building
from readability_lightning.runs.folder import Run
from readability_lightning.runs.lineage import backbone_weights
from readability_lightning.runs.planning import plan_folds
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.training.fitting import pin_backbone_and_epochs
from readability_lightning.training.fold import FoldJob, SoftLabelled, check_trainable

log = logging.getLogger(__name__)

MOST_HEAD_INPUTS = 100_000_000
"""Rows times outputs times components. A teacher's labels are far less noisy than ratings, so a probe student gains
by even the smallest components, and keeps as many as this allows."""


def train(
    recipe: Recipe,
    data: TrainingData,
    teacher: Run,
    pool: Pool | None,
    out: Run,
    *,
    probe: bool = False,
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
        probe: Fit linear heads on the recipe's backbone, frozen, in place of fine-tuning it.
        twin: The twin's fold; by default the teacher's first. `all` trains no twin.
        at_once: 2 trains the two side by side.
        stand_in: Writes an int8 export of the teacher into a folder, for these folds. That then labels in its place,
            and a probe encodes in int8.
    """
    check_teaches(teacher, twin)
    launch.check_launch(at_once)
    if twin is None and not teacher.numbered_folds:
        log.warning("%s left out no fold, so the student gets no score. `evaluate` it on other rows.", teacher.path)
    twins = teacher.numbered_folds[:1] if twin is None else [twin]
    models: list[Fold] = list(dict.fromkeys([*twins, "all"]))
    texts = Corpus.joined([data.corpus, pool.corpus]) if pool else data.corpus
    recipe = pin_backbone_and_epochs(recipe, out, len(texts.documents()) if pool else data.document_count)
    int8, rates = probe and bool(stand_in), (out if out.started else teacher).details(RateDetails).long_texts
    stage = {"pool_hash": pool.corpus.fingerprint() if pool else None} | backbone_weights(recipe.model.backbone)
    plan = plan_folds(
        DistillProbeKind.name if probe else DistillKind.name,
        out,
        recipe.to_config() | ({"probe": True} if probe else {}),
        data,
        models,
        parents=[teacher],
        stage=stage | ({"int8": True} if int8 else {}),
        details=DistillDetails(pool.counts if pool else None, long_texts=rates),
        against={"teacher": teacher},
    )
    if not out.started:
        if probe:
            Probe(recipe, data, out).check()
        else:
            check_trainable(recipe, data)
    with building(plan) as work:
        if not work.pending:
            return out
        folds = np.pad(data.folds, (0, len(texts) - len(data.folds)), constant_values=ALWAYS_TRAIN)
        labeller = stand_in(Run(out.unfinished / "teacher"), models) if stand_in else teacher
        rows = {fold: training_rows(folds, fold) for fold in work.pending}
        labels = soft_labels(work, recipe, labeller, texts, rows)
        if probe:
            heads = _rows_of_heads(data, texts, folds, labels)
            most = max(MOST_COMPONENTS, MOST_HEAD_INPUTS // (len(texts) * len(data.target.columns)))
            Probe(recipe, data, out, most).fit(work, texts.take(folds != HOLDOUT), heads, int8)
        else:
            jobs = {
                f"Fold {fold}": FoldJob(recipe, data, fold, out.fold(fold), SoftLabelled.of(texts, values))
                for fold, values in labels.items()
            }
            launch.launch(jobs, out.unfinished, at_once)
    return out


def _rows_of_heads(
    data: TrainingData, texts: Corpus, folds: np.ndarray, labels: Mapping[Fold, np.ndarray]
) -> dict[Fold, Rows]:
    """Of the rows of `texts` outside the hold-out. Each of the pool's documents is a group of its own."""
    used, groups = folds != HOLDOUT, data.split.groups
    groups = np.append(groups, groups.max() + 1 + texts.units["document"].to_numpy()[len(groups) :])[used]
    return {
        fold: Rows(data.target, values[used], groups, ~np.isnan(values[used, 0]), validation_rows(folds[used], fold))
        for fold, values in labels.items()
    }
