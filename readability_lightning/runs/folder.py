"""Where everything in a run folder lives, and reading it back."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from readability_lightning.core.errors import require, some
from readability_lightning.core.profile import Profile
from readability_lightning.core.targets import Target, stored_target
from readability_lightning.data.folds import Fold, training_rows, validation_rows
from readability_lightning.data.tables import PathLike
from readability_lightning.runs import migrations
from readability_lightning.runs.stored import checksum, read_json, read_rows, reading

FORMAT = 3
"""`migrations` reads the earlier ones."""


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
        """Written last."""
        return self.path / "fold.json"

    @property
    def finished(self) -> bool:
        return self.record.exists()

    def predictions(self, which: str) -> Path:
        """Validation predictions: those that are `kept` as the run's out-of-fold ones, or those of the `last` step."""
        return self.path / f"predictions-{which}.csv"

    @property
    def traces(self) -> Path:
        """What stacking reads of the tokens' predictions, for the rows of the kept predictions."""
        return self.path / "traces.csv"


@dataclass(frozen=True)
class Run(os.PathLike[str]):
    """A run folder. It can be passed wherever a path can."""

    path: Path

    def __init__(self, path: PathLike) -> None:
        object.__setattr__(self, "path", Path(path).expanduser())

    @classmethod
    def open(cls, path: PathLike) -> "Run":
        """A finished run in a format that this version reads."""
        run = cls(path)
        run.refuse_if_unfinished()
        require(run.finished, f"{run.path} is not a run: it has no run.json. Name the --out folder of a training.")
        manifest = run.manifest
        found = manifest["format"]
        require(
            found in range(1, FORMAT + 1),
            f"{run.path} has format {found!r}; this version reads up to {FORMAT}. Upgrade the package.",
        )
        types = {"kind": str, "task": str, "models": list, "parents": list, "stage": dict, "checksums": dict}
        wrong = [key for key, kind in types.items() if not isinstance(manifest[key], kind)]
        wrong = wrong or ["models"] * any(fold != "all" and not isinstance(fold, int) for fold in manifest["models"])
        require(not wrong, f"{run.manifest_file} is damaged at {some(wrong)}. Restore it from a copy.")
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
    def _described_in(self) -> Path:
        return self.manifest_file if self.finished else self.plan_file

    @property
    def manifest(self) -> dict[str, Any]:
        return migrations.upgrade_manifest(self.manifest_as_written)

    @property
    def manifest_as_written(self) -> dict[str, Any]:
        return read_json(self._described_in)

    @property
    def kind(self) -> str:
        return str(self.manifest["kind"])

    @property
    def target(self) -> Target:
        with reading(self._described_in):
            return stored_target(self.manifest["target"])

    @property
    def profile(self) -> Profile | None:
        with reading(self._described_in):
            return Profile(**stored) if (stored := self.manifest.get("profile")) else None

    @property
    def exported(self) -> bool:
        """An export has its source's kind and layout, but ONNX networks and no rows."""
        return bool(self.manifest.get("exported"))

    def refuse_if_exported(self) -> None:
        require(not self.exported, f"{self.path} is an export, which only scores. Name the run that it was made from.")

    @property
    def models(self) -> list[Fold]:
        """The folds that have a model. The model of a numbered fold has seen no label of that fold."""
        return list(self.manifest["models"])

    @property
    def numbered_folds(self) -> list[Fold]:
        return [fold for fold in self.models if fold != "all"]

    @property
    def config(self) -> dict[str, Any]:
        with reading(self.config_file):
            config = yaml.safe_load(self.config_file.read_bytes())
            return dict(config, data=dict(config["data"]))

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
        """The files with these endings are as the run wrote them."""
        for name, expected in self.manifest["checksums"].items():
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
        if self.exported or self.manifest["parents"]:
            inherited = read_rows(self.path / "inherited.csv")
            trained |= set(inherited["text_hash"][inherited["use"] == "trained"])
            validated |= set(inherited["text_hash"])
        return trained, validated - trained

    def fold(self, fold: Fold) -> FoldFolder:
        return FoldFolder(self.path / f"fold-{fold}")

    def pending(self) -> list[Fold]:
        return [fold for fold in self.models if not self.fold(fold).finished]
