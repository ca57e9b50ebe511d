"""Finding near-duplicates, such as a text with a typo, an added line or a second draft, in close to linear time.

Two texts are near-duplicates if they share about a third of their word trigrams. Trigrams that many of the table's
texts have, such as those of a quoted prompt, do not count. So that many copies of one text do not pass for a prompt,
texts that are only a few characters apart are first merged into one.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from readability_lightning.data.minhash import Trigrams, signatures, trigrams

BANDS, AGREEING = 128, 12
"""A signature's length, and the bands in which near-duplicates agree: the square of a Jaccard similarity of 0.3."""
LEAST_TRIGRAMS = 6
"""With fewer of its own, one shared phrase would make a text a near-duplicate."""
MOST_DRAFTS = 10
"""A trigram in more texts than this is common. In a small table, so is one in over a third of them."""
TYPO_SHARE, TYPO_CHARACTERS = 0.05, 40
"""Texts are copies if they differ in at most this share of their characters, and in at most this many."""


@dataclass(frozen=True)
class DuplicateIndex:
    """Recognises near-duplicates of a table's texts without holding the texts."""

    keys: np.ndarray
    """(N,) the `text_hash` of one text of each set of copies."""
    signatures: np.ndarray
    """(N, BANDS)"""
    common: np.ndarray
    """Hashes of the trigrams that do not count."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(array.tobytes() for array in vars(self).values())).hexdigest()[:16]

    def matches(self, texts: Sequence[str], among: set[str]) -> np.ndarray:
        """For each text, whether it is a near-duplicate of one whose key is `among` these."""
        positions, own = _signatures_without(list(trigrams(texts)), self.common)
        wanted = np.array([key in among for key in self.keys.tolist()], dtype=bool)
        return np.isin(np.arange(len(texts)), positions[_agreeing(own, self.signatures[wanted])[0]])


def find_near_duplicates(texts: Sequence[str], keys: np.ndarray) -> tuple[np.ndarray, DuplicateIndex]:
    """A number for each text, the same for texts that near-duplicates link; and an index of the texts by `keys`."""
    chunks = list(trigrams(texts))
    copies = _copies(texts, chunks)
    first = np.zeros(len(texts), dtype=bool)
    first[np.unique(components(len(texts), copies), return_index=True)[1]] = True
    chunks = [chunk.take(first[chunk.text]) for chunk in chunks]
    hashes = np.concatenate([np.empty(0, np.uint32), *(chunk.hashes for chunk in chunks)])
    hashes.sort()
    most = int(np.clip(first.sum() // 3, 3, MOST_DRAFTS))
    common = np.unique(hashes[most:][hashes[most:] == hashes[:-most]])
    positions, own = _signatures_without(chunks, common)
    links = np.hstack([copies, positions[_agreeing(own, own)]])
    return components(len(texts), links), DuplicateIndex(keys[positions], own, common)


def components(count: int, links: np.ndarray) -> np.ndarray:
    """Number the sets that (2, L) links form among `count` items, in the order of each set's first item."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(links.shape[1]), tuple(links)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _copies(texts: Sequence[str], chunks: list[Trigrams]) -> np.ndarray:
    """(2, L) pairs of texts that are a few characters apart. Each is compared with the first that shares a band."""
    positions, values = signatures(chunks, bands=8)
    candidates = []
    for band in values.T:
        _, first, bucket = np.unique(band, return_index=True, return_inverse=True)
        candidates.append(positions.astype(np.int64) * len(texts) + positions[first[bucket]])
    pairs = np.array(np.divmod(np.unique(candidates), max(len(texts), 1)))
    lengths = np.array(list(map(len, texts)))[pairs]
    allowed = np.minimum(TYPO_SHARE * lengths.min(0), TYPO_CHARACTERS)
    possible = (pairs[0] != pairs[1]) & (np.abs(lengths[0] - lengths[1]) <= allowed)
    sides = ([texts[position] for position in side] for side in pairs[:, possible])
    distances = cpdist(*sides, scorer=Levenshtein.distance, score_cutoff=TYPO_CHARACTERS)
    return pairs[:, possible][:, distances <= allowed[possible]]


def _signatures_without(chunks: list[Trigrams], common: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # A table of the hashes' upper bits is many times faster than a search, and drops few other trigrams.
    dropped = np.zeros(2**26, dtype=bool)
    dropped[common >> 6] = True
    return signatures([chunk.take(~dropped[chunk.hashes >> 6]) for chunk in chunks], BANDS, LEAST_TRIGRAMS)


def _agreeing(queries: np.ndarray, known: np.ndarray) -> np.ndarray:
    """(2, L) pairs of a query and a known signature that agree in enough bands."""
    pairs = [np.empty(0, np.int64)]
    for asked, stored in zip(queries.T, known.T, strict=True):
        asking, order = np.argsort(asked), np.argsort(stored)
        wanted, stored = asked[asking], stored[order]
        at = np.searchsorted(stored, wanted)
        for _ in range(MOST_DRAFTS):
            hit = np.flatnonzero(at < len(stored))
            hit = hit[stored[at[hit]] == wanted[hit]]
            if not len(hit):
                break
            asking, wanted, at = asking[hit], wanted[hit], at[hit] + 1
            found = asking * len(known) + order[at - 1]
            pairs.append(found[asking < order[at - 1]] if queries is known else found)
    distinct, counts = np.unique(np.concatenate(pairs), return_counts=True)
    return np.array(np.divmod(distinct[counts >= AGREEING], max(len(known), 1)))
