"""Tables that a Python call gives in memory. Child processes, resuming and later stages read them from a file."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from readability_lightning.core.errors import require
from readability_lightning.data.tables import PathLike, read_table
from readability_lightning.runs.atomic import replacing
from readability_lightning.runs.claim import ELSEWHERE, check_usable, run_lock
from readability_lightning.runs.folder import Run
from readability_lightning.runs.stored import reading

FOLDER = "dataframes"


def saved_frames(
    out: PathLike, tables: dict[str, Any], holds_runs: bool = False, may_change: bool = False
) -> dict[str, Any]:
    """`tables` with each one in memory replaced by the path of its copy under `out`.

    Args:
        out: The folder of a run or a pipeline.
        tables: By option: a path, a table in memory, or None.
        holds_runs: The folder's runs are its subfolders, and it may hold other files.
        may_change: The tables replace any that a started run has.
    """
    run = Run(out)
    frames = {name: _cells(table) for name, table in tables.items() if not isinstance(table, str | os.PathLike | None)}
    if not frames:
        return tables
    if not holds_runs or run.path.is_file():
        check_usable(run)
    run.path.mkdir(parents=True, exist_ok=True)
    if not any(run.path.iterdir()):  # marks the folder as ours, so that a call with a mistake does not block it
        Path(run_lock(run).lock_file).touch()
    files = {name: run.path / FOLDER / f"{name}.parquet" for name in frames}
    changed = [name for name, file in files.items() if not (file.exists() and _holds(file, frames[name]))]
    for name in [] if may_change else changed:
        # Nothing is built on a pipeline's test rows, and it may gain a pool.
        built_on = name != "test" and files[name].exists() and any(Run(path).started for path in run.path.iterdir())
        require(
            not (run.started or built_on), f"{run.path} holds a run on another table than this `{name}`. {ELSEWHERE}"
        )
    for name in changed:
        _write(frames[name], files[name])
    return tables | files


def _cells(table: Any) -> pd.DataFrame:
    """As text, the way the reader sees them. A named index, such as the ids, becomes a column."""
    if isinstance(table, pd.DataFrame) and (named := [n for n in table.index.names if n and n not in table]):
        table = table.reset_index(named)
    return read_table(table).cells


def _holds(file: Path, cells: pd.DataFrame) -> bool:
    import pyarrow.parquet

    with reading(file), pyarrow.parquet.ParquetFile(file) as saved:
        return bool(saved.read().equals(_arrow(cells)))


def _arrow(cells: pd.DataFrame) -> Any:
    import pyarrow

    columns = [pyarrow.array(column.tolist(), pyarrow.large_string()) for _, column in cells.items()]
    return pyarrow.Table.from_arrays(columns, names=list(cells))


def _write(cells: pd.DataFrame, file: Path) -> None:
    import pyarrow.parquet

    with replacing(file, f"-{os.getpid()}") as draft:
        pyarrow.parquet.write_table(_arrow(cells), draft)
