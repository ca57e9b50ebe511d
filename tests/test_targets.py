from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as reference

from readability_lightning.core import bootstrap
from readability_lightning.core.targets import Categorical, Continuous, bin_edges, vocabulary
from readability_lightning.data.tables import read_table
from readability_lightning.tasks import get_task


def learnt(values):
    task = get_task("readability")
    table = read_table(pd.DataFrame({"text": "x", "target": values}))
    return task.learn_target(task.read(table, task.data_settings(), labelled=True))


def test_continuous_metrics_match_the_references():
    random = np.random.default_rng(0)
    true = random.choice([1, 2, 3, 5], 200)  # a level that nobody gave still counts as a step
    predicted = true + random.normal(size=200)
    metrics = learnt(true).metrics(true[:, None], predicted[:, None], np.full(200, ""))
    rounded = predicted.round().clip(1, 5)
    assert metrics == pytest.approx(
        {
            "rmse": reference.root_mean_squared_error(true, predicted),
            "mae": reference.mean_absolute_error(true, predicted),
            "pearson": stats.pearsonr(true, predicted)[0],
            "spearman": stats.spearmanr(true, predicted)[0],
            "qwk": reference.cohen_kappa_score(true, rounded, labels=[1, 2, 3, 4, 5], weights="quadratic"),
        }
    )


def test_only_rating_scales_have_levels():
    assert learnt([1, 2.5, 3]).levels == [1, 1.5, 2, 2.5, 3]
    assert learnt([200, 950, 1600]).levels is None
    assert learnt([-1.23, 0.4]).levels is None


def test_one_row_gives_undefined_correlations_not_nan():
    metrics = Continuous(levels=[1, 2]).other_metrics(np.ones((1, 1)), np.ones((1, 1)))
    assert metrics == {"mae": 0, "pearson": None, "spearman": None, "qwk": None}


def test_categorical_metrics_match_the_references():
    random = np.random.default_rng(0)
    true, predicted = random.integers(3, size=90), random.dirichlet(np.ones(3), 90)
    kinds = np.repeat(["Lead", "Claim"], 45)
    metrics = Categorical(["z", "a", "m"]).metrics(np.eye(3)[true], predicted, kinds)
    assert metrics.pop("log_loss_by_type")["Lead"] == pytest.approx(reference.log_loss(true[:45], predicted[:45]))
    assert metrics == pytest.approx(
        {
            "log_loss": reference.log_loss(true, predicted),
            "accuracy": reference.accuracy_score(true, predicted.argmax(1)),
            "macro_f1": reference.f1_score(true, predicted.argmax(1), average="macro"),
        }
    )


def test_class_names_keep_a_usual_order_or_are_sorted():
    usual = ("Ineffective", "Adequate", "Effective")
    assert vocabulary(["effective ", "ADEQUATE", "Ineffective"], usual) == list(usual)
    assert vocabulary(["weak", "Strong", "strong", "Adequate"], usual) == ["Adequate", "Strong", "weak"]
    assert vocabulary(["10", "9", "1"]) == ["1", "9", "10"]


def test_bins_are_equally_full_and_never_empty():
    values = np.random.default_rng(0).normal(size=700)
    assert np.bincount(np.searchsorted(bin_edges(values, 7), values)).tolist() == [100] * 7
    tied = np.array([1.0] * 90 + list(range(2, 12)))
    assert np.bincount(np.searchsorted(bin_edges(tied, 7), tied)).min() > 0


def test_the_interval_covers_nine_in_ten_new_errors():
    old, new = np.random.default_rng(0).standard_t(4, size=(2, 4000, 1))
    table = Continuous().with_errors(old, np.zeros_like(old), np.arange(4000)).table(np.zeros_like(new))
    assert ((table["low"] <= new[:, 0]) & (new[:, 0] <= table["high"])).mean() == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("groups", [9, 12, 25])
def test_the_interval_covers_new_groups_although_few_were_validated(groups):
    random, covered = np.random.default_rng(0), []
    numbers = np.arange(groups).repeat(30)
    for _ in range(300):
        errors = (random.normal(size=groups)[numbers] + 0.1 * random.normal(size=len(numbers)))[:, None]
        margin = Continuous().with_errors(errors, 0 * errors, numbers).margin
        covered.append(2 * stats.norm.cdf(margin / np.hypot(1, 0.1)) - 1)
    assert 0.89 < np.mean(covered) < 0.95
    assert Continuous().with_errors(errors[:240], errors[:240], numbers[:240]).margin is None  # eight groups


@pytest.mark.parametrize(
    ("labels", "ends"),
    [
        ([1, 2, 5], (1, 5)),
        ([-2, 0.5, 2], (-2, 2)),
        ([1.25, 3.333, 4.75], (1, 5)),
        ([0.03, 0.91], (0, 1)),
        ([12.4, 98.2], (10, 100)),
        ([-3.68, 1.71], (-1e4, 1e4)),
        ([200, 950, 1600], (-1e4, 1e4)),
    ],
)
def test_scores_and_intervals_stay_on_a_rating_scale(labels, ends):
    target = replace(learnt(labels).with_training(np.array(labels, dtype=float)[:, None]), margin=0.25)
    table = target.table(np.array([[-1e4], [1e4], [np.nan]]))
    assert tuple(table["score"][:2]) == ends
    assert (table["high"][0], table["low"][1]) == (ends[0] + 0.25, ends[1] - 0.25)
    assert ((table["low"][0], table["high"][1]) == ends) == (ends[1] < 1e4)
    assert table.iloc[2].isna().all()


def test_the_bootstrap_matches_scipy_and_is_not_narrowed_by_copies():
    errors = np.random.default_rng(0).normal(size=(300, 1))
    expected = stats.bootstrap([errors[:, 0]], lambda e: np.sqrt(np.mean(e**2)), method="percentile", random_state=0)
    for copies in (1, 5):
        repeated, groups = errors.repeat(copies, 0), np.arange(300).repeat(copies)
        interval = bootstrap.interval(bootstrap.resampled(Continuous(), repeated, 0 * repeated, groups))
        assert interval == pytest.approx(list(expected.confidence_interval), abs=0.01)
