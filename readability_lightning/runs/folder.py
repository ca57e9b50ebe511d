"""Where everything in a run folder lives, and reading it back."""

import io
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from readability_lightning.core.errors import UserError, first_line, require, some
from readability_lightning.data.folds import Fold, training_rows, validation_rows
from readability_lightning.data.tables import PathLike, read_text

FORMAT = 1


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise UserError(f"{path} is damaged: {first_line(error)}. Restore it from a copy.") from None
    require(isinstance(content, dict), f"{path} is damaged. Restore it from a copy.")
    return dict(content)


def read_rows(path: Path, *text_columns: str) -> pd.DataFrame:
    """One of our own tables, whose first column is ids."""
    text = io.StringIO(read_text(path), newline="")
    return pd.read_csv(text, converters=dict.fromkeys([0, *text_columns], str))


@dataclass(frozen=True)
class FoldFolder:
    path: Path

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def soft_labels(self) -> Path:
        """A student's lesson."""
        return self.path / "soft-labels.csv"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def unfinished(self) -> Path:
        """Resume state, deleted when the fold finishes."""
        return self.path / "unfinished"

    @property
    def record(self) -> Path:
        """Written last."""
        return self.path / "fold.json"

    @property
    def finished(self) -> bool:
        return self.record.exists()

    def predictions(self, which: str) -> Path:
        """Validation predictions of the `kept` or the `last` weights."""
        return self.path / f"predictions-{which}.csv"


@dataclass(frozen=True)
class Run(os.PathLike[str]):
    """A run folder. It can be passed wherever a path can."""

    path: Path

    @classmethod
    def open(cls, path: PathLike) -> "Run":
        """A finished run in a format that this version reads."""
        run = cls(Path(path).expanduser())
        run.refuse_if_unfinished()
        require(run.finished, f"{run.path} is not a run: it has no run.json. Name the --out folder of a training.")
        found = run.manifest.get("format")
        require(found == FORMAT, f"{run.path} has format {found}; this version reads {FORMAT}. Upgrade the package.")
        lacking = {"kind", "task", "models", "parents", "stage", "checksums"} - run.manifest.keys()
        require(
            not lacking, f"{run.manifest_file} is damaged: it lacks {some(sorted(lacking))}. Restore it from a copy."
        )
        require(run.kind != "backbone", f"{run.path} is a backbone, which scores nothing. Use it as --model.backbone.")
        return run

    def refuse_if_unfinished(self) -> None:
        require(
            self.finished or not self.started,
            f"{self.path} is unfinished. Repeat the command that started it to finish it.",
        )

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def finished(self) -> bool:
        return self.manifest_file.exists()

    @property
    def started(self) -> bool:
        return self.plan_file.exists() or self.finished

    @property
    def unfinished(self) -> Path:
        """Work that all folds share, deleted when the run finishes."""
        return self.path / "unfinished"

    @property
    def manifest_file(self) -> Path:
        return self.path / "run.json"

    @property
    def plan_file(self) -> Path:
        """What the run will be; it stands in for run.json until the run finishes."""
        return self.path / "plan.json"

    @property
    def config_file(self) -> Path:
        return self.path / "config.yaml"

    @property
    def manifest(self) -> dict[str, Any]:
        return read_json(self.manifest_file if self.finished else self.plan_file)

    @property
    def kind(self) -> str:
        return str(self.manifest["kind"])

    @property
    def models(self) -> list[Fold]:
        """The folds that have a model. The model of a numbered fold has seen no label of that fold."""
        return list(self.manifest["models"])

    @property
    def numbered_folds(self) -> list[Fold]:
        return [fold for fold in self.models if fold != "all"]

    @property
    def config(self) -> dict[str, Any]:
        return dict(yaml.safe_load(read_text(self.config_file)))

    @property
    def metrics(self) -> dict[str, Any]:
        return read_json(self.path / "metrics.json")

    @property
    def folds(self) -> pd.DataFrame:
        return read_rows(self.path / "folds.csv", "text_hash", "type")

    @property
    def oof(self) -> pd.DataFrame:
        return read_rows(self.path / "oof.csv")

    def seen(self) -> tuple[set[str], set[str]]:
        """Hashes of the texts whose labels trained this run or an ancestor, and of those that only validated one."""
        table = self.folds
        folds, hashes = table["fold"].to_numpy(), table["text_hash"].to_numpy(object)
        trained, validated = (
            {text for fold in self.models for text in hashes[np.flatnonzero(rows(folds, fold))]}
            for rows in (training_rows, validation_rows)
        )
        if self.manifest["parents"]:
            inherited = read_rows(self.path / "inherited.csv")
            trained |= set(inherited["text_hash"][inherited["use"] == "trained"])
            validated |= set(inherited["text_hash"])
        return trained, validated - trained

    def fold(self, fold: Fold) -> FoldFolder:
        return FoldFolder(self.path / f"fold-{fold}")

    def pending(self) -> list[Fold]:
        return [fold for fold in self.models if not self.fold(fold).finished]
