"""One call of `Trainer.fit` that can be resumed, for a fold or for pre-training."""

import shutil
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from lightning.pytorch import Callback, Trainer
from lightning.pytorch.loggers import TensorBoardLogger

from readability_lightning.core.errors import Failure, require
from readability_lightning.core.recipe import Recipe
from readability_lightning.jobs import launch
from readability_lightning.nn import hub
from readability_lightning.nn.device import without_cudnn_attention
from readability_lightning.runs.atomic import write_json
from readability_lightning.runs.claim import working_on
from readability_lightning.runs.folder import FoldFolder, Run
from readability_lightning.runs.model_spec import load_spec
from readability_lightning.runs.warm_start import network_of
from readability_lightning.training.callbacks.monitor import Monitor
from readability_lightning.training.callbacks.progress import Progress
from readability_lightning.training.callbacks.resume import STATE, saved_step
from readability_lightning.training.datamodule import DataModule
from readability_lightning.training.module import Learner
from readability_lightning.training.trainer import new_trainer, training_callbacks


def pin_backbone_and_epochs(recipe: Recipe, run: Run, documents: int) -> Recipe:
    """The recipe as `run` stores it, and trains with it, on this many documents. This may ask the hub.

    A hub backbone is named as NAME@COMMIT, so that every fold has the same files. If the recipe leaves the epochs open
    and they come to more than one, they stay open, so that a student does not repeat a large pool as often.
    """
    if (settled := recipe.with_epochs_for(documents)).trainer.max_epochs == 1:
        recipe = settled
    if recipe.model.start_from:
        source = load_spec(recipe.task, network_of(Run.open(recipe.model.start_from))).settings
        return replace(recipe, model=replace(recipe.model, backbone=source.backbone, layers=source.layers))
    recorded = run.config.get("model", {}).get("backbone", "") if run.started else ""
    continued = recipe.model.backbone in (recorded, hub.split_revision(recorded)[0])
    return recipe.with_backbone(recorded if continued else hub.pinned(recipe.model.backbone))


def fit(
    recipe: Recipe,
    module: Learner,
    datamodule: DataModule,
    folder: FoldFolder,
    save: Callable[[Trainer], dict[str, Any]],
) -> None:
    """Train or continue, on every rank. The first then calls `save`, whose result goes into fold.json."""
    trainer = _trainer(recipe, folder, validates=bool(datamodule.evaluation))
    with working_on(folder.path) if trainer.is_global_zero else nullcontext():
        if folder.finished:  # by another job, while this one was loading
            return
        state, started = folder.unfinished / STATE, time.monotonic()
        try:
            with without_cudnn_attention():
                trainer.fit(module, datamodule, ckpt_path=state if state.exists() else None, weights_only=True)
        except SystemExit:  # Lightning's answer to Ctrl-C and SIGTERM; the latter with status 0
            raise Failure("Training was stopped. Repeat the command to continue it.") from None
        require(trainer.global_step, "No training step was taken. Check --trainer.max_epochs and the limits.")
        if trainer.is_global_zero:
            record = {"steps": trainer.global_step, "seconds": round(time.monotonic() - started, 1)}
            write_json(folder.record, record | save(trainer))
            shutil.rmtree(folder.unfinished, ignore_errors=True)


def _trainer(recipe: Recipe, folder: FoldFolder, validates: bool) -> Trainer:
    monitor = Monitor(recipe.to_config())
    # The monitor's clock starts before AWP's pass.
    callbacks: list[Callback] = [monitor, *training_callbacks(recipe)]
    if not recipe.trainer.quiet:
        callbacks.append(Progress(folder.path.name.replace("-", " "), launch.slot() or 0, monitor))
    logger = None
    if recipe.trainer.others.get("logger") is not False:  # `report` reads our curves, so other loggers go beside ours
        # Points that a killed attempt logged after its last save are logged again.
        step = saved_step(folder.unfinished)
        logger = TensorBoardLogger(
            folder.logs, name="", version="", default_hp_metric=False, purge_step=step and step + 1, flush_secs=20
        )
    overrides = {} if validates else {"limit_val_batches": 0}
    return new_trainer(recipe.trainer, callbacks, logger, default_root_dir=folder.unfinished, **overrides)
