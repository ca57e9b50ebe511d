"""Reading new data the way a run read its training data."""

from dataclasses import fields
from typing import Any

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require, some
from readability_lightning.core.settings import DataSettings
from readability_lightning.core.task import Task
from readability_lightning.data.tables import Source, read_table


def data_settings(task: Task, given: dict[str, Any]) -> DataSettings:
    known = [field.name for field in fields(task.data_settings)]
    unknown = given.keys() - known
    require(not unknown, f"There is no --data setting {some(unknown)}. The settings are {some(known, 30)}.")
    return task.data_settings(**given)


def read_like(task: Task, trained: dict[str, Any], source: Source, given: dict[str, Any], labelled: bool) -> Corpus:
    """Column names that training used apply where the table has them; `given` settings override."""
    table = read_table(source)

    def present(value: str | list[str]) -> bool:
        return all(table.find(name) is not None for name in ([value] if isinstance(value, str) else value))

    remembered = {
        key: value
        for key, value in trained.items()
        if key.endswith(("_column", "_columns")) and value and (present(value) or (key, value) == ("id_column", "row"))
    }
    if labelled and trained["target_column"]:  # another column of ratings is not the one that was learnt
        remembered["target_column"] = trained["target_column"]
    return task.read(table, data_settings(task, remembered | given), labelled)
