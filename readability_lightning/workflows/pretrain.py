"""The `pretrain` command."""

from dataclasses import dataclass
from pathlib import Path

from readability_lightning.config.request import Configs, Options, Request, Settings
from readability_lightning.core.errors import require
from readability_lightning.core.training_settings import Objective
from readability_lightning.data.tables import PathLike, Source
from readability_lightning.kinds.backbone.training import read, train, train_here
from readability_lightning.runs.folder import Run


@dataclass(frozen=True)
class PretrainOptions(Options):
    objective: Objective = "tokens"
    """Predict masked tokens, or masked spans of 3 to 15 tokens, or tag spans by type."""
    masked_share: float | None = None
    """By default 0.15 for tokens and 0.4 for spans."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.masked_share is not None:
            require(self.objective != "types", "--objective types masks nothing. Leave out --masked_share.")
            require(0 < self.masked_share < 1, "--masked_share is a share: above 0 and below 1.")


def pretrain(
    config: Configs,
    data: Source | None = None,
    *,
    out: PathLike,
    objective: Objective = "tokens",
    overrides: Settings | None = None,
) -> Path:
    """Go on pre-training the config's backbone in a child process. `out` then serves as `model.backbone`.

    Args:
        config: A task's recipe, for the backbone, rates and epochs.
        data: A table or a folder of texts; for `types`, a table of typed spans. No label is read.
        out: The folder to write or continue.
        objective: Predict masked `tokens` or masked `spans`, or tag each token with its span's `types`.
        overrides: Settings by dotted name.
    """
    request = Request.from_call("pretrain", config, overrides, data=data, out=out, objective=objective)
    recipe, options = request.parse(PretrainOptions)
    return train(recipe, read(recipe, options.objective), options.run, options.objective, options.masked_share).path


def command(request: Request) -> Run | None:
    """Trains in this process, since torchrun and srun start the command itself on each device."""
    recipe, options = request.parse(PretrainOptions)
    return train_here(recipe, read(recipe, options.objective), options.run, options.objective, options.masked_share)
