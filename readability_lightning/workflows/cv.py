"""The `cv` command."""

from dataclasses import dataclass

from readability_lightning.config.request import Configs, ParallelOptions, Request, Settings
from readability_lightning.data.tables import PathLike, Source
from readability_lightning.kinds.network.training import train, train_here
from readability_lightning.runs.folder import Run
from readability_lightning.runs.training_data import TrainingData


@dataclass(frozen=True)
class CvOptions(ParallelOptions):
    only: int | None = None
    """Train this fold alone. The last one finishes the run."""


def cross_validate(
    config: Configs, data: Source | None = None, *, out: PathLike, overrides: Settings | None = None, jobs: int = 1
) -> Run:
    """Train every fold that is not finished, `jobs` at a time. The other arguments are those of `fit`."""
    run = command(Request.from_call("cv", config, overrides, data=data, out=out, jobs=jobs))
    assert run is not None
    return run


def command(request: Request) -> Run | None:
    recipe, options = request.parse(CvOptions)
    data = TrainingData.for_recipe(recipe, options.run)
    data.check_fold("--only", options.only)
    if options.only is not None:
        return train_here(recipe, data, options.run, data.every_fold, options.only)
    return train(recipe, data, options.run, data.every_fold, options.jobs)
