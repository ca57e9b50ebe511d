import numpy as np
import torch

from readability_lightning.nn.batch import _members
from readability_lightning.nn.pooling import AttentionPooling, LayerPooling, RunningMean, mean_pool

RANGES = np.array([[0, 4], [4, 5], [2, 9]])


def test_token_pooling_matches_a_loop_over_units():
    torch.manual_seed(0)
    states, pooling = torch.randn(10, 6), AttentionPooling(6)
    torch.nn.init.normal_(pooling.score.weight, std=50)  # scores that would overflow a naive softmax
    parts = [states[start:end] for start, end in RANGES]
    attended = [(pooling.score(pooling.hidden(part).tanh()).softmax(0) * part).sum(0) for part in parts]
    torch.testing.assert_close(pooling(states, _members(RANGES)), torch.stack(attended), atol=1e-4, rtol=0)
    torch.testing.assert_close(mean_pool(states, _members(RANGES)), torch.stack([part.mean(0) for part in parts]))


def test_a_running_mean_is_the_softmax_mean_in_whatever_parts_it_arrives():
    torch.manual_seed(0)
    states, scores, unit = (
        torch.randn(60, 6),
        torch.randn(60) + torch.tensor([0, 500, -500]).repeat(20),
        torch.arange(60) % 3,
    )
    running = RunningMean(3, states)
    for part in torch.randperm(60).split([1, 0, 30, 2, 27]):
        running.add(states[part], scores[part], unit[part])
    expected = [scores[unit == each].softmax(0) @ states[unit == each] for each in range(3)]
    torch.testing.assert_close(running.result(), torch.stack(expected))


def test_layer_pooling_puts_the_weighted_mean_beside_the_maximum():
    states = [torch.tensor([[0.0, 8.0]]), torch.tensor([[4.0, 0.0]])]
    expected = {"mean": [3.0, 2.0], "max": [4.0, 8.0], "both": [3.0, 2.0, 4.0, 8.0]}
    for mode, values in expected.items():
        pooling = LayerPooling(mode, 2)
        if mode != "max":
            pooling.logits.data = torch.tensor([1.0, 3.0]).log()
        torch.testing.assert_close(pooling(states), torch.tensor([values]))
