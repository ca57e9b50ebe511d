"""The stacker's features, against a worked example."""

import numpy as np
import pandas as pd
import pytest

from readability_lightning.core.corpus import Corpus
from readability_lightning.tasks.discourse.features import stacking_features, summarise_tokens

CLASSES, TYPES = ["I", "A", "E"], ["Claim", "Evidence", "Lead"]
# Three spans of one essay, the second of one token, and an essay of one span.
UNITS = pd.DataFrame(
    {
        "document": [4, 4, 4, 1],
        "start": [0, 30, 40, 5],
        "end": [25, 35, 60, 9],
        "kind": ["Lead", "Claim", "Claim", "Evidence"],
    }
)
VALUES = np.array([[0.2, 0.5, 0.3], [0.5, 0.4, 0.1], [0.2, 0.3, 0.5], [0.1, 0.1, 0.8]])
SEQUENCES = [
    [[1, 0, 0], [1, 0, 0], [0, 1, 0], [0, 1, 0], [0, 1, 0], [0, 0, 1], [0, 0.5, 0.5]],
    [[0.6, 0.3, 0.1]],
    [[0.2, 0.2, 0.6], [0.4, 0.2, 0.4]],
    [[0, 0, 1], [0.5, 0, 0.5], [0.1, 0.4, 0.5]],
]
EXPECTED = {
    "own P(I)": [0.2, 0.5, 0.2, 0.1],
    "own P(A)": [0.5, 0.4, 0.3, 0.1],
    "own P(E)": [0.3, 0.1, 0.5, 0.8],
    "own type": [2, 0, 0, 1],
    "tokens": [7, 1, 2, 3],
    "start I": [0.4, 0.6, 0.3, 0.2],
    "start A": [0.6, 0.3, 0.2, 0.4 / 3],
    "start E": [0.0, 0.1, 0.5, 2 / 3],
    "end I": [0.0, 0.6, 0.3, 0.2],
    "end A": [0.7, 0.3, 0.2, 0.4 / 3],
    "end E": [0.3, 0.1, 0.5, 2 / 3],
    "mean I": [2 / 7, 0.6, 0.3, 0.2],
    "mean A": [3.5 / 7, 0.3, 0.2, 0.4 / 3],
    "mean E": [1.5 / 7, 0.1, 0.5, 2 / 3],
    "step I": [1 / 6, 0, 0.04, 0.41 / 2],
    "step A": [2.25 / 6, 0, 0, 0.16 / 2],
    "step E": [1.25 / 6, 0, 0.04, 0.25 / 2],
    "step A + E, summed": [1 / 6, 0, 0.04, 0.41 / 2],
    "previous P(I)": [0.2, 0.2, 0.5, 0.1],
    "previous P(A)": [0.5, 0.5, 0.4, 0.1],
    "previous P(E)": [0.3, 0.3, 0.1, 0.8],
    "previous type": [2, 2, 0, 1],
    "next P(I)": [0.5, 0.2, 0.2, 0.1],
    "next P(A)": [0.4, 0.3, 0.3, 0.1],
    "next P(E)": [0.1, 0.5, 0.5, 0.8],
    "next type": [0, 0, 0, 1],
    "essay mean I": [0.3, 0.3, 0.3, 0.1],
    "essay mean A": [0.4, 0.4, 0.4, 0.1],
    "essay mean E": [0.3, 0.3, 0.3, 0.8],
    "essay deviation I": [(0.06 / 3) ** 0.5] * 3 + [0],
    "essay deviation A": [(0.02 / 3) ** 0.5] * 3 + [0],
    "essay deviation E": [(0.08 / 3) ** 0.5] * 3 + [0],
    "essay spans": [3, 3, 3, 1],
    "essay count Claim": [2, 2, 2, 0],
    "essay count Evidence": [0, 0, 0, 1],
    "essay count Lead": [1, 1, 1, 0],
}


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [2, 3, 0, 1], [3, 2, 1, 0]])
def test_every_feature_matches_the_worked_example_in_any_row_order(order):
    sequences = [np.array(SEQUENCES[row], dtype=float) for row in order]
    summaries = summarise_tokens(np.concatenate(sequences), np.array([len(sequence) for sequence in sequences]))
    units = UNITS.iloc[order]
    features = stacking_features(Corpus("example", [], units, units[[]]), VALUES[order], summaries, CLASSES, TYPES)
    assert set(features) == set(EXPECTED)
    for name, expected in EXPECTED.items():
        np.testing.assert_allclose(features[name].astype(float), np.array(expected)[order], atol=1e-12, err_msg=name)
