"""`score`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from readability_lightning.core.errors import require
from readability_lightning.data.tables import PathLike, locate, text_files
from readability_lightning.runs.atomic import write_csv
from readability_lightning.scoring.loading import load

log = logging.getLogger(__name__)


def score(
    model: PathLike,
    inputs: Sequence[PathLike],
    *,
    out: PathLike | None = None,
    submission: bool = False,
    data: dict[str, Any] | None = None,
    device: str | None = None,
) -> pd.DataFrame:
    """Score new texts: one row for each input row, in order.

    Args:
        model: A finished run.
        inputs: Tables, .txt files of one text each, or folders of those.
        out: The CSV file to write, in place of standard output.
        submission: Write exactly Kaggle's columns.
        data: How to read the inputs, such as --data.text_column body.
        device: A torch device such as cpu or cuda:1. By default, a GPU if there is one.
    """
    scorer = load(model, device)
    inputs = [inputs] if isinstance(inputs, str | Path) else inputs
    corpora = [scorer.read(source, data or {}) for source in inputs]
    if out is not None:
        read = [*(corpus.source for corpus in corpora), scorer.run.config["data"]["path"]]
        _check_output(Path(out), list(map(locate, read)), scorer.run.path)
    table = pd.concat(map(scorer.predict_corpus, corpora), ignore_index=True)
    if len(problems := table["problem"][table["problem"] != ""]):
        log.warning("%d of %d rows were not scored. The first: %s.", len(problems), len(table), problems.iloc[0])
    if submission:
        table = table[[scorer.task.id_column, *scorer.target.columns]].rename(columns=scorer.task.submission_names)
    if out is not None:
        write_csv(Path(out).resolve(), table)
    return table


def _check_output(out: Path, inputs: list[Path], run: Path) -> None:
    require(out.is_file() or not out.exists(), f"{out} is not a file. Leave out --out to write to standard output.")
    inputs = [*inputs, *(file for path in inputs if path.is_dir() for file in [*text_files(path), path / "train.csv"])]
    same = out.exists() and any(path.exists() and out.samefile(path) for path in inputs)
    require(not same, f"{out} is an input or the training data. Choose another --out.")
    inside = out.resolve().is_relative_to(run.resolve())
    require(not inside, f"{out} is in the run's folder, which is never changed. Choose another --out.")
