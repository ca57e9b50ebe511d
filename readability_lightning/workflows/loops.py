"""`validate`, `test` and `predict`: one fold's model. A network runs in Lightning's loops, with any `--trainer.*`."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError, require
from readability_lightning.data.folds import Fold, validation_rows
from readability_lightning.runs.folder import Run
from readability_lightning.scoring.inputs import reading_settings
from readability_lightning.scoring.loading import load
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
    corpus = scorer.screen(scorer.read_given(given, labelled=command != "predict"))
    if command != "predict":
        corpus = _rows_to_measure(command, run, fold, corpus)
    require(corpus.usable.any(), f"{corpus.source} has no row that can be scored.")
    true = None if command == "predict" else scorer.target.parse(corpus)
    trainer = cli.bare_trainer
    if isinstance(scorer, NetworkScorer):
        network = scorer.network(fold)
        module = task.module_class(network, scorer.target, true, corpus.kinds)
        datamodule = DataModule(cli.data_settings, network, [], task.encode(corpus, network.blueprint), true)
        options = {"return_predictions": False} if command == "predict" else {"verbose": False}
        getattr(trainer, command)(module, datamodule=datamodule, **options)
        values = np.full((len(corpus), len(scorer.target.columns)), np.nan)
        values[module.latest.rows] = module.latest.values
    else:
        values = load(run, str(trainer.strategy.root_device)).values(corpus, fold)
    if not trainer.is_global_zero:
        return None
    if true is None:
        return scorer.table(corpus, values)
    rows = ~np.isnan(values[:, 0])
    return {
        **scorer.target.metrics(true[rows], values[rows], corpus.kinds[rows]),
        "rows": int(rows.sum()),
        "fold": fold,
    }


def _rows_to_measure(command: str, run: Run, fold: Fold, corpus: Corpus) -> Corpus:
    seen, saved, hashes = set.union(*run.seen()), run.folds, pd.Index(corpus.text_hashes)
    if command == "validate":
        rows = hashes.isin(saved["text_hash"][validation_rows(saved["fold"].to_numpy(), fold)])
        require(rows.any(), f"{corpus.source} has none of the validation rows of fold {fold}.")
    else:
        rows = ~hashes.isin(seen)
        require(
            rows.any(),
            f"The model was trained or validated on every row of {corpus.source}.\n"
            "Name other labelled rows with --data.path, or train with --data.holdout.",
        )
    return corpus.take(rows & corpus.labelled & corpus.usable)
