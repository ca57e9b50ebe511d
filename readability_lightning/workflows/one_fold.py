"""`validate`, `test` and `predict`: one fold's model, run with any `--trainer.*` settings."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import pandas as pd

from readability_lightning.config.request import Options, Request
from readability_lightning.core.errors import UserError, require
from readability_lightning.kinds import kind_of, load
from readability_lightning.scoring.inputs import reading_settings
from readability_lightning.scoring.measuring import measure_unseen, measure_validation
from readability_lightning.training.loops import Loop


@dataclass(frozen=True)
class OneFoldOptions(Options):
    USAGE: ClassVar[str] = "--out RUN [--data.path FILE] [--data.fold K] [--trainer.setting VALUE ...]"

    out: str = ""
    """The finished run. Nothing is written to it."""


def command(request: Request) -> dict[str, Any] | pd.DataFrame | None:
    """Metrics, or for `predict` a table. Only the first rank gets them."""
    name, out = request.command, request.value("out")
    if request.wants_help:
        request.parse(OneFoldOptions)
    if out is None:
        raise UserError(f"Name the finished run with --out: {name} --out RUN [--data.path FILE].")
    scorer = load(out)
    run, task = scorer.run, scorer.task
    run.refuse_if_exported()
    # The run's own config is not parsed, since Lightning would import any class that it names.
    recipe, _ = replace(request, configs=[{"task": task.name}, *request.configs]).parse(OneFoldOptions)
    models = run.models or ["all"]
    fold = recipe.data.fold if request.value("data.fold") else models[0]
    require(fold in models, f"{run.path} has no model for fold {fold}. Its folds are {models}.")

    given = {key: value for key in reading_settings(task) if (value := getattr(recipe.data, key))}
    corpus, loop = scorer.read_given(given, labelled=name != "predict"), Loop(name, recipe)
    predict = partial(kind_of(run).predict_in_loop, scorer, fold=fold, loop=loop)
    if name == "predict":
        corpus = scorer.screen(corpus)
        require(corpus.usable.any(), f"{corpus.source} has no row that can be scored.")
        result = scorer.scored(corpus, predict(corpus)).table
    elif name == "test":
        result = measure_unseen(scorer, corpus, predict) | {"fold": fold}
    else:
        result = measure_validation(scorer, corpus, predict, fold) | {"fold": fold}
    return result if loop.trainer.is_global_zero else None
