"""The sections of a recipe that say how a network trains: one for each callback, and one for Lightning's Trainer."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Literal

import msgspec

from readability_lightning.core.errors import require

Objective = Literal["tokens", "spans", "types"]
"""What `pretrain` teaches a backbone."""


@dataclass(frozen=True)
class ResumeSettings:
    """Save the training state now and then."""

    every: int | None = None
    """Optimiser steps between saves. null saves every 30 seconds, or as much more rarely as keeps saving below 2% of
    the time."""

    def __post_init__(self) -> None:
        require(self.every is None or self.every >= 1, "--resume.every must be 1 or more.")


@dataclass(frozen=True)
class AWPSettings:
    """Adversarial weight perturbation: take each gradient at weights that were nudged to make the loss worse."""

    enabled: bool = False
    """Turn AWP on. It doubles the time of a step."""
    start_epoch: float | None = None
    """Epochs to train without it; may be a fraction. null is a third of the training."""
    adv_lr: float = 1e-2
    """Each matrix moves along its gradient by this share of its norm."""
    eps: float = 1e-3
    """No element moves by more than this share of its magnitude."""

    def __post_init__(self) -> None:
        require(self.adv_lr > 0 and self.eps > 0, "--awp.adv_lr and --awp.eps must be above 0.")


@dataclass(frozen=True)
class ValidationSettings:
    """Validate every so many optimiser steps, and always on the final weights."""

    every: int | Literal["auto"] | None = None
    """Optimiser steps between validations. `auto` is as often as adds a fifth to the time, and null is at the end of
    each epoch that this allows."""
    when_below: list[tuple[float, int]] | None = None
    """Pairs of a score and the steps between validations while the latest score is below it, such as
    [[0.50, 16], [0.48, 4]]."""

    def __post_init__(self) -> None:
        paces = [steps for _, steps in self.when_below or []] + ([self.every] if isinstance(self.every, int) else [])
        require(all(steps >= 1 for steps in paces), "Steps between validations must be 1 or more.")


@dataclass(frozen=True)
class BestCheckpointSettings:
    """Keep the weights of the best validation as the fold's model."""

    enabled: bool = True
    """false keeps the final weights instead."""


@dataclass(frozen=True)
class AveragingSettings:
    """Validate and keep an exponential moving average of the weights."""

    enabled: bool = False
    """Turn averaging on. It holds a second copy of the weights."""
    decay: float = 0.99
    """The share of the average that each optimiser step leaves in place."""

    def __post_init__(self) -> None:
        require(0 < self.decay < 1, "--averaging.decay must be between 0 and 1.")


@dataclass(frozen=True)
class SpeedSettings:
    """Faster kernels while training. They change results only by rounding."""

    tf32: bool = True
    """Let NVIDIA GPUs (Ampere and later) use TF32 in float32 matrix products and recurrent layers."""
    compile: bool | str = False
    """Run the backbone through torch.compile: true, or a backend's name. The first steps take minutes."""


_AS_IN_LIGHTNING = {"max_steps": -1, "precision": None, "enable_progress_bar": None}
"""The fields of `TrainerSettings` whose default is Lightning's own."""
_REPLACED = {
    "val_check_interval": "--validation.every",
    "check_val_every_n_epoch": "--validation.every",
    "default_root_dir": "--out",
    "overfit_batches": "--trainer.limit_train_batches",
}
"""Arguments of the Trainer that would clash with our settings, and what to use instead."""


@dataclass(frozen=True)
class TrainerSettings:
    """Arguments of Lightning's Trainer. Those that we read, or give another default, are fields."""

    devices: int | str | list[int] = 1
    max_epochs: int | None = 3
    max_steps: int = -1
    precision: int | str | None = None
    gradient_clip_val: float | None = 1.0
    log_every_n_steps: int | None = 10
    num_sanity_val_steps: int | None = 0
    enable_checkpointing: bool | None = False
    enable_model_summary: bool | None = False
    enable_progress_bar: bool | None = None
    others: dict[str, object] = field(default_factory=dict)
    """Any other argument that is not at its default, as a config file writes it. Lightning's parser checks these."""

    def __post_init__(self) -> None:
        for key, instead in _REPLACED.items():
            require(key not in self.others, f"--trainer.{key} does not apply here. Use {instead}.")
        require(
            str(self.precision) not in ("16-true", "bf16-true", "64-true", "64"),
            f"--trainer.precision {self.precision} is not supported. Use 32-true, bf16-mixed or 16-mixed.",
        )
        accumulate = self.others.get("accumulate_grad_batches", 1)
        require(isinstance(accumulate, int) and accumulate >= 1, "--trainer.accumulate_grad_batches must be 1 or more.")

    @classmethod
    def from_config(cls, section: Mapping[str, object]) -> "TrainerSettings":
        names = {field.name for field in fields(cls)}
        return msgspec.convert({**section, "others": {key: section[key] for key in section if key not in names}}, cls)

    def to_config(self) -> dict[str, object]:
        """Without Lightning's own defaults, which would only tie a run's config.yaml to one version of it."""
        own = {key: value for key, value in asdict(self).items() if (key, value) not in _AS_IN_LIGHTNING.items()}
        others = own.pop("others")  # a deep copy, which a parser may change
        return dict(own | others)

    @property
    def quiet(self) -> bool:
        """Whether to show no progress bar."""
        return self.enable_progress_bar is False
