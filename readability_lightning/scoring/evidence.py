"""What an assessment researcher reports of a scorer: its agreement with raters, overall and by subgroup.

docs/rubrics.md defines each figure. A figure's 95% interval is under its name followed by `_95`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from readability_lightning.core import agreement
from readability_lightning.core.agreement import Figures
from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require
from readability_lightning.core.resampling import Sample, interval
from readability_lightning.core.table import loose
from readability_lightning.core.targets import Continuous, Target, scales_of
from readability_lightning.core.targets.levels import midpoints
from readability_lightning.scoring.raters import Breakdown, Raters, read_raters

SMD_LIMIT, SUBGROUP_SMD_LIMIT, MOST_BELOW_RATERS = 0.15, 0.10, 0.10
"""The usual limits of a flag in educational assessment."""
SMALL_GROUP = 100
"""With fewer rows, chance alone often passes the subgroups' limit."""
MOST_SUBGROUPS = 100


@dataclass(frozen=True)
class Trait:
    """One target on N rows."""

    scale: Continuous
    true: np.ndarray
    score: np.ndarray
    rating: np.ndarray
    raters: Raters | None

    def of_model(self, sample: Sample, everyone: Sample) -> Figures:
        sample, everyone = (rows.among(~np.isnan(self.true)) for rows in (sample, everyone))
        figures = agreement.of_scores(sample, self.true, self.score)
        if self.scale.levels:
            figures |= agreement.of_ratings(sample, self.true, self.rating, self.scale.levels)
        figures["smd"] = agreement.smd(sample, everyone, self.true, self.score)
        if not np.array_equal(sample.rows, everyone.rows):
            figures["dsm"] = agreement.dsm(sample, everyone, self.true, self.score)
        if self.raters:
            figures["prmse"] = agreement.prmse(sample, self.raters.ratings, self.score / self.raters.summed)
        return figures | {"rows": sample.size}

    def of_raters(self, sample: Sample) -> Figures:
        assert self.raters
        (first, second), sample = self.raters.ratings.T, sample.among(np.isfinite(self.raters.ratings).all(1))
        figures = agreement.of_scores(sample, first, second)
        if self.raters.levels:
            figures |= agreement.of_ratings(sample, first, second, self.raters.levels)
        return figures | {"smd": agreement.pooled_smd(sample, first, second), "rows": sample.size}

    def of_length(self, sample: Sample, lengths: np.ndarray) -> Figures:
        score, rating = self.scale.by_length(lengths)
        return replace(self, score=score, rating=rating).of_model(sample, sample)

    def confusion(self) -> dict[str, Any]:
        """`counts` has a row for each level of the labels, and a column for each of the model's ratings."""
        cuts, rated = midpoints(self.scale.levels or []), ~np.isnan(self.true)
        counts = np.zeros((len(cuts) + 1,) * 2, dtype=int)
        np.add.at(counts, tuple(np.searchsorted(cuts, values[rated]) for values in (self.true, self.rating)), 1)
        return {"levels": self.scale.level_names, "counts": counts.tolist()}


def assess(
    target: Target,
    corpus: Corpus,
    true: np.ndarray,
    predicted: np.ndarray,
    rated: np.ndarray,
    groups: np.ndarray,
    asked: Breakdown,
) -> dict[str, Any]:
    """`true`, `predicted` and the ratings `rated` are (N, K). The corpus has kept the columns that are `asked` for."""
    everyone, scales = Sample.of(groups), scales_of(target)
    subgroups = {column: subgroups_in(corpus, column) for column in asked.by}
    raters = read_raters(target, corpus, true, asked)
    names = target.columns if len(scales) > 1 else [str(corpus.labels.columns[0])]
    traits = {
        names[k]: Trait(scale, true[:, k], predicted[:, k], rated[:, k], raters.get(k))
        for k, scale in enumerate(scales)
        if not np.isnan(true[:, k]).all()
    }

    def measure(sample: Sample, limit: float) -> dict[str, Any]:
        if not scales:
            rows, low_high = sample.rows, interval(target.headlines(true, predicted, sample)[1:])
            metrics = {target.metric: target.headline(true[rows], predicted[rows]), f"{target.metric}_95": low_high}
            return metrics | target.other_metrics(true[rows], predicted[rows])
        found = _summary(traits, lambda trait: trait.of_model(sample, everyone))
        if raters:
            found["human"] = _summary(
                {n: t for n, t in traits.items() if t.raters}, lambda trait: trait.of_raters(sample)
            )
        for name, own in found["targets"].items():
            own["flags"] = _flags(own, found.get("human", {}).get("targets", {}).get(name, {}), limit)
            own["small"] = own["rows"] < SMALL_GROUP
        return found

    result = measure(everyone, SMD_LIMIT) if scales else {}
    if traits and all(trait.scale.length_only for trait in traits.values()):
        lengths = corpus.lengths()
        result["length_only"] = _summary(traits, lambda trait: trait.of_length(everyone, lengths))
    for name, trait in traits.items():
        if trait.raters:
            result["human"]["targets"][name]["columns"] = [trait.raters.first or name, trait.raters.second]
        if trait.scale.levels:
            result["targets"][name]["confusion"] = trait.confusion()
    for column, parts in subgroups.items():
        result.setdefault("by", {})[column] = {
            value: measure(everyone.among(rows), SUBGROUP_SMD_LIMIT)
            | {"rows": int(rows.sum()), "small": bool(rows.sum() < SMALL_GROUP)}
            for value, rows in parts.items()
        }
    return result


def check_breakdown(target: Target, corpus: Corpus, asked: Breakdown) -> None:
    """Refuse bad labels, raters and subgroups before any text is scored."""
    read_raters(target, corpus, target.parse(corpus), asked)
    for column in asked.by:
        subgroups_in(corpus, column)


def subgroups_in(corpus: Corpus, column: str) -> dict[str, np.ndarray]:
    """A mask of each one's rows. Case and spacing make no difference."""
    assert corpus.kept is not None
    written = corpus.kept[column].str.strip().replace("", "(blank)")
    numbers, distinct = pd.factorize(written.map(loose))
    require(
        len(distinct) <= MOST_SUBGROUPS,
        f"--by {column} would make {len(distinct)} subgroups, and the most is {MOST_SUBGROUPS}. Name another column.",
    )
    masks = {str(written[numbers == number].mode()[0]): numbers == number for number in range(len(distinct))}
    return {name: masks[name] for name in sorted(masks, key=lambda name: (len(name) if name.isdigit() else 0, name))}


def _summary(traits: Mapping[str, Trait], measure: Callable[[Trait], Figures]) -> dict[str, Any]:
    """The means over the targets that have rows, and under `targets` each one's own figures."""
    each = {name: figures for name, trait in traits.items() if (figures := measure(trait))["rows"][0]}
    names = dict.fromkeys(name for figures in each.values() for name in figures if name != "rows")
    means = {
        name: pd.DataFrame([own[name] for own in each.values() if name in own]).mean().to_numpy() for name in names
    }
    targets = {name: {"rows": int(own.pop("rows")[0]), **_with_intervals(own)} for name, own in each.items()}
    return _with_intervals(means) | {"targets": targets}


def _with_intervals(figures: Figures) -> dict[str, Any]:
    """One that is undefined on these rows is None."""
    shown: dict[str, Any] = {}
    for name, values in figures.items():
        defined = np.isfinite(values[0]) and np.isfinite(values[1:]).any()
        shown |= {name: float(values[0]) if defined else None, f"{name}_95": interval(values[1:]) if defined else None}
    return shown


def _flags(model: Mapping[str, Any], human: Mapping[str, Any], limit: float) -> list[str]:
    flags = [f"SMD beyond ±{limit:.2f}"] if abs(model["smd"] or 0) > limit else []
    for name, shown in {"qwk": "QWK", "pearson": "correlation"}.items():
        if None not in (model.get(name), human.get(name)) and model[name] < human[name] - MOST_BELOW_RATERS:
            flags.append(f"{shown} more than {MOST_BELOW_RATERS:.2f} below the raters'")
    return flags
