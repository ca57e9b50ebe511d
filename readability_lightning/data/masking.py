"""Hiding tokens for masked-language modelling."""

import numpy as np

from readability_lightning.core.tokenizer import Tokenizer


def choose_masked(length: int, rate: float, spans: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    """A mask of `rate` of the tokens, at least one, in runs of `spans[0]` to `spans[1]` tokens. Runs may touch."""
    total = max(1, round(rate * length))
    ends = np.cumsum(random.integers(spans[0], spans[1] + 1, total))
    runs = np.diff([0, *ends[ends < total], total])  # the last is cut to fit
    pieces = random.permutation(np.concatenate([runs, np.zeros(length - total, dtype=int)]))
    return np.repeat(pieces > 0, pieces.clip(1))


def corrupt(tokens: np.ndarray, chosen: np.ndarray, tokenizer: Tokenizer, random: np.random.Generator) -> np.ndarray:
    """BERT's recipe: of the chosen tokens, 80% become the mask, 10% a random token, and 10% stay."""
    draw, others = random.random(len(tokens)), random.integers(tokenizer.size, size=len(tokens))
    return np.select([chosen & (draw < 0.8), chosen & (draw < 0.9)], [tokenizer.special.mask, others], tokens)
