"""Reading new data the way a run read its training data."""

from dataclasses import fields
from typing import Any

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.table import Table
from readability_lightning.core.task import Task
from readability_lightning.data.tables import Source, read_table


def reading_settings(task: Task) -> list[str]:
    """The `data.*` settings that say where and how a table is read."""
    paths = set(task.data_settings.PATHS) - {"folds_file"}
    names = [field.name for field in fields(task.data_settings)]
    return [name for name in names if name in paths or name.endswith(("_column", "_columns"))]


def check_given(task: Task, given: dict[str, Any]) -> None:
    known = reading_settings(task)
    unknown = given.keys() - known
    require(not unknown, f"--data.{min(unknown, default='')} does not apply here. These do: {some(known, 30)}.")


def remembered_columns(trained: dict[str, Any], table: Table) -> dict[str, Any]:
    """The column names that training used, where the table has them."""

    def present(value: str | list[str]) -> bool:
        return all(table.find(name) is not None for name in ([value] if isinstance(value, str) else value))

    return {
        key: value
        for key, value in trained.items()
        if key.endswith(("_column", "_columns")) and value and (present(value) or (key, value) == ("id_column", "row"))
    }


def read_like(
    task: Task, trained: dict[str, Any], source: Source, given: dict[str, Any], labelled: bool, option: str = "data"
) -> Corpus:
    """`given` settings override the remembered ones. Errors call them `--<option>.*`."""
    try:
        check_given(task, given)
        table = read_table(source)
        remembered = remembered_columns(trained, table)
        if labelled and trained["target_column"]:  # another column of ratings is not the one that was learnt
            remembered["target_column"] = trained["target_column"]
        return task.read(table, task.data_settings(**remembered | given), labelled)
    except UserError as error:
        raise UserError(str(error).replace("--data.", f"--{option}.")) from None
