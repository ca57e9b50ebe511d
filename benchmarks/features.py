"""Time and peak memory of the stacker's features, for 300,000 spans of the real corpus's mean length."""

import resource
import sys
import time

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.tasks.discourse.features import stacking_features, summarise_tokens

SPANS, SPANS_AN_ESSAY, MEAN_TOKENS, SPANS_A_BATCH = 300_000, 9, 52, 256
CLASSES, TYPES = ["Ineffective", "Adequate", "Effective"], [f"type {number}" for number in range(7)]

random = np.random.default_rng(0)
sizes = random.geometric(1 / MEAN_TOKENS, SPANS)
sequences = random.dirichlet(np.ones(3), sizes.sum()).astype(np.float32)
values, place = random.dirichlet(np.ones(3), SPANS), random.permutation(SPANS)
units = pd.DataFrame({"document": place // SPANS_AN_ESSAY, "start": place, "end": place + 1})
units["kind"] = random.choice(TYPES, SPANS)
cuts = np.arange(SPANS_A_BATCH, SPANS, SPANS_A_BATCH)

started = time.perf_counter()
batches = zip(np.split(sequences, sizes.cumsum()[cuts - 1]), np.split(sizes, cuts), strict=True)
summarise_tokenss = np.concatenate([summarise_tokens(*batch) for batch in batches])  # batch by batch, as scoring does
features = stacking_features(Corpus("random", [], units, units[[]]), values, summarise_tokenss, CLASSES, TYPES)
seconds = time.perf_counter() - started

peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(f"{len(features):,} spans, {len(sequences):,} tokens, {features.shape[1]} features")
print(f"{seconds:.1f} s; peak {peak / 1e9:.2f} GB for the whole process, with its random inputs")
