"""A training command, parsed and checked before any model is loaded or file written."""

import argparse
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.task import Task
from readability_lightning.data.folds import HOLDOUT, Fold, Split, split
from readability_lightning.data.labelled import Labelled, read_labelled
from readability_lightning.runs import lineage
from readability_lightning.runs.claim import check_usable, claim, free_settings
from readability_lightning.runs.folder import Run
from readability_lightning.runs.indexes import load_indexes
from readability_lightning.training.cli import TrainingCLI
from readability_lightning.workflows.configs import expand, shipped_configs, wants_help
from readability_lightning.workflows.parents import reread

Options = Callable[[Any], None]
"""Adds a command's own options to the parser."""


def parse_settings(command: str, args: list[str], options: Options | None) -> tuple[Task, TrainingCLI, Run]:
    task, args = expand(args)

    def add_options(parser: Any) -> None:
        parser.add_argument("--out", type=str, help="The folder to write or continue.")
        parser.add_argument("--split_from", type=str, help=argparse.SUPPRESS)  # a parent process hands its split down
        if options:
            options(parser)

    if task is None and not wants_help(args):
        raise UserError(f"Choose a recipe with --config: one of {some(shipped_configs(), 20)}, or your own file.")
    cli = TrainingCLI(command, task, args, add_options)
    assert task is not None
    require(cli.config.out, "Name a folder for the run with --out.")
    return task, cli, Run(cli.config.out)


def _split_of(run: Run) -> Split:
    table = run.folds
    return Split(table["fold"].to_numpy(), table["group"].to_numpy(), load_indexes(run.path))


def _split(cli: TrainingCLI, run: Run, data: Labelled) -> Split:
    """A table is split once: child processes, and a command that continues a run, take that split over."""
    settings = cli.data_settings
    if cli.config.split_from:
        planned = Run(cli.config.split_from)
        unchanged = planned.manifest["data_hash"] == data.corpus.fingerprint()
        require(
            unchanged,
            f"{data.corpus.source} has changed since this command started. Restore it, and repeat the command.",
        )
        return _split_of(planned)
    # `claim` compares the settings that made the split, but it compares a folds file only through its folds.
    if run.started and not settings.folds_file and run.manifest["data_hash"] == data.corpus.fingerprint():
        return _split_of(run)
    return split(data.corpus, data.target.strata(data.true), settings)


@dataclass(frozen=True)
class Plan:
    cli: TrainingCLI
    task: Task
    data: Labelled
    split: Split
    models: list[Fold]
    """The folds that the finished run has a model for."""
    run: Run
    kind: str = "network"
    parents: Sequence[Run] = ()
    stage: dict[str, Any] = field(default_factory=dict)
    """What defines the run, besides its config and data."""

    @classmethod
    def parse(cls, command: str, args: list[str], options: Options | None = None, like: Run | None = None) -> "Plan":
        """`fit` plans one fold, and any other command all of them. `like` dictates the rows and their folds."""
        task, cli, run = parse_settings(command, args, options)
        if like:
            data, parts = reread(like, cli.data_settings), _split_of(like)
        else:
            data = read_labelled(task, cli.data_settings)
            parts = _split(cli, run, data)
        folds = parts.folds
        every: list[Fold] = list(range(folds.max() + 1))
        for option, chosen in {"--only": cli.config.get("only"), "--data.fold": cli.data_settings.fold}.items():
            require(chosen in (None, "all", *every), f"{option} is {chosen}, but the folds are 0 to {every[-1]}.")
        cli.settle_epochs(len(data.corpus.take(folds != HOLDOUT).documents()))
        return cls(cli, task, data, parts, [cli.data_settings.fold] if command == "fit" else every, run)

    @property
    def folds(self) -> np.ndarray:
        return self.split.folds

    @property
    def ids(self) -> np.ndarray:
        return self.data.corpus.units["id"].to_numpy()

    def folds_table(self) -> pd.DataFrame:
        """What folds.csv holds."""
        corpus = self.data.corpus
        table = pd.DataFrame({self.task.id_column: self.ids, "fold": self.folds, "text_hash": corpus.text_hashes})
        if any(self.data.kinds):
            table["type"] = corpus.kinds
        return table.assign(group=self.split.groups)

    def pending(self) -> list[Fold]:
        """The folds left to train. A new folder is claimed only later, so that a mistake leaves none behind."""
        if not self.run.started:
            check_usable(self.run)
            return self.models
        self.claim()
        return self.run.pending()

    def claim(self) -> None:
        """Start the run folder, or check that it holds this very run."""
        manifest = {
            "kind": self.kind,
            "task": self.task.name,
            "models": self.models,
            "target": self.data.target.to_json(),
            "data_hash": self.data.corpus.fingerprint(),
            "folds_hash": hashlib.sha256(self.folds.astype("<i8").tobytes()).hexdigest(),
            "parents": lineage.describe(self.parents),
            "stage": self.stage | lineage.backbone_weights(self.cli.model_settings.backbone),
        }
        tables = {"folds": self.folds_table()}
        if self.parents:
            tables["inherited"] = lineage.inherited(self.parents)
        claim(self.run, manifest, self.cli.resolved(), free_settings(self.task), self.split.indexes, **tables)
