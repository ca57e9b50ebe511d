"""One progress bar for a whole fold."""

from typing import Any

from lightning.pytorch import Callback, Trainer

from readability_lightning.training.callbacks.monitor import Monitor
from readability_lightning.visuals.progress import progress_bar


class Progress(Callback):
    def __init__(self, label: str, line: int, monitor: Monitor) -> None:
        """`line` places the bar below those of folds that run beside this one."""
        self._label, self._line, self._monitor = label, line, monitor
        self._bar: Any = None
        self._validation = ""

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        step = trainer.global_step
        self._bar = progress_bar(
            f"{self._label}, resumed" if step else self._label,
            int(trainer.estimated_stepping_batches),
            "step",
            initial=step,
            position=self._line,
            disable=not trainer.is_global_zero,
        )

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        if trainer.global_step > self._bar.n:
            self._show()
            self._bar.update(trainer.global_step - self._bar.n)

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        if not trainer.sanity_checking:
            self._validation = f", val {pl_module.target.metric} {pl_module.score:.4g}"
            self._show()

    def _show(self) -> None:
        self._bar.set_postfix_str(f"loss {self._monitor.loss:.3f}{self._validation}", refresh=False)

    def on_train_end(self, trainer: Trainer, pl_module: Any) -> None:
        self._bar.close()

    def on_exception(self, trainer: Trainer, pl_module: Any, exception: BaseException) -> None:
        if self._bar is not None:
            self._bar.close()
