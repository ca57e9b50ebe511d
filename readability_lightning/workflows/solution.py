"""A pipeline's file: the members of a solution, and how they are blended."""

from dataclasses import dataclass, field
from typing import Any, Literal

from jsonargparse import ArgumentError, ArgumentParser

from readability_lightning.core.errors import UserError, require, some
from readability_lightning.workflows.configs import find_config, read_config
from readability_lightning.workflows.pretrain import Objective


@dataclass
class Member:
    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    """Overrides of the recipe, by dotted name."""
    pretrain: Objective | None = None
    probe: bool = False
    fold: int | Literal["all"] | None = None
    """Train this fold alone."""
    rounds: int = 0
    """Of pseudo labels."""
    stack: bool = False


@dataclass
class Solution:
    recipe: str
    members: list[Member]
    weights: Literal["equal"] | list[float] | None = None
    """null fits them."""
    sample_test: str | None = None
    sample_pool: str | None = None


def read_solution(name: str) -> Solution:
    path, parser = find_config(name, pipelines=True), ArgumentParser(exit_on_error=False)
    parser.add_argument("--solution", type=Solution)
    try:
        solution: Solution = parser.instantiate(parser.parse_object({"solution": read_config(path)})).solution
    except ArgumentError as error:
        raise UserError(f"{path} is not a pipeline: {error}") from None
    names = [member.name for member in solution.members]
    require(
        names and len(set(names)) == len(names) and all(name.isidentifier() and name != "blend" for name in names),
        f"{path} needs members with different names of letters, digits and underscores, none of them `blend`.",
    )
    lone = [member.name for member in solution.members if member.fold is not None and (member.probe or member.stack)]
    require(not lone, f"{path}: a probe or a stack takes every fold. Leave out `fold` for {some(lone)}.")
    return solution
