"""TensorBoard's view of a fold, and the check that its loss stays finite."""

import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from matplotlib.figure import Figure
from torch.utils.tensorboard.summary import hparams

from readability_lightning.core.errors import Failure
from readability_lightning.core.nested import flatten
from readability_lightning.training.module import DIVERGED
from readability_lightning.visuals.plots import plots_for

MOST_SKIPPED = 10
"""Steps in a row with a non-finite fp16 loss at which the training counts as diverged."""


class Monitor(Callback):
    """Every curve is by optimiser step, and training losses are means over all ranks since the last point."""

    def __init__(self, config: Mapping[str, object]) -> None:
        self._settings = flatten(config)
        self.loss = float("nan")
        self._step, self._started = 0, 0.0
        self._this_step: dict[str, Any] = defaultdict(float)
        self._sums: dict[str, float] = defaultdict(float)
        self._plotted = float("inf")
        self._skipped = 0

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        shown = {k: v if isinstance(v, int | float) else str(v) for k, v in self._settings.items() if v is not None}
        for logger in trainer.loggers if trainer.is_global_zero else []:
            if isinstance(logger, TensorBoardLogger):  # its own method would add a made-up point to the metric's curve
                for summary in hparams(shown, {pl_module.headline: 0}):
                    logger.experiment.file_writer.add_summary(summary, trainer.global_step)
            else:
                logger.log_hyperparams(shown)

    def on_train_batch_start(self, trainer: Trainer, pl_module: Any, batch: Any, batch_idx: int) -> None:
        self._step, self._started = trainer.global_step, time.perf_counter()

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        accumulate = trainer.accumulate_grad_batches
        for name, term in outputs.items():  # Lightning has already divided "loss"
            self._this_step[name] += term if name == "loss" else term / accumulate
        self._this_step["tokens"] += len(batch.token_window) * trainer.world_size
        if trainer.global_step > self._step:
            self._end_step(trainer, pl_module)
        self._sums["seconds"] += time.perf_counter() - self._started
        step = trainer.global_step
        every = trainer.log_every_n_steps  # type: ignore[attr-defined]
        due = step > self._step and every and (step % every == 0 or step == trainer.estimated_stepping_batches)
        if due and "steps" in self._sums:
            self._log_training(trainer, pl_module)

    def _end_step(self, trainer: Trainer, pl_module: Any) -> None:
        values = [torch.as_tensor(v, dtype=torch.float32, device=pl_module.device) for v in self._this_step.values()]
        means = trainer.strategy.reduce(torch.stack(values), reduce_op="mean")
        step = dict(zip(self._this_step, means.tolist(), strict=True))
        self._this_step.clear()
        if not means.isfinite().all():
            self._skip_or_stop(trainer)
            return
        self.loss, self._skipped = step["loss"], 0
        for name, value in (step | {"steps": 1}).items():
            self._sums[name] += value

    def _skip_or_stop(self, trainer: Trainer) -> None:
        """In fp16 a batch may overflow, and the gradient scaler then leaves the weights as they were."""
        self._skipped += 1
        scaler = getattr(trainer.precision_plugin, "scaler", None)
        lasting = self._skipped >= min(MOST_SKIPPED, trainer.estimated_stepping_batches)
        # Each skipped step halves the scale, so frequent ones bring it to where gradients round to 0.
        if scaler is None or lasting or scaler.get_scale() < 1:
            raise Failure(f"The loss turned NaN or infinite at step {trainer.global_step}.\n{DIVERGED}")

    def _log_training(self, trainer: Trainer, pl_module: Any) -> None:
        sums = self._sums
        steps, speed = sums.pop("steps"), sums.pop("tokens") / sums.pop("seconds")
        scalars = {f"train/{name}": total / steps for name, total in sums.items()}
        scalars |= {"train/tokens_per_second": speed, "train/gradient_norm": float(pl_module.gradient_norm)}
        scalars |= {f"lr/{group['name']}": group["lr"] for group in trainer.optimizers[0].param_groups}
        sums.clear()
        for logger in trainer.loggers:
            logger.log_metrics(scalars, trainer.global_step)

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        if trainer.sanity_checking or not trainer.is_global_zero:
            return
        scalars = {name: value for name, value in flatten(pl_module.metrics, "val/", "/").items() if value is not None}
        improved = pl_module.score < self._plotted  # a plot at every validation would cost more than some do
        self._plotted = min(self._plotted, pl_module.score)
        draw = next(iter(plots_for(pl_module.target).values()), None)
        for logger in trainer.loggers:
            logger.log_metrics(scalars, trainer.global_step)
            if improved and draw and isinstance(logger, TensorBoardLogger):
                figure = Figure(figsize=(5, 5), layout="constrained")
                draw(figure.subplots(), pl_module.true[pl_module.latest.rows], pl_module.latest.values)
                logger.experiment.add_figure("val/predicted_against_true", figure, trainer.global_step)
