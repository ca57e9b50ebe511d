"""The `pseudo-label` command."""

from dataclasses import dataclass
from typing import ClassVar

from readability_lightning.config.request import Configs, Request, Settings
from readability_lightning.config.students import StudentOptions, parse_student
from readability_lightning.core.errors import require
from readability_lightning.data.tables import PathLike, Source
from readability_lightning.kinds.student.pseudo_labelling import train
from readability_lightning.kinds.student.teaching import read_pool
from readability_lightning.runs.folder import Run
from readability_lightning.runs.training_data import TrainingData


@dataclass(frozen=True)
class PseudoLabelOptions(StudentOptions):
    USAGE: ClassVar[str] = "RUN --pool PATH [--rounds N] [--data.fold K] [--section.setting VALUE ...] --out RUN"

    rounds: int = 1
    """Each round's students teach the next."""
    pool_epochs: int | None = None
    """Epochs on the pool. By default, the recipe's."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.pool, "Name the unlabelled documents with --pool.")
        require(self.rounds >= 1, "--rounds must be 1 or more.")
        require(self.pool_epochs is None or self.pool_epochs >= 1, "--pool_epochs must be 1 or more.")


def pseudo_label(
    run: PathLike,
    *,
    pool: Source,
    out: PathLike,
    rounds: int = 1,
    config: Configs = (),
    overrides: Settings | None = None,
    jobs: int = 1,
) -> Run:
    """For each fold, train a fresh student on the labels that fold's teacher gives the pool, then on gold labels.

    Args:
        run: The first teacher: any run, or a blend of runs on the same folds.
        pool: Unlabelled documents.
        out: The run folder.
        rounds: Each round's students teach the next.
        config: The students' recipe, or overlays on the teacher's.
        overrides: Settings by dotted name, and options such as `pool_epochs`.
        jobs: Folds to train side by side.
    """
    options = {"pool": pool, "out": out, "rounds": rounds, "jobs": jobs}
    return command(Request.from_call("pseudo-label", config, overrides, run, **options))


def command(request: Request) -> Run:
    teacher, recipe, options = parse_student(request, PseudoLabelOptions, inherits=True)
    data = TrainingData.of_parent(recipe.task, teacher, recipe.data)
    return train(
        recipe,
        data,
        teacher,
        read_pool(teacher, data, options.pool, options.pool_data),
        options.run,
        fold=recipe.data.fold if request.value("data.fold") else None,
        rounds=options.rounds,
        pool_epochs=options.pool_epochs,
        at_once=options.jobs,
    )
