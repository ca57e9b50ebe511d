"""`validate`, `test` and `predict`: one fold's network in Lightning's own loops, with any `--trainer.*` setting."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError, require
from readability_lightning.data.folds import Fold, training_rows, validation_rows
from readability_lightning.nn.network import load_network
from readability_lightning.runs.folder import Run
from readability_lightning.scoring.scorer import Scorer
from readability_lightning.training.cli import TrainingCLI
from readability_lightning.training.datamodule import DataModule
from readability_lightning.workflows.configs import expand, option_value


def loop_command(command: str, args: list[str]) -> dict[str, Any] | pd.DataFrame | None:
    """Metrics, or for `predict` a table. Only the first rank gets them."""

    def add_options(parser: Any) -> None:
        parser.add_argument("--out", type=str, help="The finished run. Nothing is written to it.")

    if {"-h", "--help"} & set(args):
        TrainingCLI(command, *expand(args), add_options)
    out = option_value(args, "--out")
    if out is None:
        raise UserError(f"Name the finished run with --out: {command} --out RUN [--data.path FILE].")
    scorer = Scorer(Run.open(out))
    run, task, trained = scorer.run, scorer.task, scorer.run.config["data"]
    # The run's config is not parsed, since Lightning would import any class path in it.
    cli = TrainingCLI(command, *expand([f"--task={task.name}", *args]), add_options)
    models = run.manifest["models"]
    fold = cli.data_settings.fold if option_value(args, "--data.fold") else models[0]
    require(fold in models, f"{run.path} has no model for fold {fold}. Its folds are {models}.")

    defaults = asdict(task.data_settings())
    given = {key: value for key, value in asdict(cli.data_settings).items() if value != defaults[key]}
    if "path" not in given:
        given = {key: trained[key] for key in task.data_settings.PATHS} | given
    network = load_network(task, run.fold(fold).model)
    corpus = task.screen(scorer.read(given["path"], given, labelled=command != "predict"), network.blueprint)
    if command != "predict":
        corpus = _rows_to_measure(command, run, fold, corpus)
    require(corpus.usable.any(), f"{corpus.source} has no row that can be scored.")
    true = None if command == "predict" else scorer.target.parse(corpus)
    module = task.module_class(network, scorer.target, true, corpus.units["kind"].to_numpy(str))
    datamodule = DataModule(cli.data_settings, network, [], task.encode(corpus, network.blueprint), true)
    trainer = cli.new_trainer([], logger=False)
    options = {"return_predictions": False} if command == "predict" else {"verbose": False}
    getattr(trainer, command)(module, datamodule=datamodule, **options)
    if not trainer.is_global_zero:
        return None
    if command != "predict":
        return {**module.metrics, "rows": len(module.latest.rows), "fold": fold}
    values = np.full((len(corpus), len(scorer.target.columns)), np.nan)
    values[module.latest.rows] = module.latest.values
    return scorer.table(corpus, values)


def _rows_to_measure(command: str, run: Run, fold: Fold, corpus: Corpus) -> Corpus:
    saved = run.folds

    def among(rows: np.ndarray) -> np.ndarray:
        return np.isin(corpus.text_hashes, saved["text_hash"][rows].to_numpy(str))

    folds = saved["fold"].to_numpy()
    if command == "validate":
        rows = among(validation_rows(folds, fold))
        require(rows.any(), f"{corpus.source} has none of the validation rows of fold {fold}.")
    else:
        rows = ~among(training_rows(folds, fold) | validation_rows(folds, fold))
        require(
            rows.any(),
            f"The model was trained or validated on every row of {corpus.source}.\n"
            "Name other labelled rows with --data.path, or train with --data.holdout.",
        )
    return corpus.take(rows & corpus.labelled & corpus.usable)
