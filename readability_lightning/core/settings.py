"""The `data.*` and `model.*` settings of every task. A task subclasses them to add its own."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Literal, Self

from readability_lightning.core.errors import require
from readability_lightning.core.table import loose


def absolute(path: str) -> str:
    """A name that is no file, such as a hub model's, stays as it is."""
    return str(Path(path).expanduser().absolute()) if Path(path).expanduser().exists() else os.fspath(path)


@dataclass(frozen=True)
class DataSettings:
    """The table, its folds and its batches."""

    PATHS: ClassVar[tuple[str, ...]] = ("path", "folds_file")
    """The settings that name a file or a folder."""
    READING: ClassVar[tuple[str, ...]] = ()
    """The settings that say how a table is read, besides those of paths and columns."""
    SPLIT: ClassVar[dict[str, type]] = {
        "folds": int,
        "used_folds": int,
        "holdout": float,
        "split_seed": int,
        "folds_file": str,
    }
    """The settings that decide the folds."""

    path: str | None = None
    """The labelled table."""
    text_column: str | None = None
    """Column of the text to rate. Usual names are found without this."""
    target_column: str | list[str] | None = None
    """Column of the rating. For whole texts it may be several, such as '[Ideas, Style]'."""
    id_column: str | None = None
    """Column of unique row ids. `row` numbers the rows instead."""
    group_column: str | None = None
    """Rows with the same value here, such as an author, stay in one fold."""
    folds: int = 5
    """Number of folds."""
    used_folds: int | None = None
    """Keep only this many of the folds, to train fewer models. The rows of the others always train."""
    fold: int | Literal["all"] = 0
    """The fold that `fit` validates on, from 0. `all` trains on every fold, unvalidated."""
    folds_file: str | None = None
    """Take the split from this table of ids and folds, such as another run's folds.csv."""
    holdout: float = 0.0
    """Share of the groups that no fold trains or validates on."""
    split_seed: int = 0
    """Seed of the split alone, so that runs with different training seeds share folds."""
    batch_size: int = 16
    """Documents in a batch, on each device."""
    sort_batches: int = 8
    """Sort this many batches' documents by length, to save padding. 1 keeps batches random."""
    mask_rate: float = 0.0
    """Share of the text's tokens that are masked at random in training."""

    def __post_init__(self) -> None:
        targets = [loose(name) for name in self.target_column] if isinstance(self.target_column, list) else [""]
        require(0 < len(targets) == len(set(targets)), "--data.target_column lists each column once: '[Ideas, Style]'.")
        require(self.folds >= 2, "--data.folds must be 2 or more. To train on all rows, use --data.fold all.")
        require(
            self.used_folds is None or self.used_folds >= 2,
            "--data.used_folds must be 2 or more. To train one fold, use `fit`.",
        )
        require(0 <= self.holdout < 1, "--data.holdout is a share: at least 0 and below 1.")
        require(0 <= self.mask_rate < 1, "--data.mask_rate is a share: at least 0 and below 1.")
        require(self.split_seed >= 0, "--data.split_seed cannot be negative.")
        require(self.batch_size >= 1, "--data.batch_size must be 1 or more.")
        require(self.sort_batches >= 1, "--data.sort_batches must be 1 or more.")

    def with_absolute_paths(self) -> Self:
        paths = {key: absolute(path) for key in self.PATHS if (path := getattr(self, key))}
        return replace(self, **paths)  # type: ignore[arg-type]


@dataclass(frozen=True)
class ModelSettings:
    """The network and its optimiser."""

    backbone: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A Hugging Face model name, or a folder. NAME@REVISION picks a tag or commit; a run records the commit."""
    start_from: str | None = None
    """A finished run to adapt to this table. Its network takes the place of `backbone` and `layers`."""
    layers: int | None = None
    """Keep only this many of the backbone's lower layers, which saves time in proportion. null keeps all."""
    window: int = 512
    """Most tokens the backbone reads at once, capped at its limit. Longer texts take more windows."""
    window_context: int = 64
    """Tokens at each inner edge of a window that are read for context only."""
    backbone_dropout: float | None = 0.0
    """Every dropout rate in the backbone. null keeps the backbone's own."""
    frozen_layers: int | None = None
    """Freeze the embeddings and this many lower layers. null trains everything."""
    gradient_checkpointing: bool = False
    """Recompute activations in the backward pass: less memory, more time."""
    lr: float = 2e-5
    """Peak learning rate of the backbone's top layer."""
    layer_decay: float = 0.95
    """Each layer's rate is this times the rate of the layer above."""
    head_lr: float = 1e-3
    """Peak learning rate of everything on top of the backbone."""
    weight_decay: float = 0.01
    """AdamW's decay, on matrices only."""
    warmup: float = 0.1
    """Share of the schedule over which the rate rises."""
    schedule_epochs: float | None = None
    """The epoch at which the rate would reach 0. null: when training stops."""

    def __post_init__(self) -> None:
        require(self.layers is None or self.layers >= 1, "--model.layers must be 1 or more.")
        require(self.window >= 8, "--model.window must be 8 or more.")
        require(self.window_context >= 0, "--model.window_context cannot be negative.")
        require(0 <= (self.backbone_dropout or 0) < 1, "--model.backbone_dropout must be at least 0 and below 1.")
        require((self.frozen_layers or 0) >= 0, "--model.frozen_layers cannot be negative.")
        require(self.lr >= 0 and self.head_lr >= 0, "--model.lr and --model.head_lr cannot be negative.")
        require(self.weight_decay >= 0, "--model.weight_decay cannot be negative.")
        require(0 < self.layer_decay <= 1, "--model.layer_decay must be above 0 and at most 1.")
        require(0 <= self.warmup < 1, "--model.warmup is a share: at least 0 and below 1.")
