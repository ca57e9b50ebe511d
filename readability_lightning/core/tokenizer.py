"""A backbone's tokenizer, reduced to what encoding needs and usable without transformers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import tokenizers


@dataclass(frozen=True)
class SpecialTokens:
    opening: list[int]
    """Put before every window."""
    closing: list[int]
    pad: int
    mask: int
    unknown: int

    def capacity(self, window: int) -> int:
        """Tokens of text in a window."""
        return window - len(self.opening) - len(self.closing)


class Tokenizer:
    def __init__(self, backend: tokenizers.Tokenizer, special: SpecialTokens) -> None:
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = True  # a "[SEP]" in a user's text is text
        self.backend = backend
        self.special = special

    @cached_property
    def size(self) -> int:
        return max(self.backend.get_vocab().values()) + 1

    def encode(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Token ids of each whole text: never empty, and never a token that structures the input."""
        special = self.special
        reserved = [*special.opening, *special.closing, special.pad, special.mask]
        encoded = []
        for start in range(0, len(texts), 256):  # the library's encodings are many times the size of the ids
            for encoding in self.backend.encode_batch_fast(list(texts[start : start + 256]), add_special_tokens=False):
                ids = np.array(encoding.ids or [special.unknown], dtype=np.int32)
                ids[np.isin(ids, reserved)] = special.unknown  # SentencePiece can still spell them
                encoded.append(ids)
        return encoded

    def token_ends(self, text: str) -> np.ndarray:
        """(T,) the character at which each token of `encode` ends."""
        return np.array([end for _, end in self.backend.encode(text, add_special_tokens=False).offsets])
