"""Training steps: our `fit` and transformers' `Trainer`, on the same backbone and rows, with every layer trained.

Each is timed from its first step to its last, with its batching and logging, and without loading or validating.
"""

import gc
import tempfile
import time

import torch
import transformers
from lightning.pytorch import Callback

from readability_lightning.config.request import Options, Request
from readability_lightning.nn.device import without_cudnn_attention
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.training.callbacks.monitor import Monitor
from readability_lightning.training.fold import FoldJob
from readability_lightning.training.trainer import new_trainer, training_callbacks


class Clock:
    """Ignores the first `skip` steps."""

    def __init__(self, skip):
        self.skip, self.times = skip, []

    def tick(self):
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.times.append(time.perf_counter())

    @property
    def seconds(self):
        return self.times[-1] - self.times[self.skip]


def _fresh():
    gc.collect()
    if torch.cuda.is_available():
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()


def ours(task, table, backbone, batch, *options, skip=0):
    """Seconds for one epoch on the task's default network."""
    _fresh()
    clock = Clock(skip)

    class Ticking(Callback):
        def on_train_start(self, *args):
            clock.tick()

        def on_train_batch_end(self, *args):
            clock.tick()

    with tempfile.TemporaryDirectory() as scratch:
        table.to_csv(f"{scratch}/train.csv", index=False)
        args = [
            f"--task={task}",
            f"--data.path={scratch}/train.csv",
            f"--model.backbone={backbone}",
            f"--out={scratch}/run",
        ]
        args += ["--data.fold=all", "--data.folds=2", f"--data.batch_size={batch}", "--trainer.max_epochs=1", *options]
        recipe, given = Request.from_command_line("fit", args).parse(Options)
        rows = TrainingData.read(recipe.task, recipe.data, given.run)
        module, data = FoldJob(recipe, rows, "all", given.run.fold("all")).assemble()
        callbacks = [Monitor(recipe.to_config()), *training_callbacks(recipe), Ticking()]
        with without_cudnn_attention():
            new_trainer(recipe.trainer, callbacks, default_root_dir=scratch, limit_val_batches=0).fit(module, data)
    return clock.seconds


def trainer(texts, labels, backbone, batch, tuned, contexts=None, skip=0, **arguments):
    """Seconds for one epoch. Tuned means no dropout, and batches grouped by length."""
    _fresh()
    clock = Clock(skip)

    class Ticking(transformers.TrainerCallback):
        def on_train_begin(self, *args, **more):
            clock.tick()

        def on_step_end(self, *args, **more):
            clock.tick()

    tokenizer = transformers.AutoTokenizer.from_pretrained(backbone)
    dropout = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0} if tuned else {}
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        backbone, num_labels=1 if isinstance(labels[0], float) else max(labels) + 1, dtype=torch.float32, **dropout
    )
    encoded = tokenizer(texts, contexts, truncation=True, max_length=512)
    rows = [{"labels": label, **{key: values[i] for key, values in encoded.items()}} for i, label in enumerate(labels)]
    with tempfile.TemporaryDirectory() as scratch:
        settings = transformers.TrainingArguments(
            scratch,
            per_device_train_batch_size=batch,
            num_train_epochs=1,
            train_sampling_strategy="group_by_length" if tuned else "random",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            **arguments,
        )
        peer = transformers.Trainer(
            model, settings, train_dataset=rows, processing_class=tokenizer, callbacks=[Ticking()]
        )
        peer.remove_callback(transformers.PrinterCallback)
        with without_cudnn_attention():  # or building its kernels would take most of so short a run
            peer.train()
    return clock.seconds
