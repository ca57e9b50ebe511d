"""The `features` command."""

from dataclasses import dataclass
from typing import ClassVar

from readability_lightning.config.request import Configs, Options, Request, Settings
from readability_lightning.data.tables import PathLike, Source
from readability_lightning.kinds.features.training import train
from readability_lightning.runs.folder import Run
from readability_lightning.runs.training_data import TrainingData


@dataclass(frozen=True)
class FeaturesOptions(Options):
    USAGE: ClassVar[str] = "--config CONFIG [--data.setting VALUE ...] --out RUN    (and --model.start_from)"
    NEEDS_TORCH: ClassVar[bool] = False


def features(config: Configs, data: Source | None = None, *, out: PathLike, overrides: Settings | None = None) -> Run:
    """Cross-validate a model on counts and n-grams. The arguments are those of `fit`."""
    return command(Request.from_call("features", config, overrides, data=data, out=out))


def command(request: Request) -> Run:
    recipe, options = request.parse(FeaturesOptions)
    return train(recipe, TrainingData.for_recipe(recipe, options.run), options.run)
