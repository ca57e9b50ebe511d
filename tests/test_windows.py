from types import SimpleNamespace

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from readability_lightning.core.corpus import Example
from readability_lightning.core.tokenizer import SpecialTokens
from readability_lightning.data.windows import plan_windows
from readability_lightning.nn.backbone import Backbone
from readability_lightning.nn.batch import collate


@given(st.integers(1, 3000), st.integers(4, 512), st.data())
def test_each_token_is_kept_from_exactly_one_window_with_its_context(length, capacity, data):
    context = data.draw(st.integers(0, capacity // 4))
    windows = plan_windows(length, capacity, context)
    assert [token for w in windows for token in range(w.keep_start, w.keep_end)] == list(range(length))
    for window in windows:
        assert window.end - window.start <= capacity
        assert window.keep_start - window.start == (context if window.keep_start else 0)
        assert window.end - window.keep_end == (context if window.keep_end < length else 0)
    fewer = len(windows) - 1
    assert fewer == 0 or fewer * capacity - (fewer - 1) * 2 * context < length


class Echo(torch.nn.Module):
    """A backbone whose state is the token's id."""

    config = SimpleNamespace(model_type="echo")

    def forward(self, input_ids, attention_mask, output_hidden_states):
        return SimpleNamespace(last_hidden_state=(input_ids * attention_mask)[..., None], hidden_states=())


@given(st.lists(st.integers(1, 900), min_size=1, max_size=5), st.integers(8, 300), st.integers(0, 80), st.booleans())
def test_every_token_gets_its_own_state_back_in_order(lengths, window, context, opens):
    tokens = np.split(np.arange(10, 10 + sum(lengths)), np.cumsum(lengths)[:-1])
    examples = [Example(t, np.array([i]), {"text": np.array([[len(t) // 2, len(t)]])}) for i, t in enumerate(tokens)]
    batch = collate(examples, SpecialTokens([1] * opens, [2, 3], pad=0, mask=4, unknown=5), window, context)
    states = Backbone(Echo(), window, pad=0)(batch)[:, 0]
    assert batch.input_ids.shape[1] <= window
    assert states.tolist() == np.concatenate(tokens).tolist()
    members = batch.members["text"]
    for unit, own in enumerate(tokens):
        assert states[members.token[members.unit == unit]].tolist() == own[len(own) // 2 :].tolist()
