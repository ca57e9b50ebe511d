"""Choosing what to train in the time left. No label has a say in it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from readability_lightning.core.candidate import Candidate
from readability_lightning.data.folds import Fold
from readability_lightning.kinds.auto import duration
from readability_lightning.kinds.auto.estimates import START, Estimates
from readability_lightning.kinds.auto.members import part_name

DEEPER = 1.5
"""A backbone that was cut to save time is tried again only with at least this many times the layers."""
SHARING_MARGIN = 1.3
"""Folds that share a GPU all end late, so a wrong estimate would lose them all. They must fit with this to spare."""


@dataclass(frozen=True)
class Step:
    candidate: Candidate
    folds: list[Fold]
    seconds: float
    """Estimated."""
    sharing: int = 1
    """The folds that train side by side on each GPU."""

    def __str__(self) -> str:
        count = len(self.folds)
        return f"{self.candidate.name}, {count} {'fold' if count == 1 else 'folds'}, about {duration(self.seconds)}"


@dataclass(frozen=True)
class Progress:
    """What a run's folder holds, by the members' names."""

    folds: Mapping[str, Sequence[Fold]]
    """The finished ones."""
    started: frozenset[str] = frozenset()
    """The parts with work that can be continued."""
    stopped: frozenset[str] = frozenset()
    """Those that this command has stopped for want of time."""
    pretrained: frozenset[str] = frozenset()
    """Those whose backbone has finished its pre-training."""
    alone: frozenset[str] = frozenset()
    """Those whose folds may not share a GPU."""


def plan_steps(candidates: Sequence[Candidate], estimates: Estimates, progress: Progress, seconds: float) -> list[Step]:
    """Each candidate in turn gets as much of the time as it can use."""
    steps, has = [], {name: list(folds) for name, folds in progress.folds.items()}
    for candidate in candidates:
        for variant in _variants(candidate, estimates, progress):
            if step := _most_that_fits(variant, estimates, has, progress, seconds):
                steps.append(step)
                has[variant.name] = [*has.get(variant.name, []), *step.folds]
                seconds -= step.seconds
                break
    return steps


def _variants(candidate: Candidate, estimates: Estimates, progress: Progress) -> Iterator[Candidate]:
    """The candidate with ever fewer layers, but first with those of an unfinished attempt."""
    least, whole = candidate.rules.least_layers, estimates.shape(candidate).layers
    by_depth = {whole: candidate}
    if least and candidate.recipe.model.layers is None:
        by_depth |= {layers: candidate.with_layers(layers) for layers in range(whole - 1, least - 1, -1)}
        deepest = max((layers for layers, variant in by_depth.items() if variant.name in progress.folds), default=0)
        by_depth = {layers: variant for layers, variant in by_depth.items() if layers >= DEEPER * deepest}
    yield from sorted(by_depth.values(), key=lambda variant: variant.name not in progress.started)


def _most_that_fits(
    candidate: Candidate, estimates: Estimates, has: Mapping[str, list[Fold]], progress: Progress, seconds: float
) -> Step | None:
    possible = has.get(candidate.teacher, []) if candidate.teacher else list[Fold](range(estimates.folds))
    folds, each = [fold for fold in possible if fold not in has.get(candidate.name, [])], estimates.seconds(candidate)
    if not folds or math.isinf(each) or candidate.name in progress.stopped:
        return None
    pretrains = candidate.rules.pretrain and candidate.name not in progress.pretrained
    first = estimates.pretraining(candidate) if pretrains else 0
    if first + each > seconds:  # but a part that has started may be nearly done, and loses nothing by another stop
        begun = part_name(candidate.name, folds[0]) in progress.started and seconds > 2 * START
        return Step(candidate, folds if candidate.method == "probe" else folds[:1], seconds) if begun else None
    if candidate.method == "probe":
        return Step(candidate, folds, each)
    ways, most = [], 1 if candidate.name in progress.alone else estimates.most_sharing(candidate)
    for sharing in range(1, most + 1):
        each, at_once = estimates.seconds(candidate, sharing), sharing * max(1, estimates.survey.gpus)
        spare = (SHARING_MARGIN - 1) * each if sharing > 1 else 0
        rounds = int(min(max(0, seconds - first - spare) / each, math.ceil(len(folds) / at_once)))
        ways.append(Step(candidate, folds[: rounds * at_once], first + rounds * each, sharing))
    return max(ways, key=lambda step: (len(step.folds), -step.seconds))
