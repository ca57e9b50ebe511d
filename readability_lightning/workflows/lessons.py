"""A teacher's soft labels, from the stage that makes them to the child process that trains on them.

The student of fold k is only ever taught by the teacher's model of fold k, which saw no label of that fold.
"""

from functools import partial

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.progress import progress_bar
from readability_lightning.data.folds import Fold
from readability_lightning.runs.atomic import write_json, write_values
from readability_lightning.runs.folder import Run
from readability_lightning.runs.steps import once
from readability_lightning.runs.stored import read_json, read_rows
from readability_lightning.scoring.loading import load
from readability_lightning.workflows.plan import Plan

LESSON = "lesson.json"
CPU_CHUNK, ACCELERATOR_CHUNK = 512, 8192
"""Documents labelled together, and so the most that a kill loses."""


def set_lessons(plan: Plan, teacher: Run, texts: Corpus, rows: dict[Fold, np.ndarray]) -> None:
    """For each fold, have that fold's teacher label its `rows` of `texts`."""
    run = plan.run
    write_json(run.unfinished / LESSON, texts.to_json())
    if folds := [fold for fold in rows if not run.fold(fold).soft_labels.exists()]:
        for fold, values in _labels(plan, teacher, texts, folds, np.any(list(rows.values()), axis=0)).items():
            values[~rows[fold]] = np.nan
            write_values(run.fold(fold).soft_labels, texts.units["id"].to_numpy(), values, plan.data.target.columns)


def _labels(plan: Plan, teacher: Run, texts: Corpus, folds: list[Fold], wanted: np.ndarray) -> dict[Fold, np.ndarray]:
    trainer = plan.cli.bare_trainer
    device = trainer.strategy.root_device
    # A student's fp16 is not passed on, since a teacher that trained without it may overflow.
    scorer = load(teacher, str(device), "bf16-mixed" if trainer.precision == "bf16-mixed" else None)
    size = CPU_CHUNK if device.type == "cpu" else ACCELERATOR_CHUNK
    documents = [rows for rows in texts.documents().values() if wanted[rows[0]]]
    labels = {fold: np.full((len(texts), plan.data.true.shape[1]), np.nan) for fold in folds}

    def label(rows: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(map(str, folds), scorer.values_by_fold(scorer.screen(texts.take(rows)), folds), strict=True))

    with progress_bar("labelling", len(documents), "text", disable=plan.cli.quiet) as bar:
        for start in range(0, len(documents), size):
            rows = np.concatenate(chunk := documents[start : start + size])
            saved = once(plan.run, f"labels-{start}-{start + len(chunk)}", partial(label, rows))
            for fold in folds:
                labels[fold][rows] = saved[str(fold)]
            bar.update(len(chunk))
    return labels


def read_lesson(run: Run, fold: Fold) -> tuple[Corpus, np.ndarray]:
    """The rows that this fold's student learns from, and their (N, K) soft labels."""
    values = read_rows(run.fold(fold).soft_labels).iloc[:, 1:].to_numpy(float)
    taught = ~np.isnan(values[:, 0])
    return Corpus.from_json(read_json(run.unfinished / LESSON)).take(taught), values[taught]
