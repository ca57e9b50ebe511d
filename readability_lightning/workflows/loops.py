"""`validate`, `test` and `predict`: one fold's model. A network runs in Lightning's loops, with any `--trainer.*`."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError, require
from readability_lightning.scoring.inputs import reading_settings
from readability_lightning.scoring.loading import load
from readability_lightning.scoring.measuring import measure_unseen, measure_validation
from readability_lightning.scoring.neural import NetworkScorer
from readability_lightning.training.cli import TrainingCLI
from readability_lightning.training.datamodule import DataModule
from readability_lightning.workflows.configs import expand, option_value, wants_help


def loop_command(command: str, args: list[str]) -> dict[str, Any] | pd.DataFrame | None:
    """Metrics, or for `predict` a table. Only the first rank gets them."""

    def add_options(parser: Any) -> None:
        parser.add_argument("--out", type=str, help="The finished run. Nothing is written to it.")

    if wants_help(args):
        TrainingCLI(command, *expand(args), add_options)
    out = option_value(args, "--out")
    if out is None:
        raise UserError(f"Name the finished run with --out: {command} --out RUN [--data.path FILE].")
    scorer = load(out)
    scorer.run.refuse_if_exported()
    run, task = scorer.run, scorer.task
    # The run's config is not parsed, since Lightning would import any class path in it.
    cli = TrainingCLI(command, *expand([f"--task={task.name}", *args]), add_options)
    models = run.models or ["all"]
    fold = cli.data_settings.fold if option_value(args, "--data.fold") else models[0]
    require(fold in models, f"{run.path} has no model for fold {fold}. Its folds are {models}.")

    asked = asdict(cli.data_settings)
    given = {key: asked[key] for key in reading_settings(task) if asked[key]}
    corpus, trainer = scorer.read_given(given, labelled=command != "predict"), cli.bare_trainer

    def predict(rows: Corpus) -> np.ndarray:
        if not isinstance(scorer, NetworkScorer):
            return load(run, str(trainer.strategy.root_device), trainer.precision).values(rows, fold)
        true, values = np.full((2, len(rows), len(scorer.target.columns)), np.nan)
        if command != "predict":
            true[rows.labelled] = scorer.target.parse(rows.take(rows.labelled))
        network = scorer.network(fold)
        module = task.module_class(network, scorer.target, true, rows.kinds)
        datamodule = DataModule(cli.data_settings, network, [], task.encode(rows, network.blueprint), true)
        options = {"return_predictions": False} if command == "predict" else {"verbose": False}
        getattr(trainer, command)(module, datamodule=datamodule, **options)
        values[module.latest.rows] = module.latest.values
        return values

    if command == "predict":
        corpus = scorer.screen(corpus)
        require(corpus.usable.any(), f"{corpus.source} has no row that can be scored.")
        result = scorer.table(corpus, predict(corpus))
    elif command == "test":
        result = measure_unseen(scorer, corpus, predict) | {"fold": fold}
    else:
        result = measure_validation(scorer, corpus, predict, fold) | {"fold": fold}
    return result if trainer.is_global_zero else None
