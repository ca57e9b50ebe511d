"""The `report` command."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from readability_lightning.core.errors import UserError, first_line, require
from readability_lightning.data.tables import PathLike
from readability_lightning.reporting.runs import Subject, write_report
from readability_lightning.runs.atomic import publishing
from readability_lightning.runs.folder import Run
from readability_lightning.runs.training_data import reread
from readability_lightning.scoring.inputs import check_given
from readability_lightning.scoring.outputs import check_output
from readability_lightning.tasks import get_task

log = logging.getLogger(__name__)


def report(runs: Sequence[PathLike], *, out: PathLike, data: dict[str, Any] | None = None) -> Path:
    """Write one self-contained HTML page on the scores, curves and errors of runs.

    Args:
        runs: One or several finished runs.
        out: The .html file to write.
        data: Where the runs' data is now, if it has moved: --data.path. The page quotes the worst rows from it.
    """
    opened = [Run.open(run) for run in ([runs] if isinstance(runs, str | os.PathLike) else runs)]
    page, given = Path(out).expanduser(), data or {}
    require(page.suffix.lower() in (".html", ".htm"), f"The report is a web page, so {page} must end in .html.")
    check_output(page, opened, [given.get("path")])
    for run in opened:
        run.refuse_if_exported()
        run.verify((".csv",))
    short = [run.path.resolve().name for run in opened]
    names = short if len(set(short)) == len(short) else [str(run.path) for run in opened]
    texts: dict[str | None, list[str] | None] = {}
    for run in opened:
        if not texts.get(run.manifest.data_hash):
            texts[run.manifest.data_hash] = _texts(run, given)
    with publishing(page) as file:
        write_report(
            [Subject(n, run, texts[run.manifest.data_hash]) for n, run in zip(names, opened, strict=True)], file
        )
    return page


def _texts(run: Run, given: dict[str, Any]) -> list[str] | None:
    task = get_task(run.manifest.task)
    check_given(task, given)
    try:
        return reread(task, run, replace(run.data_settings(task), **given)).corpus.unit_texts()
    except UserError as error:
        log.warning("%s The page will lack the texts and their lengths.", first_line(error))
        return None
