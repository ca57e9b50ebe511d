"""Training one fold, from pretrained weights to a finished fold folder."""

import shutil
import time
from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd
import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.loggers import TensorBoardLogger

from readability_lightning.core.errors import Failure, require
from readability_lightning.core.task import Blueprint, Task
from readability_lightning.data.folds import Fold, training_rows, validation_rows
from readability_lightning.data.labelled import Labelled
from readability_lightning.nn import pretrained
from readability_lightning.nn.network import save_network
from readability_lightning.runs.atomic import write_csv, write_json
from readability_lightning.runs.claim import fold_lock
from readability_lightning.runs.folder import FoldFolder
from readability_lightning.training.callbacks.monitor import Monitor
from readability_lightning.training.callbacks.progress import Progress
from readability_lightning.training.callbacks.resume import STATE, saved_step
from readability_lightning.training.cli import TrainingCLI
from readability_lightning.training.datamodule import DataModule
from readability_lightning.training.module import Module


def assemble(cli: TrainingCLI, task: Task, data: Labelled, folds: np.ndarray, fold: Fold) -> tuple[Module, DataModule]:
    """Load the backbone and tokenise the data. Nothing is written."""
    settings, corpus, seed = cli.model_settings, data.corpus, cli.config.seed_everything
    training, validation = training_rows(folds, fold), validation_rows(folds, fold)
    config = pretrained.load_config(settings.backbone, settings.backbone_dropout)
    tokenizer = pretrained.load_tokenizer(settings.backbone)
    kinds = corpus.units["kind"].to_numpy(str)
    facts = task.learn_facts(
        corpus.take(training), data.true[training], sorted(map(str, set(kinds))), settings, tokenizer
    )
    blueprint = Blueprint(settings, data.true.shape[1], facts, tokenizer)
    torch.manual_seed(seed)
    network = task.network_class(pretrained.load_weights(settings.backbone, config), blueprint)
    network.backbone.prepare_training(settings)
    examples = task.encode(corpus, blueprint)
    datamodule = DataModule(
        cli.data_settings,
        network,
        [example for example in examples if training[example.rows[0]]],
        [example for example in examples if validation[example.rows[0]]],
        data.true,
        seed,
    )
    return task.module_class(network, data.target, data.true, kinds).train(), datamodule


def train_fold(
    cli: TrainingCLI, module: Module, datamodule: DataModule, ids: np.ndarray, folder: FoldFolder, line: int = 0
) -> None:
    """Train or continue the fold, on every rank."""
    trainer = _trainer(cli, folder, line, validates=bool(datamodule.evaluation))
    with fold_lock(folder) if trainer.is_global_zero else nullcontext():
        if folder.finished:  # by another job, while this one was loading
            return
        state, started = folder.unfinished / STATE, time.monotonic()
        try:
            trainer.fit(module, datamodule, ckpt_path=state if state.exists() else None, weights_only=True)
        except SystemExit:  # Lightning's answer to Ctrl-C and SIGTERM; the latter with status 0
            raise Failure("Training was stopped. Repeat the command to continue it.") from None
        except torch.OutOfMemoryError:
            raise Failure(
                "The GPU ran out of memory. With a new --out, lower --data.batch_size and raise "
                "--trainer.accumulate_grad_batches, or add --model.gradient_checkpointing true."
            ) from None
        require(trainer.global_step, "No training step was taken. Check --trainer.max_epochs and the limits.")
        if trainer.is_global_zero:
            _finish(cli, trainer, module, ids, folder, time.monotonic() - started)


def _trainer(cli: TrainingCLI, folder: FoldFolder, line: int, validates: bool) -> Trainer:
    given, monitor = cli.config.trainer, Monitor(cli.resolved())
    # The monitor's clock starts before AWP's pass.
    callbacks: list[Callback] = [monitor, *cli.training_callbacks()]
    if given.enable_progress_bar is not False:
        callbacks.append(Progress(folder.path.name.replace("-", " "), line, monitor))
    overrides: dict[str, Any] = {} if validates else {"limit_val_batches": 0}
    if given.logger in (None, True):
        # Points that a killed attempt logged after its last save are logged again.
        step = saved_step(folder.unfinished)
        overrides["logger"] = TensorBoardLogger(
            folder.logs, name="", version="", default_hp_metric=False, purge_step=step and step + 1, flush_secs=20
        )
    return cli.new_trainer(callbacks, default_root_dir=folder.unfinished, **overrides)


def _finish(
    cli: TrainingCLI, trainer: Trainer, module: Module, ids: np.ndarray, folder: FoldFolder, seconds: float
) -> None:
    last = module.latest
    step, kept = cli.config_init.best_checkpoint.restore(trainer, module)
    module.eval().network.settle()
    save_network(module.network, folder.model)
    for which, predictions in {"kept": kept, "last": last}.items():
        if predictions:
            table = pd.DataFrame(predictions.values, columns=module.target.columns)
            table.insert(0, "id", ids[predictions.rows], allow_duplicates=True)
            write_csv(folder.predictions(which), table)
    write_json(folder.record, {"steps": trainer.global_step, "kept_step": step, "seconds": round(seconds, 1)})
    shutil.rmtree(folder.unfinished, ignore_errors=True)
