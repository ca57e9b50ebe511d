"""Time the split of 300,000 texts, with the search for near-duplicates: python -m benchmarks.splitting FILE

The texts are random walks over the word pairs of FILE's texts, so they have real word frequencies and common phrases.
"""

import resource
import sys
import time

import numpy as np
import pandas as pd

from readability_lightning.data.folds import split
from readability_lightning.data.labelled import labelled_rows
from readability_lightning.data.tables import read_table
from readability_lightning.tasks import get_task

TEXTS, DRAFTS, WORDS = 290_000, 10_000, 170


def generated(prose: str, random: np.random.Generator) -> list[str]:
    """The last DRAFTS texts are drafts of the first, with 8% of the words replaced and a line added."""
    ids, vocabulary = pd.factorize(np.array(prose.split(), dtype=object))
    following = np.roll(ids, -1)[np.argsort(ids, kind="stable")]
    counts = np.bincount(ids)
    starts, walks = np.cumsum(counts) - counts, [random.choice(ids, TEXTS)]
    while len(walks) < WORDS:
        walks.append(following[starts[walks[-1]] + random.integers(counts[walks[-1]])])
    words = vocabulary[np.array(walks).T]
    drafts = np.where(random.random((DRAFTS, WORDS)) < 0.08, "changed", words[:DRAFTS])
    return [*map(" ".join, words), *(" ".join(draft) + " Read more online." for draft in drafts)]


if __name__ == "__main__":
    random, task = np.random.default_rng(0), get_task("readability")
    settings = task.data_settings()
    texts = generated(" ".join(task.read(read_table(sys.argv[1]), settings, labelled=False).texts), random)
    table = read_table(pd.DataFrame({"text": texts, "target": random.normal(size=len(texts))}))
    data = labelled_rows(task, task.read(table, settings, labelled=True))
    started = time.monotonic()
    groups = split(data.corpus, data.target.strata(data.true), settings).groups
    seconds, memory = time.monotonic() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    found = int((groups[:DRAFTS] == groups[-DRAFTS:]).sum())
    others = len(texts) - found - len(np.unique(groups))
    print(f"{seconds:.0f} s, {memory:.1f} GB; {found:,} of {DRAFTS:,} drafts found, and {others} other texts joined")
