"""Where everything in a run folder lives, and reading it back."""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import yaml

from readability_lightning.core.errors import UserError, require
from readability_lightning.core.settings import DataSettings
from readability_lightning.core.targets import Target
from readability_lightning.core.task import Task
from readability_lightning.data.folds import Fold, training_rows, validation_rows
from readability_lightning.data.tables import PathLike
from readability_lightning.runs import migrations
from readability_lightning.runs.manifest import FORMAT, Manifest
from readability_lightning.runs.stored import as_record, checksum, read_json, read_rows, reading

T = TypeVar("T")


@dataclass(frozen=True)
class FoldFolder:
    path: Path

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def soft_labels(self) -> Path:
        """The soft labels that the teacher gave this fold's student."""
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
        """fold.json. It is written last, and so marks the fold as finished."""
        return self.path / "fold.json"

    @property
    def finished(self) -> bool:
        return self.record.exists()

    def predictions(self, which: str) -> Path:
        """Validation predictions: those that are `kept` as the run's out-of-fold ones, or those of the `last` step."""
        return self.path / f"predictions-{which}.csv"

    @property
    def token_summaries(self) -> Path:
        """From `Task.summarise_tokens`, for the rows of the kept predictions. A stack reads them."""
        return self.path / "token-summaries.csv"


@dataclass(frozen=True)
class Run(os.PathLike[str]):
    """A run folder. It can be passed wherever a path can."""

    path: Path

    def __init__(self, path: PathLike) -> None:
        object.__setattr__(self, "path", Path(path).expanduser())

    @classmethod
    def open(cls, path: PathLike) -> "Run":
        """A finished run that predicts something, in a format that this version reads."""
        run = cls(path)
        run.refuse_if_unfinished()
        require(run.finished, f"{run.path} is not a run: it has no run.json. Name the --out folder of a training.")
        _ = run.target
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
    def _described_in(self) -> Path:
        return self.manifest_file if self.finished else self.plan_file

    @property
    def manifest(self) -> Manifest:
        content, names = self.manifest_as_written, {field.name for field in fields(Manifest)}
        require(
            content["format"] in range(1, FORMAT + 1),
            f"{self.path} has format {content['format']!r}; this version reads up to {FORMAT}. Upgrade the package.",
        )
        with reading(self._described_in):
            content = migrations.upgrade_manifest(content)
        details = {key: value for key, value in content.items() if key not in names}
        return as_record(content | {"details": details}, Manifest, self._described_in)

    @property
    def manifest_as_written(self) -> dict[str, Any]:
        return read_json(self._described_in)

    def details(self, record_type: type[T]) -> T:
        """What this kind of run adds to the manifest, as the kind's own dataclass."""
        return as_record(self.manifest.details, record_type, self._described_in)

    @property
    def kind(self) -> str:
        return self.manifest.kind

    @property
    def target(self) -> Target:
        if (target := self.manifest.target) is None:
            raise UserError(f"{self.path} is a {self.kind}, which scores nothing. Use it as --model.backbone.")
        return target

    @property
    def exported(self) -> bool:
        """An export has its source's kind and layout, but ONNX networks and no rows."""
        return self.manifest.exported

    def refuse_if_exported(self) -> None:
        require(not self.exported, f"{self.path} is an export, which only scores. Name the run that it was made from.")

    @property
    def models(self) -> list[Fold]:
        """The folds that have a model. The model of a numbered fold has seen no label of that fold."""
        return self.manifest.models

    @property
    def numbered_folds(self) -> list[Fold]:
        return [fold for fold in self.models if fold != "all"]

    @property
    def config(self) -> dict[str, Any]:
        """config.yaml as it stands."""
        with reading(self.config_file):
            config = yaml.safe_load(self.config_file.read_bytes())
            return dict(config, data=dict(config["data"]))

    def data_settings(self, task: Task) -> DataSettings:
        """Where the training table was, and how it was read and split."""
        return as_record(self.config["data"], task.data_settings, self.config_file)

    @property
    def metrics(self) -> dict[str, Any]:
        return migrations.upgrade_metrics(read_json(self.path / "metrics.json"), self.target.metric)

    @property
    def learnt_nothing(self) -> str:
        """A warning if the out-of-fold rows do not show that this run beats the training mean, or else ""."""
        metrics = self.metrics
        if "baseline" not in metrics or metrics["baseline_gain_95"][0] > 0:
            return ""
        if metrics[self.target.metric] >= metrics["baseline"]:
            return "the model has learnt nothing: it validated no better than always guessing the mean"
        return "the model may have learnt nothing: its gain over always guessing the mean cannot be told from chance"

    @property
    def folds(self) -> pd.DataFrame:
        return migrations.upgrade_folds(read_rows(self.path / "folds.csv", "text_hash", "type"))

    @property
    def oof(self) -> pd.DataFrame:
        return read_rows(self.path / "oof.csv")

    def verify(self, suffixes: tuple[str, ...] = ("",)) -> None:
        """Check the files with these endings against the checksums in run.json."""
        for name, expected in self.manifest.checksums.items():
            if name.endswith(suffixes):
                file = self.path / name
                inside = not Path(name).is_absolute() and ".." not in Path(name).parts
                require(inside and file.is_file(), f"{file} is missing. Restore {self.path} from a copy.")
                changed = f"{file} has changed since its run finished, or is damaged. Restore it from a copy."
                require(checksum(file) == expected, changed)

    def seen(self) -> tuple[set[str], set[str]]:
        """Hashes of the texts whose labels trained this run or an ancestor, and of those that only validated one."""
        self.verify(("folds.csv", "inherited.csv"))  # one cut short would let training rows be measured
        trained: set[str] = set()
        validated: set[str] = set()
        if not self.exported:
            table = self.folds
            folds, hashes = table["fold"].to_numpy(), table["text_hash"].to_numpy(object)
            trained, validated = (
                {text for fold in self.models for text in hashes[np.flatnonzero(rows(folds, fold))]}
                for rows in (training_rows, validation_rows)
            )
        if self.exported or self.manifest.parents:
            inherited = read_rows(self.path / "inherited.csv")
            trained |= set(inherited["text_hash"][inherited["use"] == "trained"])
            validated |= set(inherited["text_hash"])
        return trained, validated - trained

    def fold(self, fold: Fold) -> FoldFolder:
        return FoldFolder(self.path / f"fold-{fold}")

    def pending(self) -> list[Fold]:
        return [fold for fold in self.models if not self.fold(fold).finished]
