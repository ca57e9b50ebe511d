"""The stacker's view of a span: its probabilities, their course over its tokens, its neighbours and its essay."""

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.table import loose

EDGE = 5
"""Tokens that count as a span's start or end."""


def summarise_tokens(sequences: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(M, K) probabilities of U spans' tokens → (U, 4K + 2), as `_summary_names` lists."""
    starts = np.cumsum(sizes) - sizes
    position = np.arange(len(sequences)) - np.repeat(starts, sizes)

    def mean(values: np.ndarray, where: np.ndarray) -> np.ndarray:
        counts = np.add.reduceat(where, starts, dtype=int)
        return np.add.reduceat(values * where[:, None], starts) / counts.clip(1)[:, None]

    curves = np.column_stack([sequences, sequences[:, 1:].sum(1)])
    return np.column_stack(
        [
            sizes,
            mean(sequences, position < EDGE),
            mean(sequences, position >= np.repeat(sizes, sizes) - EDGE),
            mean(sequences, position >= 0),
            mean(np.diff(curves, axis=0, prepend=curves[:1]) ** 2, position > 0),
        ]
    )


def _summary_names(classes: list[str]) -> list[str]:
    parts = [f"{part} {name}" for part in ("start", "end", "mean", "step") for name in classes]
    return ["tokens", *parts, f"step {' + '.join(classes[1:])}, summed"]


def stacking_features(
    corpus: Corpus, values: np.ndarray, token_summaries: np.ndarray, columns: list[str], kinds: list[str]
) -> pd.DataFrame:
    """In the corpus's row order. Neighbours are by position in the essay; a span at an edge is its own."""
    units = corpus.units
    essay = pd.factorize(units["document"])[0]
    numbers = {loose(name): number for number, name in enumerate(kinds)}
    kind = units["kind"].map({name: numbers[loose(name)] for name in units["kind"].unique()}).to_numpy(int)
    order = np.lexsort((kind, units["end"], units["start"], essay))
    before, after = order[:-1], order[1:]
    joined = essay[before] == essay[after]
    previous, following = np.arange(len(units)), np.arange(len(units))
    previous[after[joined]], following[before[joined]] = before[joined], after[joined]

    features: dict[str, object] = dict(zip(_summary_names(columns), token_summaries.T, strict=True))
    for name, rows in {"own": np.arange(len(units)), "previous": previous, "next": following}.items():
        features |= {f"{name} P({column})": values[rows, k] for k, column in enumerate(columns)}
        features[f"{name} type"] = pd.Categorical.from_codes(kind[rows], range(len(kinds)))
    by_essay = pd.DataFrame(values).groupby(essay)
    for name, table in {"mean": by_essay.mean(), "deviation": by_essay.std(ddof=0)}.items():
        features |= {f"essay {name} {column}": table[k].to_numpy()[essay] for k, column in enumerate(columns)}
    features["essay spans"] = np.bincount(essay)[essay]
    features |= {f"essay count {name}": np.bincount(essay, kind == number)[essay] for number, name in enumerate(kinds)}
    return pd.DataFrame(features)
