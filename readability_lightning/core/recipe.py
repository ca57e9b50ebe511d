"""The recipe: every setting of one training, typed and checked. Stages take it, and never a command line."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

import msgspec

from readability_lightning.core.errors import UserError, require
from readability_lightning.core.settings import DataSettings, ModelSettings, absolute
from readability_lightning.core.task import Task
from readability_lightning.core.training_settings import (
    AveragingSettings,
    AWPSettings,
    BestCheckpointSettings,
    ResumeSettings,
    SpeedSettings,
    TrainerSettings,
    ValidationSettings,
)


def sections(task: Task | None) -> dict[str, type[object]]:
    """The dataclass of each section of a config file, apart from `trainer`."""
    return {
        "data": task.data_settings if task else DataSettings,
        "model": task.model_settings if task else ModelSettings,
        "resume": ResumeSettings,
        "awp": AWPSettings,
        "validation": ValidationSettings,
        "best_checkpoint": BestCheckpointSettings,
        "averaging": AveragingSettings,
        "speed": SpeedSettings,
    }


@dataclass(frozen=True)
class Recipe:
    """Its fields are the sections of a config file. `dataclasses.replace` makes a variant, and checks it again."""

    task: Task
    data: DataSettings
    model: ModelSettings
    seed_everything: int = 0
    resume: ResumeSettings = field(default_factory=ResumeSettings)
    awp: AWPSettings = field(default_factory=AWPSettings)
    validation: ValidationSettings = field(default_factory=ValidationSettings)
    best_checkpoint: BestCheckpointSettings = field(default_factory=BestCheckpointSettings)
    averaging: AveragingSettings = field(default_factory=AveragingSettings)
    speed: SpeedSettings = field(default_factory=SpeedSettings)
    trainer: TrainerSettings = field(default_factory=TrainerSettings)

    def __post_init__(self) -> None:
        require(0 <= self.seed_everything < 2**32, "--seed_everything must be from 0 to 4294967295.")
        schedule, epochs = self.model.schedule_epochs, self.trainer.max_epochs or 0
        require(
            schedule is None or schedule >= epochs,
            f"--model.schedule_epochs ({schedule}) is below --trainer.max_epochs ({epochs}), "
            "so the last epochs would train at rate 0. Raise it, or set it to null.",
        )

    @classmethod
    def from_config(cls, task: Task, config: Mapping[str, object]) -> "Recipe":
        """From the content of a config file. A setting that it lacks has its default."""
        try:
            parts = {name: msgspec.convert(config.get(name, {}), section) for name, section in sections(task).items()}
            trainer = TrainerSettings.from_config(msgspec.convert(config.get("trainer", {}), dict[str, object]))
            seed = msgspec.convert(config.get("seed_everything", 0), int)
            return cls(task, seed_everything=seed, trainer=trainer, **parts)  # type: ignore[arg-type]
        except msgspec.ValidationError as error:
            raise UserError(f"A setting has the wrong type: {error}") from None

    def to_config(self) -> dict[str, object]:
        """The content of a run's config.yaml. Paths become absolute, so that it works from any directory."""
        data, backbone = self.data.with_absolute_paths(), absolute(self.model.backbone)
        start = self.model.start_from and absolute(self.model.start_from)
        recipe = replace(self.with_backbone(backbone).starting_from(start), data=data)
        # Through JSON, so that it equals the file when that is read back: a tuple becomes a list.
        config = json.loads(json.dumps({name: asdict(getattr(recipe, name)) for name in sections(self.task)}))
        head = {"task": self.task.name, "seed_everything": self.seed_everything}
        return {**head, **config, "trainer": self.trainer.to_config()}

    def with_backbone(self, backbone: str) -> "Recipe":
        return replace(self, model=replace(self.model, backbone=backbone))

    def starting_from(self, run: str | None) -> "Recipe":
        return replace(self, model=replace(self.model, start_from=run))

    def with_epochs(self, epochs: int) -> "Recipe":
        return replace(self, trainer=replace(self.trainer, max_epochs=epochs))

    def with_epochs_for(self, documents: int) -> "Recipe":
        """If neither epochs nor steps are set, choose the epochs for this many training documents.

        A network learns little from a few dozen steps, so a small table is read more often.
        """
        if self.trainer.max_epochs is None and self.trainer.max_steps == -1:
            return self.with_epochs(min(10, max(1, round(1000 / documents))))
        return self
