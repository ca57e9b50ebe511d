"""How well two sets of ratings agree, by RSMTool's definitions. Ratings are (N,), and results those of a `Sample`."""

import numpy as np

from readability_lightning.core.resampling import Sample, ratio

Figures = dict[str, np.ndarray]


def qwk(sample: Sample, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Quadratic weighted kappa: 2 cov / (var₁ + var₂ + (mean₁ − mean₂)²)."""
    chance = sample.covariance(first, first) + sample.covariance(second, second) + sample.mean(first - second) ** 2
    return ratio(2 * sample.covariance(first, second), chance)


def pearson(sample: Sample, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    variances = sample.covariance(first, first) * sample.covariance(second, second)
    return ratio(sample.covariance(first, second), np.sqrt(variances.clip(0)))


def of_ratings(sample: Sample, first: np.ndarray, second: np.ndarray, levels: list[float]) -> Figures:
    """QWK, and the shares of ratings that are equal, or at most one level apart."""
    steps = np.abs(_place(first, levels) - _place(second, levels))
    return {
        "qwk": qwk(sample, first, second),
        "exact": sample.mean(steps == 0),
        "adjacent": sample.mean(steps <= 1),
    }


def _place(values: np.ndarray, levels: list[float]) -> np.ndarray:
    """The nearest level's number, or the lower one's at a tie. New rows may go beyond the levels that training saw."""
    beyond = values - values.clip(levels[0], levels[-1])
    places = np.interp(values, levels, np.arange(len(levels))) + beyond / np.diff(levels).min()
    return np.asarray(np.ceil(places - 0.5))


def of_scores(sample: Sample, human: np.ndarray, score: np.ndarray) -> Figures:
    return {"rmse": np.sqrt(sample.mean((score - human) ** 2)), "pearson": pearson(sample, human, score)}


def smd(sample: Sample, everyone: Sample, human: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Standardised mean difference: the mean of score − rating, in standard deviations of everyone's ratings."""
    return ratio(sample.mean(score - human), everyone.deviation(human))


def dsm(sample: Sample, everyone: Sample, human: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Difference of standardised means: how much higher a subgroup stands among all scores than among all ratings."""
    by_score, by_human = (ratio(sample.mean(v) - everyone.mean(v), everyone.deviation(v)) for v in (score, human))
    return by_score - by_human


def pooled_smd(sample: Sample, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For two raters, of whom neither is the standard."""
    return ratio(
        sample.mean(second - first), np.sqrt((sample.deviation(first) ** 2 + sample.deviation(second) ** 2) / 2)
    )


def prmse(sample: Sample, raters: np.ndarray, score: np.ndarray) -> np.ndarray:
    """The share of the true score's variance that the score explains. `raters` is (N, 2), with NaN for no rating.

    The true score is the mean of infinitely many raters. Their error is estimated from the rows that two rated.
    """
    count = np.isfinite(raters).sum(1)
    sample, mean = sample.among(count > 0), np.nansum(raters, axis=1) / count.clip(1)
    error = sample.among(count == 2).mean((raters[:, 0] - raters[:, 1]) ** 2) / 2
    rows, ratings, centred = sample.size, sample.total(count), mean - mean[sample.rows.argmax()]
    between = sample.total(count * centred**2) - ratio(sample.total(count * centred) ** 2, ratings)
    variance = ratio(between - (rows - 1) * error, ratings - ratio(sample.total(count**2), ratings))
    return 1 - ratio(ratio(sample.total(count * (mean - score) ** 2) - rows * error, ratings), variance)
