import math
from itertools import combinations

import numpy as np
import pytest
import torch
from scipy.special import expit, softmax
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score, log_loss, root_mean_squared_error

from readability_lightning.tasks.readability import losses


def mean_over_pairs(term, score, true):
    terms = [term(score[i] - score[j], true[i] - true[j]) for i, j in combinations(range(len(true)), 2)]
    return sum(terms) / len(terms) if terms else 0.0


def qwk_by_matrices(logits, bins):
    count = logits.shape[1]
    observed = np.eye(count)[bins].T @ softmax(logits, axis=1) / len(bins)
    expected = np.outer(observed.sum(1), observed.sum(0))
    weights = np.subtract.outer(range(count), range(count)) ** 2 / (count - 1) ** 2
    return (weights * observed).sum() / (weights * expected).sum()


REFERENCES = {
    "rmse": lambda score, true: root_mean_squared_error(true, score),
    "bradley_terry": lambda *pair: mean_over_pairs(lambda s, t: math.log(1 + math.exp(-t * s)), *pair),
    "bradley_terry_cross_entropy": lambda *pair: mean_over_pairs(
        lambda s, t: -expit(t) * math.log(expit(s)) - expit(-t) * math.log(expit(-s)), *pair
    ),
    "qwk": qwk_by_matrices,
    "bin_cross_entropy": lambda logits, bins: log_loss(bins, softmax(logits, axis=1), labels=range(7)),
}
LOSSES = losses.ON_SCORES | losses.ON_BINS


def sample(name, size):
    torch.manual_seed(size)
    if name in losses.ON_BINS:
        return torch.randn(size, 7), torch.randint(7, (size,))
    return torch.randn(size), torch.randn(size)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("size", [1, 2, 9])
@pytest.mark.parametrize("name", LOSSES)
def test_value_and_gradient_match_the_reference(name, size, dtype):
    predicted, true = sample(name, size)
    predicted = predicted.to(dtype).requires_grad_()
    loss = LOSSES[name](predicted, true)
    loss.backward()

    point, true = predicted.detach().double().numpy(), np.array(true.tolist())
    assert loss.dtype == torch.float32
    assert loss.item() == pytest.approx(REFERENCES[name](point, true), abs=1e-5)
    nudges = np.eye(point.size).reshape(-1, *point.shape) * 1e-4
    slopes = [(REFERENCES[name](point + d, true) - REFERENCES[name](point - d, true)) / 2e-4 for d in nudges]
    np.testing.assert_allclose(predicted.grad.flatten().double(), slopes, rtol=1e-2, atol=1e-4)


@pytest.mark.parametrize("name", LOSSES)
def test_descending_the_gradient_recovers_the_order_of_the_targets(name):
    predicted, true = sample(name, 24)
    predicted = (predicted * 0.1).requires_grad_()
    optimiser = torch.optim.Adam([predicted], lr=0.05)
    for _ in range(200):
        optimiser.zero_grad()
        LOSSES[name](predicted, true).backward()
        optimiser.step()
    learnt = predicted.argmax(1) if name in losses.ON_BINS else predicted.detach()
    assert spearmanr(learnt, true)[0] > 0.95


def test_qwk_is_one_minus_kappa_at_one_hot_inputs():
    chosen, bins = torch.randint(7, (2, 50), generator=torch.Generator().manual_seed(0))
    kappa = cohen_kappa_score(bins, chosen, labels=range(7), weights="quadratic")
    assert losses.qwk(torch.eye(7)[chosen] * 100, bins).item() == pytest.approx(1 - kappa, abs=1e-5)


def test_only_the_cross_entropy_form_of_bradley_terry_is_least_at_the_truth():
    true = torch.linspace(-2, 2, 8)
    assert losses.bradley_terry(true * 2, true) < losses.bradley_terry(true, true)
    at = [losses.bradley_terry_cross_entropy(true * stretch, true) for stretch in (0.9, 1, 1.1)]
    assert at[0] > at[1] < at[2]


@pytest.mark.parametrize("name", losses.ON_SCORES)
@pytest.mark.parametrize("score", [[-3.0, 3.0], [6e4, -6e4]], ids=["exact", "far"])
def test_no_error_and_a_huge_one_stay_finite_in_half_precision(name, score):
    score = torch.tensor(score, dtype=torch.float16, requires_grad=True)
    loss = LOSSES[name](score, torch.tensor([-3.0, 3.0]))
    loss.backward()
    assert loss.isfinite()
    assert score.grad.isfinite().all()
