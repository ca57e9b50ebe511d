"""The pool: unlabelled documents for a teacher to label."""

import logging
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require
from readability_lightning.data.linking import find_groups

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PoolCounts:
    documents: int
    """The documents that are used."""
    overlapping_documents: int
    """Those that were dropped because they match a labelled one."""
    unusable_rows: int


class Pool(NamedTuple):
    corpus: Corpus
    counts: PoolCounts


def clean_pool(pool: Corpus, labelled: Corpus) -> Pool:
    """The usable rows of documents that match no labelled one by id or as a near-duplicate, and counts of the rest."""
    same_id = pd.Index(pool.document_names).isin(set(labelled.document_names) - {""})
    similar = find_groups(labelled).duplicates.matches(pool.texts, set(labelled.text_hashes.tolist()))
    overlap = same_id | pd.Index(pool.text_hashes).isin(labelled.text_hashes) | similar[pool.units["document"]]
    documents, kept = pool.units["document"], ~overlap & pool.usable
    counts = PoolCounts(
        documents=int(documents[kept].nunique()),
        overlapping_documents=int(documents[overlap].nunique()),
        unusable_rows=int((~overlap & ~pool.usable).sum()),
    )
    summary = (
        f"{pool.source}: {counts.documents} documents to label. Dropped {counts.overlapping_documents} that "
        f"match a labelled one by id or text, or nearly, and {counts.unusable_rows} rows that cannot be scored."
    )
    require(kept.any(), f"{summary}\nName other texts with --pool. If only the ids clash, remove the pool's id column.")
    log.info(summary)
    return Pool(pool.take(kept), counts)
