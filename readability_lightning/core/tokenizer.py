"""A backbone's tokenizer, reduced to what encoding needs and usable without transformers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import tokenizers

PIECE, OVERLAP = 2**15, 2**10
"""Characters. The library needs 500 bytes a token while it works, so a longer text goes in overlapping pieces."""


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
        for ids in self._ids(texts):
            ids[np.isin(ids, reserved)] = special.unknown  # SentencePiece can still spell them
            encoded.append(ids if len(ids) else np.array([special.unknown], dtype=np.int32))
        return encoded

    def paragraph_sign(self) -> list[int]:
        """WordPiece and SentencePiece drop a line break, so another sign may have to stand for it."""
        for sign in ("\n", "¶", "|", "#"):
            ids = self.encode([sign])[0].tolist()
            if self.special.unknown not in ids and sign in self.backend.decode(ids):
                return list(ids)
        return [self.special.unknown]

    def token_ends(self, text: str) -> np.ndarray:
        """(T,) the character at which each token of `encode` ends."""
        return np.concatenate([ends for _, ends in self._in_pieces(text)])

    def _ids(self, texts: Sequence[str]) -> Iterator[np.ndarray]:
        for start in range(0, len(texts), 256):  # the library's encodings are many times the size of the ids
            group = texts[start : start + 256]
            short = iter(
                self.backend.encode_batch_fast([t for t in group if len(t) <= PIECE], add_special_tokens=False)
            )
            for text in group:
                if len(text) <= PIECE:
                    yield np.array(next(short).ids, dtype=np.int32)
                else:
                    yield np.concatenate([ids for ids, _ in self._in_pieces(text)])

    def _in_pieces(self, text: str) -> Iterator[np.ndarray]:
        """The whole text's tokens, a part at a time: (2, N) ids and ends.

        A cut changes the tokens near it, and no place to cut is safe for every tokenizer. Two pieces are therefore
        joined in the middle of their overlap, and only if both give the same tokens on either side of it.
        """
        start, end, done = 0, PIECE, -1
        piece = self._piece(text, start, end)
        while end < len(text):
            following, joint = self._piece(text, end - OVERLAP, end + PIECE), end - OVERLAP // 2
            ours, theirs = (_ending_in(p, joint - OVERLAP // 4, joint + OVERLAP // 4) for p in (piece, following))
            if ours.size and ours[1, 0] <= joint < ours[1, -1] and np.array_equal(ours, theirs):
                yield _ending_in(piece, done, joint)
                piece, start, end, done = following, end - OVERLAP, end + PIECE, joint
            else:  # as inside a very long word, or a long run of spaces
                end += end - start
                piece = self._piece(text, start, end)
        yield _ending_in(piece, done, len(text))

    def _piece(self, text: str, start: int, end: int) -> np.ndarray:
        encoding = self.backend.encode(text[start:end], add_special_tokens=False)
        return np.array([encoding.ids, [start + stop for _, stop in encoding.offsets]], dtype=np.int32)


def _ending_in(tokens: np.ndarray, after: int, last: int) -> np.ndarray:
    return tokens[:, (tokens[1] > after) & (tokens[1] <= last)]
