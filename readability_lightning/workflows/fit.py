"""The `fit` command."""

from readability_lightning.config.request import Configs, Options, Request, Settings
from readability_lightning.data.tables import PathLike, Source
from readability_lightning.kinds.network.training import train, train_here
from readability_lightning.runs.folder import Run
from readability_lightning.runs.training_data import TrainingData


def fit(config: Configs, data: Source | None = None, *, out: PathLike, overrides: Settings | None = None) -> Run:
    """Train one fold in a child process, or continue it.

    Args:
        config: A config's name or path, or several; later ones win.
        data: The labelled table: a path, or a DataFrame, which is then saved under `out`.
        out: The run folder.
        overrides: Settings by dotted name, such as `{"model.lr": 1e-4}`.
    """
    recipe, options = Request.from_call("fit", config, overrides, data=data, out=out).parse(Options)
    return train(recipe, TrainingData.for_recipe(recipe, options.run), options.run, [recipe.data.fold])


def command(request: Request) -> Run | None:
    """Trains in this process, since torchrun and srun start the command itself on each device."""
    recipe, options = request.parse(Options)
    data, fold = TrainingData.for_recipe(recipe, options.run), recipe.data.fold
    return train_here(recipe, data, options.run, [fold], fold)
