"""Training one fold, from pretrained weights to a finished fold folder."""

import shutil
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.loggers import TensorBoardLogger

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import Failure, require
from readability_lightning.core.task import Blueprint, Task
from readability_lightning.data.folds import Fold, Split, training_rows, validation_rows
from readability_lightning.data.labelled import Labelled
from readability_lightning.nn import pretrained
from readability_lightning.nn.network import Network, save_network
from readability_lightning.runs.atomic import write_json, write_values
from readability_lightning.runs.claim import working_on
from readability_lightning.runs.folder import FoldFolder
from readability_lightning.training.callbacks.monitor import Monitor
from readability_lightning.training.callbacks.progress import Progress
from readability_lightning.training.callbacks.resume import STATE, saved_step
from readability_lightning.training.cli import TrainingCLI
from readability_lightning.training.datamodule import DataModule
from readability_lightning.training.module import Learner, Module


def build_network(
    cli: TrainingCLI, task: Task, data: Labelled, training: np.ndarray, network_class: type[Network]
) -> Network:
    """On pretrained weights, with facts from the `training` rows."""
    settings, corpus = cli.model_settings, data.corpus
    config = pretrained.load_config(settings.backbone, settings.backbone_dropout)
    tokenizer = pretrained.load_tokenizer(settings.backbone)
    facts = task.learn_facts(corpus.take(training), data.true[training], data.kinds, settings, tokenizer)
    torch.manual_seed(cli.config.seed_everything)
    blueprint = Blueprint(settings, data.true.shape[1], facts, tokenizer)
    return network_class(pretrained.load_weights(settings.backbone, config), blueprint)


def assemble(
    cli: TrainingCLI,
    task: Task,
    data: Labelled,
    split: Split,
    fold: Fold,
    lesson: tuple[Corpus, np.ndarray] | None = None,
) -> tuple[Module, DataModule]:
    """Load the backbone and tokenise the data. A lesson's rows and soft labels take the training rows' place."""
    corpus, true, folds = data.corpus, data.true, split.folds
    training, validation = training_rows(folds, fold), validation_rows(folds, fold)
    network = build_network(cli, task, data, training, task.network_class)
    network.backbone.prepare_training(cli.model_settings)
    if lesson:
        corpus, true = Corpus.joined([corpus, lesson[0]]), np.vstack([true, lesson[1]])
        training, validation = np.arange(len(corpus)) >= len(folds), np.pad(validation, (0, len(lesson[0])))
    examples = task.encode(corpus, network.blueprint)
    datamodule = DataModule(
        cli.data_settings,
        network,
        [example for example in examples if training[example.rows[0]]],
        [example for example in examples if validation[example.rows[0]]],
        true,
        cli.config.seed_everything,
    )
    module = task.module_class(network, data.target, data.true, data.corpus.kinds)
    module.groups, module.trace = split.groups, task.trace if task.traced else None
    return module.train(), datamodule


def train(
    cli: TrainingCLI,
    module: Learner,
    datamodule: DataModule,
    folder: FoldFolder,
    save: Callable[[Trainer], dict[str, Any]],
    line: int = 0,
) -> None:
    """Train or continue, on every rank. The first then calls `save`, which may add to the fold's record."""
    trainer = _trainer(cli, folder, line, validates=bool(datamodule.evaluation))
    with working_on(folder.path) if trainer.is_global_zero else nullcontext():
        if folder.finished:  # by another job, while this one was loading
            return
        state, started = folder.unfinished / STATE, time.monotonic()
        try:
            trainer.fit(module, datamodule, ckpt_path=state if state.exists() else None, weights_only=True)
        except SystemExit:  # Lightning's answer to Ctrl-C and SIGTERM; the latter with status 0
            raise Failure("Training was stopped. Repeat the command to continue it.") from None
        require(trainer.global_step, "No training step was taken. Check --trainer.max_epochs and the limits.")
        if trainer.is_global_zero:
            record = {"steps": trainer.global_step, "seconds": round(time.monotonic() - started, 1)}
            write_json(folder.record, record | save(trainer))
            shutil.rmtree(folder.unfinished, ignore_errors=True)


def train_fold(
    cli: TrainingCLI, module: Module, datamodule: DataModule, ids: np.ndarray, folder: FoldFolder, line: int = 0
) -> None:
    def save(trainer: Trainer) -> dict[str, Any]:
        best = cli.config_init.best_checkpoint
        step = best.restore(trainer, module)
        module.eval().network.settle()
        save_network(module.network, folder.model)
        if last := module.latest:
            kept = best.out_of_fold(trainer, last)
            write_values(folder.predictions("kept"), ids[kept.rows], kept.values, module.target.columns)
            write_values(folder.predictions("last"), ids[last.rows], last.values, module.target.columns)
            if width := kept.traces.shape[1]:
                write_values(folder.traces, ids[kept.rows], kept.traces, list(map(str, range(width))))
        return {"kept_step": step}

    train(cli, module, datamodule, folder, save, line)


def _trainer(cli: TrainingCLI, folder: FoldFolder, line: int, validates: bool) -> Trainer:
    given, monitor = cli.config.trainer, Monitor(cli.resolved())
    # The monitor's clock starts before AWP's pass.
    callbacks: list[Callback] = [monitor, *cli.training_callbacks()]
    if not cli.quiet:
        callbacks.append(Progress(folder.path.name.replace("-", " "), line, monitor))
    overrides: dict[str, Any] = {} if validates else {"limit_val_batches": 0}
    if given.logger is not False:  # `report` reads our curves, so a user's loggers go beside ours
        # Points that a killed attempt logged after its last save are logged again.
        step = saved_step(folder.unfinished)
        ours = TensorBoardLogger(
            folder.logs, name="", version="", default_hp_metric=False, purge_step=step and step + 1, flush_secs=20
        )
        theirs = cli.config_init.trainer.logger
        overrides["logger"] = [
            ours,
            *([] if theirs in (None, True) else theirs if isinstance(theirs, list) else [theirs]),
        ]
    return cli.new_trainer(callbacks, default_root_dir=folder.unfinished, **overrides)
