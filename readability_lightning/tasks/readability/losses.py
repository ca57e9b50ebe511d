"""The published losses, repaired where docs/methods.md says. All compute in float32.

`score` and `true` are (N,) standardised values, `logits` is (N, bins), and `bins` is (N,) integers.
"""

import torch
from torch import Tensor
from torch.nn import functional


def rmse(score: Tensor, true: Tensor) -> Tensor:
    """√mean((ŷ − y)²). The small constant keeps the gradient finite at no error."""
    return (functional.mse_loss(score.float(), true.float()) + 1e-12).sqrt()


def qwk(logits: Tensor, bins: Tensor) -> Tensor:
    """Σ w·O / Σ w·E with w = (i − j)², from probabilities: 1 − kappa at one-hot inputs.

    Kappa is 0 whenever all targets share a bin, so such a batch, and a batch of one, gives no gradient.
    """
    predicted = logits.float().softmax(1)
    steps = torch.arange(logits.shape[1], device=logits.device)
    cost = (bins[:, None] - steps).float() ** 2
    observed = (cost * predicted).sum(1).mean()
    expected = (cost.mean(0) * predicted.mean(0)).sum()
    return observed / expected.clamp_min(1e-6)


def bin_cross_entropy(logits: Tensor, bins: Tensor) -> Tensor:
    return functional.cross_entropy(logits.float(), bins)


def bradley_terry(score: Tensor, true: Tensor) -> Tensor:
    """The mean over pairs i > j of log(1 + exp(−(yᵢ − yⱼ)(ŷᵢ − ŷⱼ))); 0 without pairs."""
    return _mean(functional.softplus(-_differences(true) * _differences(score)))


def bradley_terry_cross_entropy(score: Tensor, true: Tensor) -> Tensor:
    """The mean over pairs of the cross-entropy of σ(ŷᵢ − ŷⱼ) against σ(yᵢ − yⱼ), which is least at the truth."""
    wins = _differences(true).sigmoid()
    return _mean(functional.binary_cross_entropy_with_logits(_differences(score), wins, reduction="none"))


def _differences(values: Tensor) -> Tensor:
    i, j = torch.tril_indices(len(values), len(values), offset=-1, device=values.device)
    return values.float()[i] - values.float()[j]


def _mean(terms: Tensor) -> Tensor:
    return terms.sum() / max(len(terms), 1)


ON_SCORES = {loss.__name__: loss for loss in (rmse, bradley_terry, bradley_terry_cross_entropy)}
ON_BINS = {loss.__name__: loss for loss in (qwk, bin_cross_entropy)}
