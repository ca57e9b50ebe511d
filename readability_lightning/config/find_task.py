"""Telling from a table's columns which task it is for."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import yaml

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError
from readability_lightning.core.settings import DataSettings
from readability_lightning.core.table import Table, loose
from readability_lightning.core.task import Task
from readability_lightning.data.tables import Source, labelled_source, read_table
from readability_lightning.scoring.inputs import reading_settings
from readability_lightning.tasks import get_task, task_names

ROWS = 200
"""Enough to tell."""


def column_settings() -> set[str]:
    """The `data.*` settings with which any task reads a table."""
    return {key for name in task_names() for key in reading_settings(get_task(name))} - {"path"}


def find_task(source: Source, written: dict[str, str]) -> Task:
    """`written` are some of `column_settings`, as on the command line."""
    given = {key: _list_or_text(value) for key, value in written.items()}
    tasks = [task for task in map(get_task, task_names()) if given.keys() <= set(reading_settings(task))]
    table = read_table(labelled_source(source), set().union(*(task.known_names(given) for task in tasks)))
    return first_that_reads(tasks, replace(table, cells=table.cells[:ROWS]), given)[0]


def _list_or_text(value: str) -> object:
    with suppress(yaml.YAMLError):
        parsed = yaml.load(value, yaml.BaseLoader)
        if isinstance(parsed, list) and all(isinstance(item, str) for item in parsed):
            return parsed
    return value


def first_that_reads(tasks: list[Task], table: Table, given: dict[str, Any]) -> tuple[Task, DataSettings, Corpus]:
    """Tasks are tried by the number of their columns that the table has. The first that can read it, and that its
    rows suit, is chosen. If none can read it, the first says why.
    """
    names, named = set(map(loose, table.cells)), {*given, *(["target_column"] if "soft_label_columns" in given else [])}

    def fit(task: Task) -> tuple[int, int]:
        having = sum(key in named or bool(names & set(map(loose, usual))) for key, usual in task.columns.items())
        return -having, len(task.columns)

    errors, unsuited = [], []
    for task in sorted(tasks, key=fit):
        try:
            numbers = {key: kind(given[key]) for key, kind in DataSettings.SPLIT.items() if key in given}
            settings = task.data_settings(**given | numbers)
        except (ValueError, TypeError) as error:
            raise UserError(f"A --data setting is not a number: {error}") from None
        try:
            table.chosen.clear()
            corpus = task.read(table, settings, labelled=False)
            if len(tasks) == 1 or task.suits(corpus, table, settings):
                return task, settings, corpus
        except UserError as error:
            errors.append(error)
            continue
        unsuited.append((task, settings))
    if not unsuited:
        raise errors[0]
    task, settings = unsuited[0]
    table.chosen.clear()
    return task, settings, task.read(table, settings, labelled=False)
