"""The columns of subgroups and of single raters that `evaluate` and `report` are asked to read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require, some
from readability_lightning.core.table import loose
from readability_lightning.core.targets import Target, scales_of
from readability_lightning.core.targets.levels import in_numbers
from readability_lightning.data.labels import check_codes_in

Names = str | Sequence[str]


def listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


@dataclass(frozen=True)
class Breakdown:
    by: Sequence[str] = ()
    second_rater: Sequence[str] = ()
    """A column for each target in turn, or TARGET=COLUMN for some."""
    first_rater: Sequence[str] = ()
    """The same. By default, the target's own column."""

    @classmethod
    def of(cls, by: Names, second_rater: Names, first_rater: Names) -> "Breakdown":
        require(second_rater or not first_rater, "--first_rater goes with --second_rater.")
        return cls(listed(by), listed(second_rater), listed(first_rater))

    def within(self, columns: Sequence[str]) -> "Breakdown":
        """What can be done with these columns alone."""
        by = [name for name in self.by if name in columns]
        return replace(self, by=by) if set(replace(self, by=()).columns) <= set(columns) else Breakdown(by)

    @property
    def columns(self) -> list[str]:
        return [*self.by, *(name.rpartition("=")[2] for name in [*self.second_rater, *self.first_rater])]


@dataclass(frozen=True)
class Raters:
    ratings: np.ndarray
    """(N, 2), with NaN where one gave none."""
    levels: list[float] | None
    summed: int
    """How many ratings the target adds up: 2 if it is the sum of both, and 1 if it is on their scale."""
    first: str | None
    """The first rater's column, unless it is the target's."""
    second: str


def read_raters(target: Target, corpus: Corpus, true: np.ndarray, asked: Breakdown) -> dict[int, Raters]:
    """By the position of their target."""
    if not asked.second_rater:
        return {}
    scales, found = scales_of(target), {}
    require(scales, "--second_rater needs ratings on a scale, but this model predicts classes.")
    firsts = _by_target("--first_rater", asked.first_rater, target)

    def ratings(at: int, column: str) -> np.ndarray:
        assert corpus.kept is not None
        check_codes_in(corpus, corpus.kept[column])
        return scales[at].numbers(corpus.kept[column], corpus)

    for at, column in _by_target("--second_rater", asked.second_rater, target).items():
        pair = np.column_stack([ratings(at, firsts[at]) if at in firsts else true[:, at], ratings(at, column)])
        both = np.isfinite(pair).all(1) & np.isfinite(true[:, at])
        require(both.sum() >= 2, f"{corpus.source}: fewer than two measured rows have a second rating in {column!r}.")
        (first, second), mean = pair[both].mean(0), pair[both].mean()
        require(
            at in firsts or not (1.6 * second < first and first - second > pair[both].std(0).mean()),
            f"{corpus.source}: {column!r} has a mean of {second:.3g} and the target one of {first:.3g}, so they are "
            "on different scales.\nIf the target is the sum of two ratings, name the other with --first_rater.",
        )
        summed = max(1, round(true[both, at].mean() / mean)) if mean > 0 and np.nanmin(pair) >= 0 else 1
        own = pair[np.isfinite(pair)]
        on_its_scale = at not in firsts or scales[at].names or not np.ptp(own)
        found[at] = Raters(
            pair, scales[at].levels if on_its_scale else in_numbers(own, (), column), summed, firsts.get(at), column
        )
    return found


def _by_target(option: str, given: Sequence[str], target: Target) -> dict[int, str]:
    names = list(map(loose, target.columns))
    pairs = [(loose(name), column) for name, _, column in (text.rpartition("=") for text in given)]
    if len(pairs) == len(names) and (len(names) == 1 or not any(name for name, _ in pairs)):
        return {at: column for at, (_, column) in enumerate(pairs)}
    require(
        all(name in names for name, _ in pairs),
        f"Give {option} once for each target, in the order {some(target.columns, 20)}, or as TARGET=COLUMN.",
    )
    return {names.index(name): column for name, column in pairs}
