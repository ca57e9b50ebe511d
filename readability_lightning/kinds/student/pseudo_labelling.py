"""Pseudo-labelling: in each fold, a student learns a teacher's soft labels for a pool, and then the true labels."""

import logging
import shutil
from dataclasses import replace

from readability_lightning.core.errors import require
from readability_lightning.core.recipe import Recipe
from readability_lightning.data.folds import Fold
from readability_lightning.data.pool import Pool
from readability_lightning.jobs import launch
from readability_lightning.kinds.student import PseudoLabelKind, StudentDetails
from readability_lightning.kinds.student.teaching import check_teaches, soft_labels
from readability_lightning.runs.building import Plan, Work, building
from readability_lightning.runs.folder import FoldFolder, Run
from readability_lightning.runs.lineage import backbone_weights
from readability_lightning.runs.planning import plan_folds
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.training.fitting import pin_backbone_and_epochs
from readability_lightning.training.fold import FoldJob, SoftLabelled, check_trainable

log = logging.getLogger(__name__)


def train(
    recipe: Recipe,
    data: TrainingData,
    teacher: Run,
    pool: Pool,
    out: Run,
    *,
    fold: Fold | None = None,
    rounds: int = 1,
    pool_epochs: int | None = None,
    at_once: int = 1,
) -> Run:
    """Train every round. The last one is the run `out`, and each earlier one a run under its `rounds/`.

    Args:
        recipe: The students'.
        data: The teacher's rows and folds.
        teacher: The first round's. Each round's students teach the next.
        pool: The documents that the teacher labels.
        out: The folder to write or continue.
        fold: Train only this fold; by default, all that the teacher has.
        rounds: How many.
        pool_epochs: Epochs on the pool; by default, the recipe's.
        at_once: Folds to train side by side.
    """
    check_teaches(teacher, fold)
    launch.check_launch(at_once)
    models = [fold] if fold is not None else teacher.numbered_folds or teacher.models
    require(
        models,
        f"{teacher.path} blends runs that share no fold, so its labels would leak into every student's score.\n"
        "Blend runs on the same folds, or train one student without a score: --data.fold all.",
    )
    recipe = on_pool = pin_backbone_and_epochs(recipe, out, data.document_count)
    if pool_epochs:
        on_pool = replace(recipe, model=replace(recipe.model, schedule_epochs=None)).with_epochs(pool_epochs)
    stage = {"pool_epochs": pool_epochs, "pool_hash": pool.corpus.fingerprint()}
    teachers = [teacher, *(Run(out.path / "rounds" / str(number)) for number in range(1, rounds))]

    def plan(run: Run, parent: Run, rounds: int, earlier: list[Run]) -> Plan:
        return plan_folds(
            PseudoLabelKind.name,
            run,
            recipe.to_config(),
            data,
            models,
            parents=[parent],
            stage={"rounds": rounds} | stage | backbone_weights(recipe.model.backbone),
            details=StudentDetails(pool.counts),
            against={f"round {number}" if number else "teacher": other for number, other in enumerate(earlier)},
        )

    whole = plan(out, teacher, rounds, teachers)
    if not out.started:
        check_trainable(recipe, data)
    with building(whole) as work:
        if out.finished:
            return out
        for number in range(1, rounds):
            with building(plan(teachers[number], teachers[number - 1], 1, teachers[:number])) as earlier_work:
                _train_round(earlier_work, on_pool, recipe, data, teachers[number - 1], pool, at_once)
            _log_score(teachers[number], number, rounds)
        _train_round(work, on_pool, recipe, data, teachers[-1], pool, at_once)
    _log_score(out, rounds, rounds)
    return out


def _train_round(
    work: Work, on_pool: Recipe, recipe: Recipe, data: TrainingData, teacher: Run, pool: Pool, at_once: int
) -> None:
    """Each fold trains by `on_pool` in a folder of its own, of which only the logs are kept, and then by `recipe`."""
    run, pending = work.run, work.pending
    first = {fold: FoldFolder(run.path / f"fold-{fold}-pool") for fold in run.models}
    rows = {fold: pool.corpus.usable for fold in pending if not first[fold].finished}
    on_soft_labels = {
        f"Fold {fold}": FoldJob(on_pool, data, fold, first[fold], SoftLabelled.of(pool.corpus, values), validates=False)
        for fold, values in soft_labels(work, recipe, teacher, pool.corpus, rows).items()
    }
    launch.launch(on_soft_labels, run.unfinished, at_once)
    on_true_labels = {
        f"Fold {fold}": FoldJob(recipe, data, fold, run.fold(fold), start_from=first[fold].model) for fold in pending
    }
    launch.launch(on_true_labels, run.unfinished, at_once)
    for folder in first.values():
        shutil.rmtree(folder.model, ignore_errors=True)


def _log_score(run: Run, number: int, rounds: int) -> None:
    if (score := run.metrics.get(run.target.metric)) is not None:
        log.info("Round %d of %d: out-of-fold %s %.4f", number, rounds, run.target.metric, score)
