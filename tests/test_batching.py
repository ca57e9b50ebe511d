import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from readability_lightning.training.batching import deal, training_batches


@given(st.lists(st.integers(1, 9), min_size=1, max_size=60), st.integers(1, 5), st.integers(1, 4), st.integers(1, 4))
def test_every_unit_counts_the_same_in_its_step_on_any_number_of_ranks(units, size, ranks, accumulate):
    units = np.array(units)
    batches = training_batches(units * 7, size * ranks, 3, seed=0, epoch=0)
    shares = [deal(batches, units, rank, ranks, accumulate) for rank in range(ranks)]
    assert {len(own) for own in shares} == {-(-len(units) // (size * ranks))}
    assert all(1 <= len(share.documents) <= size for own in shares for share in own)
    assert sorted(d for own in shares for share in own if share.weight for d in share.documents) == list(
        range(len(units))
    )
    for start in range(0, len(batches), accumulate):
        step = [share for own in shares for share in own[start : start + accumulate] if share.weight]
        total = sum(units[share.documents].sum() for share in step)
        for share in step:
            assert share.weight / units[share.documents].sum() / ranks / accumulate == pytest.approx(1 / total)


def test_order_depends_on_seed_and_epoch_alone_and_saves_padding():
    lengths = np.random.default_rng(0).integers(10, 500, 800)

    def order(seed, epoch):
        return np.concatenate(training_batches(lengths, 8, 8, seed, epoch)).tolist()

    def padded(sort_batches):
        return sum(lengths[batch].max() * len(batch) for batch in training_batches(lengths, 8, sort_batches, 0, 0))

    assert order(0, 1) == order(0, 1)
    assert order(0, 0) != order(0, 1) != order(1, 1)
    assert padded(8) < 1.15 * lengths.sum() < 1.5 * lengths.sum() < padded(1)
