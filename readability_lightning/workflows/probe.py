"""The `probe` command."""

from dataclasses import dataclass

from readability_lightning.config.request import Configs, Options, Request, Settings
from readability_lightning.data.tables import PathLike, Source
from readability_lightning.kinds.probe.training import train
from readability_lightning.runs.folder import Run
from readability_lightning.runs.training_data import TrainingData


@dataclass(frozen=True)
class ProbeOptions(Options):
    int8: bool = False
    """Encode the table in int8 on the CPU, in about half the time. The run still scores in float32."""


def probe(config: Configs, data: Source | None = None, *, out: PathLike, overrides: Settings | None = None) -> Run:
    """Cross-validate linear heads on the config's backbone, frozen. The arguments are those of `fit`."""
    return command(Request.from_call("probe", config, overrides, data=data, out=out))


def command(request: Request) -> Run:
    recipe, options = request.parse(ProbeOptions)
    return train(recipe, TrainingData.for_recipe(recipe, options.run), options.run, options.int8)
