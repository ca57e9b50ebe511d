import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, log_loss, root_mean_squared_error
from sklearn.neural_network import MLPClassifier

from readability_lightning.core.targets import Categorical, Continuous
from readability_lightning.data.folds import inner_splits
from readability_lightning.learners import linear, perceptron
from readability_lightning.learners.curve import Curve
from readability_lightning.learners.linear import Components, fit_head, fit_ridge
from readability_lightning.learners.perceptron import Perceptron
from readability_lightning.learners.side_by_side import Room, side_by_side
from readability_lightning.learners.trees import Trees
from readability_lightning.learners.weights import exact_weights, searched_weights

THREE = Categorical(["a", "b", "c"])
GRID = np.array([(a, b, 100 - a - b) for a, b in itertools.product(range(101), repeat=2) if a + b <= 100]) / 100


def members(kind, seed, count=200):
    """Three predictors of unequal skill. In odd seeds the last is useless, so the optimum is on an edge."""
    random = np.random.default_rng(seed)
    noise = np.array([0.6, 1.0, 9.0 if seed % 2 else 0.8])[:, None, None]
    if kind == "classes":
        true = np.eye(3)[random.integers(3, size=count)]
        return THREE, true, np.stack([THREE.from_margin(m) for m in true + noise * random.normal(size=(3, count, 3))])
    true = random.normal(size=(count, 1))
    return (
        Continuous(),
        kind * true,
        kind * (true + noise * (random.normal(size=(3, count, 1)) + random.normal(size=true.shape))),
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["classes", 1e-4, 1, 1000])
def test_exact_weights_are_at_least_as_good_as_a_dense_grid(kind, seed):
    target, true, predicted = members(kind, seed)
    weights = exact_weights(target, true, predicted)
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    mixed, grid = np.einsum("m,mnk->nk", weights, predicted), np.einsum("gm,mnk->gnk", GRID, predicted)
    if kind == "classes":
        ours, best = log_loss(true, mixed), -np.log((grid * true).sum(2)).mean(1).max()
    else:
        ours, best = root_mean_squared_error(true, mixed), np.sqrt(((grid - true) ** 2).mean((1, 2))).min()
    assert ours <= best * (1 + 1e-9)


def test_the_search_nears_the_exact_optimum_and_maximises_kappa():
    target, true, predicted = members(1, 0)
    exact, searched = exact_weights(target, true, predicted), searched_weights(target, true, predicted, "rmse", 15)
    errors = [root_mean_squared_error(true, np.tensordot(weights, predicted, 1)) for weights in (exact, searched)]
    assert errors[0] <= errors[1] < 1.01 * errors[0]

    def kappa(weights):
        steps = np.tensordot(weights, predicted, 1).round().clip(-2, 2)
        return cohen_kappa_score(true.round().clip(-2, 2), steps, weights="quadratic")

    scale = Continuous(levels=[-2, -1, 0, 1, 2])
    found = searched_weights(scale, true.round().clip(-2, 2), predicted, "qwk", 8)
    assert kappa(found) >= max(map(kappa, [np.ones(3) / 3, *np.eye(3)]))


def test_inner_splits_keep_groups_whole():
    groups = np.random.default_rng(0).integers(40, size=300) * 7
    splits = inner_splits(groups)
    assert sorted(np.concatenate([check for _, check in splits])) == list(range(300))
    assert all(not set(groups[fit]) & set(groups[check]) for fit, check in splits)


def test_a_ridge_head_equals_the_closed_form_on_inputs_of_any_scale():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(80, 6)) * [1, 10, 100, 0.2, 1, 1] + 5
    true = vectors[:, :1] + vectors[:, 2:3] / 50 + random.normal(size=(80, 1))
    components = Components.learn(vectors)
    head, penalty = fit_head(Continuous(), components.of(vectors), true, np.arange(80))
    head = components.on_vectors(head)
    z = (vectors - vectors.mean(0)) / vectors.std(0)
    expected = z @ np.linalg.solve(z.T @ z + penalty * np.eye(6), z.T @ (true - true.mean())) + true.mean()
    np.testing.assert_allclose(head.predict(Continuous(), vectors), expected)
    assert root_mean_squared_error(true, expected) < 1.1


@pytest.mark.parametrize("rows", [30, 31, 61])
def test_more_rows_never_give_fewer_components(rows, monkeypatch):
    monkeypatch.setattr(linear, "SAMPLE", 30)
    vectors = np.random.default_rng(0).normal(size=(rows, 50))
    assert Components.learn(vectors).directions.shape == (50, 29)  # taking out the mean costs one


@pytest.mark.parametrize("classes", [2, 3])
def test_a_logistic_head_recovers_soft_labels_and_allows_an_absent_class(classes):
    target, random = Categorical(list("abc"[:classes])), np.random.default_rng(0)
    vectors = random.normal(size=(300, 4))
    true = np.eye(classes)[0] / (1 + np.exp(-vectors[:, :1])) + np.eye(classes)[1] / (1 + np.exp(vectors[:, :1]))
    predicted = fit_head(target, vectors, true, np.arange(300))[0].predict(target, vectors)
    np.testing.assert_allclose(predicted, true, atol=0.02)
    assert predicted.min() > 0


@pytest.mark.parametrize("target", [Continuous(), THREE])
def test_trees_correct_a_parent_where_they_can_and_leave_it_otherwise(target):
    random = np.random.default_rng(0)
    signal = random.integers(2, size=900)  # the third class never occurs
    true = np.eye(3)[signal] if target is THREE else 400.0 * signal[:, None]
    values = np.broadcast_to(true[:600].mean(0) + 1e-3, true.shape).copy()
    for feature, most in [(signal, 0.2), (random.normal(size=900), 1.02)]:
        features = pd.DataFrame({"odd [name] <": feature})
        trees, _ = Trees.fit(target, features[:600], values[:600], true[:600], np.arange(600))
        after = target.headline(true[600:], trees.predict(features[600:], values[600:]))
        assert after < most * target.headline(true[600:], values[600:])


def test_trees_predict_the_left_out_rows_without_their_labels():
    random = np.random.default_rng(0)
    features, groups, start = pd.DataFrame(random.normal(size=(12_000, 1))), np.arange(12_000), np.zeros((12_000, 1))
    true, ((fit, check),) = 1.0 * (features > 0).to_numpy(), inner_splits(groups)
    true[check] += 0.3
    unseen = Trees.fit(Continuous(), features, start, true, groups)[1]
    assert np.isnan(unseen[fit]).all()
    assert np.median(true[check] - unseen[check]) == pytest.approx(0.3, abs=0.01)


def odd_table(classes, count=5000):
    """Features of very unlike scales, with gaps. The class follows from the product of two, and from a category."""
    random = np.random.default_rng(0)
    first, second, kind = *random.normal(size=(2, count)), random.integers(-1, 2, size=count)
    table = pd.DataFrame({"skewed": np.exp(9 * first), "small": 1e-6 * second, "constant": 1, "empty": np.nan})
    table = table.assign(kind=pd.Categorical.from_codes(kind, range(2)), gaps=np.where(kind < 0, np.nan, kind))
    return table, np.eye(classes)[((first * second > 0) | (kind == 1)).astype(int)]  # a third class never occurs


@pytest.mark.parametrize("target", [Categorical(["a", "b"]), THREE])
def test_a_perceptron_learns_what_the_trees_missed_and_is_the_mean_of_its_networks(target, monkeypatch):
    networks, train = [], perceptron._train
    monkeypatch.setattr(perceptron, "_train", lambda *a, **k: networks.append(train(*a, **k)) or networks[-1])
    monkeypatch.setattr(perceptron, "BLOCK", 300)
    table, true = odd_table(len(target.classes))
    guess = np.tile(target.constant_guess(true), (len(true), 1))
    fitted = Perceptron.fit(target, table[:4000], true[:4000], np.arange(4000), guess[:4000])
    predicted = fitted.mixed(target, table[4000:], guess[4000:])
    assert log_loss(true[4000:], predicted) < 0.6 * log_loss(true[4000:], guess[4000:])
    inputs = perceptron._inputs(table[4000:], fitted.quantiles)
    geometric = np.exp(np.mean([network.predict_log_proba(inputs) for network in networks], axis=0))
    own = geometric / geometric.sum(1, keepdims=True)
    np.testing.assert_allclose(predicted, fitted.share * own + (1 - fitted.share) * guess[4000:], atol=1e-5)


def test_a_perceptron_learns_soft_labels():
    table, true = odd_table(3)
    soft, guess = 0.7 * true + 0.1, np.full(true.shape, 1 / 3)
    fitted = Perceptron.fit(THREE, table[:4000], soft[:4000], np.arange(4000), guess[:4000])
    predicted = fitted.mixed(THREE, table[4000:], guess[4000:])
    assert np.abs(predicted - soft[4000:]).mean() < 0.4 * np.abs(guess - soft).mean()


def test_a_perceptron_is_left_out_where_it_would_not_help():
    table, true = odd_table(3)
    assert Perceptron.fit(THREE, table, true, np.arange(5000), 0.97 * true + 0.01) is None
    assert Perceptron.fit(THREE, table[:500], true[:500], np.arange(500), np.full((500, 3), 1 / 3)) is None
    assert Perceptron.fit(Continuous(), table, 0.5 * true[:, :1], np.arange(5000), 0 * true[:, :1]) is None


@pytest.mark.filterwarnings("ignore")
def test_ctrl_c_stops_a_perceptron(monkeypatch):
    def press(*_):
        raise KeyboardInterrupt("pressed")

    monkeypatch.setattr(MLPClassifier, "_backprop", press)
    table, true = odd_table(3)
    with pytest.raises(KeyboardInterrupt, match="pressed"):
        list(side_by_side(lambda _: Perceptron.fit(THREE, table, true, np.arange(5000), true), [0], Room(1, 1)))


def test_a_traits_scale_does_not_decide_the_ridges_penalty():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(200, 60))
    labels = np.column_stack([inputs.sum(1), random.normal(size=200)])
    assert len({fit_ridge(inputs, labels * [1, scale], np.arange(200))[2] for scale in (1e-3, 1, 1e3)}) == 1


def test_a_curve_recovers_a_bend_keeps_every_order_and_leaves_a_line_alone():
    random = np.random.default_rng(0)
    outputs = np.repeat(random.uniform(-1, 1, (4000, 1)), 3, axis=1)
    exact = outputs - [0.2, 0, 0.9] * outputs**3  # the last turns back
    true = exact + 0.05 * random.normal(size=exact.shape)
    true[::2, 0] = np.nan
    curve = Curve.fit(outputs, true)
    np.testing.assert_allclose(curve.of(outputs)[:, 0], exact[:, 0], atol=0.015)
    assert (curve.of(outputs)[:, 1] == outputs[:, 1]).all()
    assert (np.diff(curve.of(np.repeat(np.linspace(-9, 9, 999)[:, None], 3, axis=1)), axis=0) > 0).all()
    assert Curve.fit(outputs[:, 1:2], true[:, 1:2]) is None
    assert Curve.fit(outputs[:100], true[:100]) is None
