"""What students need of their teacher: a pool that it can score, and its soft labels.

The student of fold k is only ever taught by the teacher's model of fold k, which saw no label of that fold.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require
from readability_lightning.core.recipe import Recipe
from readability_lightning.data.folds import Fold
from readability_lightning.data.pool import Pool, clean_pool
from readability_lightning.data.tables import Source
from readability_lightning.kinds import load
from readability_lightning.kinds.auto.long_texts import RateDetails, RateScorer
from readability_lightning.runs.atomic import write_values
from readability_lightning.runs.building import Work
from readability_lightning.runs.folder import Run
from readability_lightning.runs.stored import read_rows
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.scoring.inputs import read_like
from readability_lightning.training.trainer import bare_trainer
from readability_lightning.visuals.progress import progress_bar

CPU_CHUNK, ACCELERATOR_CHUNK = 512, 8192
"""Documents labelled together, and so the most that a kill loses."""


def check_teaches(teacher: Run, fold: Fold | None) -> None:
    require(
        fold in (None, "all", *teacher.models),
        f"{teacher.path} has no model that left out fold {fold}. It has those of the folds {teacher.numbered_folds}.",
    )


def read_pool(teacher: Run, data: TrainingData, source: Source, given: dict[str, Any]) -> Pool:
    """Read it as the teacher's table was read, but with the `data.*` settings in `given`."""
    scorer = load(teacher)
    pool = read_like(data.task, scorer.data_settings, source, given, False, "pool_data")
    return clean_pool(scorer.screen(pool), data.corpus)


def soft_labels(
    work: Work, recipe: Recipe, teacher: Run, texts: Corpus, rows: Mapping[Fold, np.ndarray]
) -> dict[Fold, np.ndarray]:
    """For each fold, (N, K): the labels that the teacher's model of that fold gives the mask `rows` of `texts`, or NaN.

    The labels are saved in the fold's folder, so that a resumed student goes on with the same.
    """
    files = {fold: work.run.fold(fold).soft_labels for fold in rows}
    if folds := [fold for fold in rows if not files[fold].exists()]:
        wanted = np.any(list(rows.values()), axis=0)
        for fold, values in _label(work, recipe, teacher, texts, folds, wanted).items():
            values[~rows[fold]] = np.nan
            write_values(files[fold], texts.units["id"].to_numpy(), values, teacher.target.columns)
    return {fold: read_rows(file).iloc[:, 1:].to_numpy(float) for fold, file in files.items()}


def _label(
    work: Work, recipe: Recipe, teacher: Run, texts: Corpus, folds: list[Fold], wanted: np.ndarray
) -> dict[Fold, np.ndarray]:
    """For each fold, (N, K), with NaN outside the mask `wanted`."""
    trainer = bare_trainer(recipe.trainer)
    device = trainer.strategy.root_device
    # A student's fp16 is not passed on, since a teacher that trained without it may overflow.
    precision = "bf16-mixed" if trainer.precision == "bf16-mixed" else None
    scorer = load(teacher) if teacher.exported else load(teacher, str(device), precision)
    if isinstance(scorer, RateScorer) and work.run.details(RateDetails).long_texts:
        scorer = scorer.without_rates()  # the student applies them itself, and would count them twice
    size = CPU_CHUNK if device.type == "cpu" else ACCELERATOR_CHUNK
    documents = [rows for rows in texts.documents().values() if wanted[rows[0]]]
    labels = {fold: np.full((len(texts), len(scorer.target.columns)), np.nan) for fold in folds}

    def label(rows: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(map(str, folds), scorer.values_by_fold(scorer.screen(texts.take(rows)), folds), strict=True))

    with progress_bar("labelling", len(documents), "text", disable=recipe.trainer.quiet) as bar:
        for start in range(0, len(documents), size):
            rows = np.concatenate(chunk := documents[start : start + size])
            saved = work.once(f"labels-{start}-{start + len(chunk)}", partial(label, rows))
            for fold in folds:
                labels[fold][rows] = saved[str(fold)]
            bar.update(len(chunk))
    return labels
