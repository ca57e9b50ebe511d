"""A linear model on a text's rates, such as syllables a word, for texts that are longer than the training texts.

Rates grow more exact with a text's length, while a model that reads its words keeps its bias for the topic. The blend's
weights cannot allow for that, since they are fitted on the training texts.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.targets import Target
from readability_lightning.data.counts import count_texts
from readability_lightning.data.folds import HOLDOUT, Fold, inner_splits
from readability_lightning.learners.linear import LinearHead, fit_head
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.scoring.scorer import Outputs, Scorer

MOST_SHARE = 0.6
ENOUGH_SKILL = 2 / 3
"""The share falls in proportion where the rates explain less than this much of what the blend explains."""
SIZES = ["log characters", "log words", "log sentences", "log distinct words"]
"""The counts that are not rates."""
MOST_DEVIATIONS = 4
"""A rate counts only so far from its training mean, or one that was rare in training could decide the score."""
MOST_ROWS = 5000
"""For each trait."""


@dataclass(frozen=True)
class RateModel:
    language: str | None
    mean: list[float]
    deviation: list[float]
    weight: list[list[float]]
    """(K, rates)"""
    bias: list[float]
    shares: list[float]
    """(K,) of the score, for a text twice as long as the longest training texts."""

    def predict(self, target: Target, texts: Sequence[str]) -> np.ndarray:
        inputs = _standardised(_rates(texts, self.language), np.array(self.mean), np.array(self.deviation))
        return target.bounded(LinearHead(np.array(self.weight), np.array(self.bias)).predict(target, inputs))


@dataclass(frozen=True, kw_only=True)
class RateDetails:
    """The part of a run's details that holds its model of rates."""

    long_texts: RateModel | None = None


class RateScorer(Scorer):
    """For a scorer whose run may have a model of rates. Name it before the other base class."""

    @cached_property
    def _rates(self) -> RateModel | None:
        return self.run.details(RateDetails).long_texts

    def without_rates(self) -> Self:
        """A copy that scores long texts as it does short ones."""
        other = copy(self)
        other._rates = None
        return other

    def by_fold(self, corpus: Corpus, folds: Sequence[Fold], with_tokens: bool = False) -> list[Outputs]:
        outputs = super().by_fold(corpus, folds, with_tokens)  # type: ignore[safe-super]
        return [
            own._replace(values=self.with_rates(corpus, own.values)) if fold == "all" else own
            for fold, own in zip(folds, outputs, strict=True)
        ]

    def with_rates(self, corpus: Corpus, values: np.ndarray) -> np.ndarray:
        """Move the values (N, K) towards those of the rates, the further the more a text exceeds the usual length."""
        if rates := self._rates:
            excess = (corpus.lengths() / self.profile.most_length - 1).clip(0, 1)
            if (long := excess > 0).any():
                values, counted = values.copy(), rates.predict(self.target, corpus.take(long).unit_texts())
                values[long] += excess[long, None] * rates.shares * (counted - values[long])
        return values


class CheckedRates(NamedTuple):
    model: RateModel
    skill: np.ndarray
    """From `skill`, on rows that it was not fitted on."""

    def beside(self, blend_skill: np.ndarray) -> RateModel:
        """Some ratings, such as a review's stars, have little to do with rates."""
        shares = self.model.shares * (self.skill / (ENOUGH_SKILL * blend_skill.clip(1e-9))).clip(0, 1)
        return replace(self.model, shares=shares.tolist())


def skill(target: Target, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """(K,) for each trait, the share of a constant guess's loss that the predictions save where there are any."""
    saved = np.zeros(true.shape[1])
    for part, columns in target.parts:
        if (rows := ~np.isnan(true + predicted)[:, columns].any(1)).any():
            own = true[rows, columns]
            guessing = part.losses(own, np.tile(part.constant_guess(own), (len(own), 1))).mean()
            saved[columns] = 1 - part.losses(own, predicted[rows, columns]).mean() / max(guessing, 1e-12)
    return saved


def fit_rates(data: TrainingData) -> CheckedRates | None:
    """None for spans, and for essays, whose members all read their length."""
    if "start" in data.corpus.units or data.essays:
        return None
    rated = [np.flatnonzero((data.folds != HOLDOUT) & ~np.isnan(labels)) for labels in data.true.T]
    rows = np.unique(np.concatenate([own[:: len(own) // MOST_ROWS + 1] for own in rated]))
    target, true, groups = data.target, data.true[rows], data.split.groups[rows]
    rates = _rates(data.corpus.take(rows).unit_texts(), data.language)
    mean, deviation = rates.mean(0), np.where(rates.std(0) > 1e-6, rates.std(0), 1)
    inputs, unseen = _standardised(rates, mean, deviation), np.zeros(true.shape)
    head, penalty = fit_head(target, inputs, true, groups)
    for fit, check in inner_splits(groups, every_row=True):
        centre = inputs[fit].mean(0)
        without = LinearHead(*target.fit_linear(inputs[fit] - centre, true[fit], penalty))
        unseen[check] = without.predict(target, inputs[check] - centre)
    arrays = mean, deviation, head.weight, head.bias, np.full(true.shape[1], MOST_SHARE)
    model = RateModel(data.language, *(array.tolist() for array in arrays))
    return CheckedRates(model, skill(target, true, unseen))


def _rates(texts: Sequence[str], language: str | None) -> np.ndarray:
    return count_texts(texts, language).drop(columns=SIZES).to_numpy(float)


def _standardised(rates: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    return np.asarray(((rates - mean) / deviation).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS))
