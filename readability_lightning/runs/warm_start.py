"""Warm starts: the run that `model.start_from` names, and keeping the texts that it has seen out of validation."""

import logging
from pathlib import Path

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError, require
from readability_lightning.core.recipe import Recipe
from readability_lightning.data.folds import ALWAYS_TRAIN, Split
from readability_lightning.runs import lineage
from readability_lightning.runs.folder import Run
from readability_lightning.runs.indexes import load_indexes, resembling_rows

log = logging.getLogger(__name__)

WHERE = "--model.start_from applies to auto, fit, cv, probe and features. Leave it out here."


def open_start(recipe: Recipe, out: Run) -> Run | None:
    if not recipe.model.start_from:
        return None
    start = lineage.open_parent(recipe.model.start_from, out)
    task = start.manifest.task
    require(task == recipe.task.name, f"{start.path} is a {task} run, and cannot start a {recipe.task.name} model.")
    return start


def network_of(start: Run) -> Path:
    """The folder of its first fine-tuned network."""
    for run in lineage.with_copies(start):
        for fold in sorted(run.models, key=lambda fold: fold != "all"):
            if run.fold(fold).model.is_dir():
                return run.fold(fold).model
    raise UserError(
        f"{start.path} has no fine-tuned network to start from.\n"
        "Adapt it with `auto` or `features`, which build on its predictions, or name a run of `fit` or `cv`."
    )


def without_seen(split: Split, corpus: Corpus, start: Run) -> Split:
    """A text whose label reached the earlier run would flatter the score, so its group only trains."""
    seen = resembling_rows(corpus, set().union(*start.seen()), start.path)
    folds = np.where(np.isin(split.groups, split.groups[seen]), ALWAYS_TRAIN, split.folds)
    require(
        set(split.folds.tolist()) <= set(folds.tolist()),
        f"{start.path} has seen {seen.sum()} of these {len(seen)} rows, which leaves too few for an honest score.\n"
        "Add other texts, or leave out --model.start_from. One run can learn several targets of the same texts.",
    )
    if seen.any():
        log.warning("%s has seen %d of these rows, so they train but do not validate.", start.path, seen.sum())
    indexes = {index.digest: index for index in [*split.indexes, *load_indexes(start.path)]}
    return Split(folds, split.groups, list(indexes.values()))
