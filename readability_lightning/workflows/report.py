"""The `report` command."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError, first_line, require
from readability_lightning.data.labelled import training_table
from readability_lightning.data.tables import PathLike
from readability_lightning.reporting.runs import Subject, write_report
from readability_lightning.runs.atomic import publishing
from readability_lightning.runs.folder import Run
from readability_lightning.runs.training_data import reread
from readability_lightning.scoring.inputs import check_given, with_kept
from readability_lightning.scoring.outputs import check_output
from readability_lightning.scoring.raters import Breakdown, Names
from readability_lightning.tasks import get_task
from readability_lightning.workflows.evaluate import evaluate as evaluate_model

log = logging.getLogger(__name__)


def report(
    runs: Sequence[PathLike],
    *,
    out: PathLike,
    evaluate: PathLike | None = None,
    by: Names = (),
    second_rater: Names = (),
    first_rater: Names = (),
    data: dict[str, Any] | None = None,
) -> Path:
    """Write one self-contained HTML page on the scores, agreement, curves and errors of runs.

    Args:
        runs: One or several finished runs.
        out: The .html file to write.
        evaluate: A table of new, labelled rows to measure each run on too.
        by: A column of subgroups, as for `evaluate`. It may be repeated.
        second_rater: The column of a second rater's ratings, as for `evaluate`.
        first_rater: The first rater's column, as for `evaluate`.
        data: Where the runs' data is now, if it has moved: --data.path. The page quotes the worst rows from it.
    """
    opened = [Run.open(run) for run in ([runs] if isinstance(runs, str | os.PathLike) else runs)]
    page, given = Path(out).expanduser(), data or {}
    require(page.suffix.lower() in (".html", ".htm"), f"The report is a web page, so {page} must end in .html.")
    check_output(page, opened, [given.get("path"), evaluate])
    for run in opened:
        run.refuse_if_exported()
        run.verify((".csv",))
    short = [run.path.resolve().name for run in opened]
    names = short if len(set(short)) == len(short) else [str(run.path) for run in opened]
    asked, subjects = Breakdown.of(by, second_rater, first_rater), []
    tables: dict[str | None, Corpus | None] = {}
    for name, run in zip(names, opened, strict=True):
        if tables.get(key := run.manifest.data_hash) is None:
            tables[key] = _training_rows(run, given, asked, optional=bool(evaluate))
        corpus = tables[key]
        subjects.append(
            Subject(name, run, corpus, asked.within([] if corpus is None or corpus.kept is None else list(corpus.kept)))
        )
        if evaluate:
            found = evaluate_model(run, evaluate, by=by, second_rater=second_rater, first_rater=first_rater)
            subjects[-1].evidence = {f"new rows, from {Path(evaluate).name}": found} | subjects[-1].evidence
    with publishing(page) as file:
        write_report(subjects, file)
    return page


def _training_rows(run: Run, given: dict[str, Any], asked: Breakdown, optional: bool) -> Corpus | None:
    """With the columns that are `asked` for. If those are `optional`, the table may lack them."""
    task = get_task(run.manifest.task)
    check_given(task, given)
    settings = replace(run.data_settings(task), **given)
    try:
        corpus = reread(task, run, settings).corpus
    except UserError as error:
        if asked.columns and not optional:
            raise
        log.warning("%s The page will lack the texts and their lengths.", first_line(error))
        return None
    if not asked.columns:
        return corpus
    table = training_table(task, settings, labelled=True)
    return with_kept(corpus, table, [name for name in asked.columns if not optional or table.find(name) is not None])
