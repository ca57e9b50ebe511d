"""The `evaluate` command."""

from typing import Any

from readability_lightning.core.errors import require
from readability_lightning.data.tables import PathLike, Source
from readability_lightning.kinds import load
from readability_lightning.scoring.measuring import measure_unseen
from readability_lightning.scoring.raters import Breakdown, Names


def evaluate(
    model: PathLike,
    labelled: Source,
    *,
    by: Names = (),
    second_rater: Names = (),
    first_rater: Names = (),
    data: dict[str, Any] | None = None,
    device: str | None = None,
    precision: str | None = None,
) -> dict[str, Any]:
    """Measure a model on labelled rows, leaving out those it trained on and their near-duplicates.

    Args:
        model: A finished run.
        labelled: A table with the true ratings.
        by: A column of subgroups, such as gender, to measure one by one. It may be repeated.
        second_rater: The column of a second rater's ratings. With several targets, one for each, or TARGET=COLUMN.
        first_rater: The first rater's column, if the target is not that but the raters' sum or resolved rating.
        data: How to read the table, such as --data.target_column grade.
        device: A torch device such as cpu or cuda:1. By default, a GPU if there is one.
        precision: 32-true, bf16-mixed or 16-mixed. By default, the training's on a GPU that has it, and else 32-true.
    """
    require("path" not in (data or {}), "--data.path does not apply here. Name the table after the model.")
    scorer, asked = load(model, device, precision), Breakdown.of(by, second_rater, first_rater)
    corpus = scorer.read(labelled, data or {}, labelled=True, keep=asked.columns)
    return measure_unseen(scorer, corpus, scorer.values, asked)
