"""Reading a table for training."""

import logging
from dataclasses import asdict, dataclass

import numpy as np

from readability_lightning.core.corpus import NO_TEXT, Corpus
from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.settings import DataSettings
from readability_lightning.core.table import Table
from readability_lightning.core.targets import Target
from readability_lightning.core.task import Task
from readability_lightning.data.groups import check_groups
from readability_lightning.data.labels import check_labels
from readability_lightning.data.tables import is_stream, labelled_source, read_table

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelled:
    """Rows that all have a label and can all be scored."""

    corpus: Corpus
    target: Target
    true: np.ndarray
    unlabelled: list[str]
    """Ids of the table's rows that were left out for want of a label."""
    textless: list[str]
    """And of those without a text."""

    @property
    def kinds(self) -> list[str]:
        return sorted(map(str, set(self.corpus.kinds)))


def training_table(task: Task, settings: DataSettings, labelled: bool = False) -> Table:
    if settings.path is None:
        raise UserError("Nothing to train on. Name a table with --data.path.")
    require(
        not is_stream(settings.path),
        "Training reads its data again for each fold and on resuming, so it cannot come from a pipe. Save it first.",
    )
    return read_table(labelled_source(settings.path) if labelled else settings.path, task.known_names(asdict(settings)))


def read_labelled(task: Task, settings: DataSettings, learnt: Target | None = None) -> Labelled:
    """`learnt` is the target of a run that was trained on this table. Its labels and groups are not checked again."""
    corpus = task.read(training_table(task, settings, labelled=True), settings, labelled=True)
    require(
        learnt or not settings.group_column or (corpus.units["group"].str.strip() != "").any(),
        f"{corpus.source}: the group column {settings.group_column!r} is empty. Check --data.group_column.",
    )
    data = labelled_rows(task, corpus, learnt)
    for ids, lack in ((data.unlabelled, "label"), (data.textless, "text")):
        if ids:
            log.warning("%s: left out %d rows without a %s: %s.", data.corpus.source, len(ids), lack, some(ids))
    return data


def labelled_rows(task: Task, corpus: Corpus, learnt: Target | None = None) -> Labelled:
    if learnt is None:
        require(not corpus.objection, corpus.objection)
        check_groups(corpus)
    has_label, has_text = corpus.labelled, (corpus.units["problem"] != NO_TEXT).to_numpy()
    require(has_label.any(), f"{corpus.source}: the column {some(corpus.labels)} is empty. Check --data.target_column.")
    require((has_label & has_text).any(), f"{corpus.source}: no labelled row has a text. Check --data.text_column.")
    unlabelled, textless = (corpus.units["id"][rows].tolist() for rows in (~has_label, has_label & ~has_text))
    corpus = corpus.take(has_label & has_text)
    broken = corpus.units[~corpus.usable]
    if len(broken):
        lines = [f"  line {row.Index}, id {some([row.id])}: {row.problem}" for row in broken[:5].itertuples()]
        counted = f"{task.counted(corpus).sum()} {'rows' if task.unit == 'row' else 'texts'}"
        heading = f"{corpus.source}: {len(broken)} of {counted} cannot be trained on."
        raise UserError("\n".join([heading, *lines, "Correct or remove them."]))
    ids = corpus.units["id"]
    require(
        ids.is_unique,
        f"{corpus.source} repeats the id {some(ids[ids.duplicated()].unique())}.\n"
        "Name a column of unique ids with --data.id_column, or number the rows with --data.id_column row.",
    )
    if learnt is None:
        check_labels(corpus)
    target = learnt or task.learn_target(corpus)
    return Labelled(corpus, target, target.parse(corpus), unlabelled, textless)
