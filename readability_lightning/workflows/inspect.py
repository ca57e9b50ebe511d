"""The `inspect` command."""

from typing import Any

import numpy as np
import pandas as pd

from readability_lightning.config.find_task import first_that_reads
from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.settings import DataSettings
from readability_lightning.core.task import Task
from readability_lightning.data.documents import with_file_problems
from readability_lightning.data.folds import split
from readability_lightning.data.labelled import labelled_rows
from readability_lightning.data.linking import find_groups
from readability_lightning.data.structure import length_matters
from readability_lightning.data.tables import Source, read_table
from readability_lightning.scoring.inputs import reading_settings
from readability_lightning.tasks import get_task, task_names


def inspect(file: Source, *, task: str | None = None, data: dict[str, Any] | None = None) -> dict[str, Any]:
    """Show what is read from a file, and what is wrong with it.

    Args:
        file: A table, a folder of texts, or - for standard input.
        task: By default, the task whose columns the file has.
        data: Columns and folds, as for training: --data.text_column body --data.folds 3.
    """
    given, tasks = data or {}, [get_task(name) for name in ([task] if task else task_names())]
    allowed = {name: {*reading_settings(get_task(name)), *DataSettings.SPLIT} for name in task_names()}
    fitting = [candidate for candidate in tasks if given.keys() <= allowed[candidate.name]]
    require(fitting, f"Not all of {some(given)} apply here. These do: {some(sorted(allowed[tasks[0].name]), 30)}.")
    table = read_table(file, set().union(*(candidate.known_names(given) for candidate in fitting)))
    chosen, settings, corpus = first_that_reads(fitting, table, given)
    found: dict[str, Any] = {"file": table.name, "task": chosen.name, "rows": len(corpus), "unit": chosen.unit}
    try:
        corpus = chosen.read(table, settings, labelled=True)
    except UserError as error:
        found["cannot_train"] = str(error)
    corpus = with_file_problems(corpus, table)
    usable = corpus.take(corpus.usable)
    texts, ids = usable.unit_texts(), corpus.units["id"]
    chosen_columns = [name for names in table.chosen.values() for name in np.atleast_1d(names)]
    kinds, lacking = usable.units["kind"], corpus.units[~corpus.usable].groupby("problem", sort=False)["id"]
    found |= {
        "columns": table.chosen,
        "other_columns": [name for name in table.cells if name not in chosen_columns],
        "documents": len(usable.documents()),
        "words_a_row": _lengths(texts),
        "words_a_document": _lengths([usable.texts[document] for document in usable.documents()]),
        "types": kinds[kinds != ""].value_counts().to_dict(),
        "problems": {problem: rows.tolist() for problem, rows in lacking},
        "repeated_ids": ids[ids.duplicated()].unique().tolist(),
        "duplicates": _duplicates(usable),
    }
    return found if "cannot_train" in found else found | _training(chosen, corpus, settings)


def _lengths(texts: list[str]) -> dict[str, int]:
    words = [len(text.split()) for text in texts] or [0]
    return {"least": min(words), "median": round(float(np.median(words))), "most": max(words)}


def _duplicates(corpus: Corpus) -> list[list[str]]:
    """For each set of duplicate or near-duplicate documents, the id of a row of each document."""
    firsts = corpus.units.assign(similar=find_groups(corpus).similar).drop_duplicates("document")
    repeated = firsts[firsts["similar"].duplicated(keep=False)]
    return [rows.tolist() for _, rows in repeated.groupby("similar", sort=False)["id"]]


def _training(task: Task, corpus: Corpus, settings: DataSettings) -> dict[str, Any]:
    """What training would make of the rows, and the error at which it would stop."""
    found: dict[str, Any] = {"unlabelled": corpus.units["id"][~corpus.labelled].tolist()}
    for rows in (corpus, corpus.take(corpus.usable)):  # the second still shows the targets, if some rows are broken
        try:
            data = labelled_rows(task, rows)
            found["targets"] = data.target.spread(data.true)
            found["essays"] = length_matters(data.corpus, data.true)
            folds, groups, _ = split(data.corpus, data.target.strata(data.true), settings)
        except UserError as error:
            found.setdefault("cannot_train", str(error))
            continue
        means = pd.DataFrame(data.true, columns=data.target.true_columns).groupby(folds).mean().replace(np.nan, None)
        found["groups"] = len(np.unique(groups))
        found["folds"] = [
            {"fold": k, "rows": int((folds == k).sum()), **row} for k, row in means.to_dict("index").items()
        ]
        break
    return found
