"""A pipeline's config file: the members to train, and how they are blended."""

from typing import Literal

import msgspec

from readability_lightning.config.files import find_config, read_config
from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.training_settings import Objective
from readability_lightning.data.folds import Fold


class Member(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One model of the pipeline, and the stages that make it."""

    name: str
    settings: dict[str, object] = msgspec.field(default_factory=dict)
    """Overrides of the pipeline's recipe, by dotted name."""
    pretrain: Objective | None = None
    probe: bool = False
    fold: Fold | None = None
    """Train this fold alone."""
    rounds: int = 0
    """Rounds of pseudo-labelling."""
    stack: bool = False


class PipelineConfig(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    recipe: str
    """The config that every member starts from."""
    members: list[Member]
    weights: Literal["equal"] | list[float] | None = None
    """The members' weights in the blend. null fits them to the out-of-fold predictions."""
    sample_test: str | None = None
    """The default of --test, if the training table is a bundled sample."""
    sample_pool: str | None = None
    """The default of --pool, if the training table is a bundled sample."""


class TimedPipeline(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A pipeline whose members `auto` chooses."""

    task: str
    time: str
    """As for `auto --time`."""


def read_pipeline(name: str) -> PipelineConfig | TimedPipeline:
    content = read_config(path := find_config(name, pipelines=True))
    try:
        if "time" in content:
            return msgspec.convert(content, TimedPipeline)
        config = msgspec.convert(content, PipelineConfig, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"{path} is not a pipeline: {error}") from None
    names = [member.name for member in config.members]
    require(
        names and len(set(names)) == len(names) and all(name.isidentifier() and name != "blend" for name in names),
        f"{path} needs members with different names of letters, digits and underscores, none of them `blend`.",
    )
    lone = [member.name for member in config.members if member.fold is not None and (member.probe or member.stack)]
    require(not lone, f"{path}: a probe or a stack takes every fold. Leave out `fold` for {some(lone)}.")
    return config
