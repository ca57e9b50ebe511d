"""A training command, parsed and checked before any model is loaded or file written."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.task import Task
from readability_lightning.data.folds import Fold, split
from readability_lightning.data.labelled import Labelled, read_labelled
from readability_lightning.runs.claim import claim
from readability_lightning.runs.folder import Run
from readability_lightning.training.cli import TrainingCLI
from readability_lightning.workflows.configs import expand, shipped_configs

# These change nothing that is learnt, so they may differ when a run is continued.
FREE_SETTINGS = {"resume.every", "trainer.enable_progress_bar", "trainer.log_every_n_steps"}


@dataclass(frozen=True)
class Plan:
    command: str
    cli: TrainingCLI
    task: Task
    data: Labelled
    folds: np.ndarray
    models: list[Fold]
    """The folds that the finished run has a model for."""
    run: Run

    @classmethod
    def parse(cls, command: str, args: list[str]) -> "Plan":
        task, args = expand(args)

        def add_options(parser: Any) -> None:
            parser.add_argument("--out", type=str, help="The run folder to write or continue.")
            if command == "cv":
                parser.add_argument("--jobs", type=int, default=1, help="Folds to train side by side.")
                parser.add_argument("--only", type=int, help="Train this fold alone. The last one finishes the run.")

        if task is None and not {"-h", "--help"} & set(args):
            raise UserError(f"Choose a recipe with --config: one of {some(shipped_configs(), 20)}, or your own file.")
        cli = TrainingCLI(command, task, args, add_options)
        assert task is not None
        require(cli.config.out, "Name a folder for the run with --out.")
        data = read_labelled(task, cli.data_settings)
        folds = split(data.corpus, data.target.strata(data.true), cli.data_settings)
        every: list[Fold] = list(range(folds.max() + 1))
        option, chosen = ("--only", cli.config.only) if command == "cv" else ("--data.fold", cli.data_settings.fold)
        require(chosen in (None, "all", *every), f"{option} is {chosen}, but the folds are 0 to {every[-1]}.")
        models = every if command == "cv" else [chosen]
        return cls(command, cli, task, data, folds, models, Run(Path(cli.config.out).expanduser()))

    def claim(self) -> None:
        """Start the run folder, or check that it holds this very run."""
        corpus = self.data.corpus
        manifest = {
            "kind": "network",
            "task": self.task.name,
            "models": self.models,
            "data_hash": corpus.fingerprint(),
            "folds_hash": hashlib.sha256(self.folds.astype("<i8").tobytes()).hexdigest(),
            "parents": [],
        }
        # Files are compared by their content, and the folds to train as `models`.
        free = FREE_SETTINGS | {f"data.{key}" for key in (*self.task.data_settings.PATHS, "fold")}
        folds = {self.task.id_column: corpus.units["id"], "fold": self.folds, "text_hash": corpus.text_hashes}
        claim(self.run, manifest, self.cli.resolved(), free, pd.DataFrame(folds))
