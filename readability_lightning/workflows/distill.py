"""The `distill` command."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from readability_lightning.config.request import Configs, Request, Settings
from readability_lightning.config.students import StudentOptions, parse_student
from readability_lightning.core.recipe import Recipe
from readability_lightning.data.folds import Fold
from readability_lightning.data.tables import PathLike, Source
from readability_lightning.exporting.exporter import write_export
from readability_lightning.kinds import scorer_of
from readability_lightning.kinds.student.distilling import train
from readability_lightning.kinds.student.teaching import read_pool
from readability_lightning.runs.folder import Run
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.scoring.inputs import reading_settings
from readability_lightning.scoring.runtime import FLOAT32


@dataclass(frozen=True)
class DistillOptions(StudentOptions):
    USAGE: ClassVar[str] = "RUN --config CONFIG [--pool PATH] [--section.setting VALUE ...] --out RUN"

    probe: bool = False
    """The student is a probe: a linear head on the frozen backbone. It reads each text once, and is not fine-tuned."""
    int8: bool = False
    """The teacher labels, and a probe encodes, in int8 on the CPU, which is up to six times as fast."""


def distill(
    run: PathLike,
    config: Configs,
    *,
    out: PathLike,
    pool: Source | None = None,
    overrides: Settings | None = None,
    jobs: int = 1,
) -> Run:
    """Train one student on a run's soft labels.

    The whole teacher has seen every label, so that student has no honest score. The score is that of a twin,
    which is taught by one fold's teacher and validated on that fold.

    Args:
        run: The teacher.
        config: The student's recipe.
        out: The run folder.
        pool: Unlabelled documents, beside the training texts.
        overrides: Settings by dotted name. `data.fold` chooses the twin's fold, and `all` leaves the twin out.
            `probe` and `int8` are as on the command line.
        jobs: 2 fine-tunes the student and its twin side by side.
    """
    return command(Request.from_call("distill", config, overrides, run, pool=pool, out=out, jobs=jobs))


def command(request: Request) -> Run:
    teacher, recipe, options = parse_student(request, DistillOptions, inherits=False)
    data = TrainingData.of_parent(recipe.task, teacher, recipe.data)
    pool = read_pool(teacher, data, options.pool, options.pool_data) if options.pool else None
    twin = recipe.data.fold if request.value("data.fold") else None
    stand_in = partial(_in_int8, teacher, recipe) if options.int8 else None
    return train(
        recipe,
        data,
        teacher,
        pool,
        options.run,
        probe=options.probe,
        twin=twin,
        at_once=options.jobs,
        stand_in=stand_in,
    )


def _in_int8(teacher: Run, recipe: Recipe, out: Run, folds: list[Fold]) -> Run:
    table = {key: getattr(recipe.data, key) for key in reading_settings(recipe.task)}
    return write_export(scorer_of(teacher, "cpu", FLOAT32), out, True, table, [k for k in folds if k != "all"])
