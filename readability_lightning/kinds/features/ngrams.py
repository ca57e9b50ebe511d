"""N-grams: a text's words and punctuation marks, and each pair of neighbours, weighted by TF-IDF.

No n-gram is kept as text. Each is known by a short hash, which very many other n-grams share.
"""

from dataclasses import dataclass
from zlib import crc32

import numpy as np
from scipy import sparse

from readability_lightning.data.words import Tokens

BUCKETS = 2**22
"""The number of different hashes."""
LEAST_GROUPS = 3
"""An n-gram is used only if the texts of this many groups, such as authors, have it. So rare names are left out."""
MOST_NGRAMS = 200_000


def hashed(tokens: Tokens, size: int) -> sparse.csr_array:
    """(size, BUCKETS): how often each text has each hash."""
    distinct = [crc32(token.casefold().encode(errors="surrogatepass")) for token in tokens.distinct]
    singles = np.array(distinct, dtype=np.uint64)[tokens.ids]
    paired = tokens.text[1:] == tokens.text[:-1]
    pairs = ((singles[:-1] << np.uint64(32) | singles[1:]) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40))[paired]
    rows = np.concatenate([tokens.text, tokens.text[1:][paired]]).astype(np.int32)
    columns = (np.concatenate([singles, pairs]) % np.uint64(BUCKETS)).astype(np.int32)
    return sparse.csr_array((np.ones(len(rows), dtype=np.float32), (rows, columns)), shape=(size, BUCKETS))


@dataclass(frozen=True)
class Vocabulary:
    hashes: np.ndarray
    """(V,) ascending."""
    idf: np.ndarray
    """(V,) the inverse document frequency of each."""

    @classmethod
    def learn(cls, counts: sparse.csr_array, groups: np.ndarray) -> "Vocabulary":
        """From `hashed` texts (N, BUCKETS), and the group (N,) of each."""
        numbers = np.unique(groups, return_inverse=True)[1]
        by_group = (
            sparse.csr_array((np.ones(len(groups), dtype=np.float32), (numbers, np.arange(len(groups))))) @ counts
        )
        in_groups = np.bincount(by_group.indices, minlength=BUCKETS)
        common = np.flatnonzero(in_groups >= LEAST_GROUPS)
        hashes = np.sort(common[np.argsort(-in_groups[common], kind="stable")[:MOST_NGRAMS]])
        in_texts = np.bincount(counts.indices, minlength=BUCKETS)[hashes]
        return cls(hashes.astype(np.int32), (1 + np.log((1 + len(groups)) / (1 + in_texts))).astype(np.float32))

    def weigh(self, counts: sparse.csr_array) -> sparse.csr_array:
        """From (N, BUCKETS) counts to (N, V) weights, (1 + log count) × idf. Each row has length 1, or is empty."""
        weights = counts[:, self.hashes]
        weights.data = (1 + np.log(weights.data)) * self.idf[weights.indices]
        lengths = np.sqrt((weights * weights).sum(axis=1))
        weights.data /= np.repeat(lengths, np.diff(weights.indptr))
        return weights
