"""Reading a table for training."""

import logging
from dataclasses import dataclass

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.settings import DataSettings
from readability_lightning.core.targets import Target
from readability_lightning.core.task import Task
from readability_lightning.data.tables import read_table

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelled:
    """Rows that all have a label and can all be scored."""

    corpus: Corpus
    target: Target
    true: np.ndarray
    unlabelled: list[str]
    """Ids of the table's rows that were left out for want of a label."""

    @property
    def kinds(self) -> list[str]:
        return sorted(map(str, set(self.corpus.kinds)))


def read_labelled(task: Task, settings: DataSettings) -> Labelled:
    if settings.path is None:
        raise UserError("No table to train on. Name one with --data.path.")
    corpus = task.read(read_table(settings.path), settings, labelled=True)
    unlabelled = corpus.units["id"][~corpus.labelled].tolist()
    corpus = corpus.take(corpus.labelled)
    require(len(corpus), f"{corpus.source}: the column {some(corpus.labels)} is empty. Check --data.target_column.")
    broken = corpus.units[~corpus.usable]
    if len(broken):
        lines = [f"  line {row.Index}, id {some([row.id])}: {row.problem}" for row in broken[:5].itertuples()]
        heading = f"{corpus.source}: {len(broken)} of {len(corpus)} rows cannot be trained on."
        raise UserError("\n".join([heading, *lines, "Correct or remove them."]))
    ids = corpus.units["id"]
    require(
        ids.is_unique,
        f"{corpus.source} repeats the id {some(ids[ids.duplicated()].unique())}.\n"
        "Name a column of unique ids with --data.id_column, or number the rows with --data.id_column row.",
    )
    target = task.learn_target(corpus)
    if unlabelled:
        log.warning("%s: left out %d rows without a label: %s.", corpus.source, len(unlabelled), some(unlabelled))
    return Labelled(corpus, target, target.parse(corpus), unlabelled)
