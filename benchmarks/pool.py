"""Unlabelled excerpts of CommonLit's length, cut from NLTK's corpora, for a readability student to learn from."""

import argparse
import re
from pathlib import Path

import numpy as np
import pandas as pd

from readability_lightning.data.prose import sentences

SOURCES = {
    "gutenberg/b[ru]*": 0.10,
    "gutenberg/carroll*": 0.03,
    "gutenberg/edgeworth*": 0.08,
    "gutenberg/austen*": 0.05,
    "gutenberg/chesterton*": 0.07,
    "gutenberg/melville*": 0.04,
    "abc/science.txt": 0.20,
    "inaugural/*.txt": 0.03,
    "brown/c[efgj][0-9]*": 0.28,
    "brown/c[klnp][0-9]*": 0.12,
}
"""Shares of the pool. CommonLit is about half older fiction, much of it for children, and half informative prose."""
WORDS = range(160, 206)
SHINGLE = 8
"""Texts that share this many words in a row count as overlapping."""


def untagged(text):
    """The Brown corpus has a tag on each token, spaces around punctuation, and some marks doubled."""
    text = re.sub(r"([;?!]) \1", r"\1", " ".join(token.rpartition("/")[0] for token in text.split()))
    return re.sub(r"`` ?| ?''", '"', re.sub(r" (?=[.,;:?!)])|(?<=\() ", "", text))


def excerpts(text):
    """Runs of whole sentences. No two share one."""
    words = []
    for start, end in sentences(text):
        words += text[start:end].replace("_", "").split()
        if len(words) >= WORDS.start:
            if len(words) in WORDS:
                yield " ".join(words)
            words = []


def shingles(text):
    words = re.findall("[a-z]+", text.lower())
    return {tuple(words[at : at + SHINGLE]) for at in range(len(words) - SHINGLE + 1)}


def pool(corpora, avoid, size):
    """`clean_pool` drops equal texts only, but the same book may be cut in other places."""
    known, rng, chosen = set().union(*map(shingles, avoid)), np.random.default_rng(0), []
    for pattern, share in SOURCES.items():
        read = untagged if pattern.startswith("brown") else str
        texts = [text for path in sorted(corpora.glob(pattern)) for text in excerpts(read(path.read_text("latin-1")))]
        fresh = [text for text in texts if known.isdisjoint(shingles(text))]
        chosen += [fresh[at] for at in rng.permutation(len(fresh))[: round(share * size)]]
        print(f"{pattern}: {len(texts)} excerpts, of which {len(texts) - len(fresh)} overlap")
    return pd.DataFrame({"excerpt": chosen})


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.pool", description=__doc__)
    parser.add_argument("corpora", type=Path, help="nltk_data/corpora, with abc, brown, gutenberg and inaugural.")
    parser.add_argument("avoid", nargs="+", help="CSV files whose column `excerpt` must stay out of the pool.")
    parser.add_argument("--size", type=int, default=4000)
    parser.add_argument("--out", default="pool.csv")
    options = parser.parse_args()
    labelled = pd.concat(pd.read_csv(path, usecols=["excerpt"]) for path in options.avoid)["excerpt"]
    pool(options.corpora, labelled, options.size).to_csv(options.out, index=False, mode="x")
