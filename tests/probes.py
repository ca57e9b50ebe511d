"""Callbacks that tests add to a run through `--trainer.callbacks`."""

import json
import os
import signal
from pathlib import Path

import torch
from lightning.pytorch import Callback
from lightning.pytorch.plugins import MixedPrecision


class Record(Callback):
    """Appends each rank's batches, validations and final weights to files."""

    def __init__(self, folder: str):
        self.folder = Path(folder)

    def _write(self, trainer, **event):
        self.folder.mkdir(exist_ok=True)
        with (self.folder / f"rank-{trainer.global_rank}.jsonl").open("a") as file:
            file.write(json.dumps({"step": trainer.global_step, **event}) + "\n")

    def on_train_batch_end(self, trainer, pl_module, outputs, batch, batch_idx):
        rates = [group["lr"] for group in trainer.optimizers[0].param_groups]
        self._write(trainer, rows=batch.rows.tolist(), weight=batch.weight, lr=max(rates))

    def on_validation_end(self, trainer, pl_module):
        rows, values, summaries = (array.tolist() for array in pl_module.latest)
        self._write(trainer, score=pl_module.score, validated=rows, values=values, summaries=summaries)

    def on_train_end(self, trainer, pl_module):
        self._write(trainer, checksum=sum(p.double().sum().item() for p in pl_module.parameters()))


class Stop(Callback):
    """Ends the process as a batch starts, unless `marker` shows that it has done so before."""

    def __init__(self, marker: str, epoch: int, batch: int, how: str = "raise"):
        self.marker, self.place, self.how = Path(marker), (epoch, batch), how

    def on_train_batch_start(self, trainer, pl_module, batch, batch_idx):
        if (trainer.current_epoch, batch_idx) == self.place and not self.marker.exists():
            self.marker.touch()
            if self.how == "raise":
                raise KeyboardInterrupt
            os.kill(os.getpid(), getattr(signal, self.how))


class StopEarly(Callback):
    """Asks to stop, as `max_time` does."""

    def __init__(self, step: int):
        self.step = step

    def on_train_batch_end(self, trainer, pl_module, outputs, batch, batch_idx):
        trainer.should_stop = trainer.global_step == self.step


class ScaledHalf(MixedPrecision):
    """Real fp16 with a scaler. On a CPU, Lightning's `16-mixed` is bf16."""

    SCALE = 1024.0

    def __init__(self):
        super().__init__("16-mixed", "cpu", torch.amp.GradScaler("cpu", init_scale=self.SCALE))


def add(name, **settings):
    return "--trainer.callbacks+=" + json.dumps({"class_path": name, "init_args": settings}, default=str)


def events(folder, key, rank=0):
    lines = (Path(folder) / f"rank-{rank}.jsonl").read_text().splitlines()
    return [event for event in map(json.loads, lines) if key in event]
