"""A frozen encoder's vector for each row, computed in torch or, on a CPU about twice as fast, in int8."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from readability_lightning.core.corpus import Corpus, Example, Result
from readability_lightning.core.recipe import Recipe
from readability_lightning.jobs.launch import OutOfTime
from readability_lightning.kinds.probe.opening import in_parts, joined
from readability_lightning.nn.device import Device, dtype_of
from readability_lightning.nn.inference import infer
from readability_lightning.nn.network import Network
from readability_lightning.runs.building import Work
from readability_lightning.training.trainer import bare_trainer
from readability_lightning.visuals.progress import progress_bar

log = logging.getLogger(__name__)

CHUNK = 256
"""Documents whose vectors are saved together, and so the most that a kill loses."""
CALIBRATING, COMPARED = 4, 24
"""Documents on which int8 is calibrated, and on which it is compared with float32."""
INT8_DRIFT = 0.25
"""The most by which int8 vectors may differ, after their mean shift, as a share of the vectors' spread."""
PACE_ALLOWANCE = 0.9
"""The longest documents come first, and take the most time for each token."""

Encode = Callable[[list[Example], tqdm], Iterator[Result]]


def encode_rows(
    work: Work,
    recipe: Recipe,
    corpus: Corpus,
    encoder: Network,
    weightings: Sequence[np.ndarray],
    int8: bool,
    deadline: float = math.inf,
) -> list[np.ndarray]:
    """(N, D): one array for each weighting of a text's parts, or else the plain mean.

    It stops as soon as its pace shows that it would miss the deadline.
    """
    trainer = bare_trainer(recipe.trainer)
    examples = sorted(recipe.task.encode(corpus, encoder.spec), key=lambda e: -len(e.tokens))
    device, dtype = Device(trainer.strategy.root_device), dtype_of(trainer.precision)

    def in_torch(chunk: list[Example], bar: tqdm) -> Iterator[Result]:
        return infer(encoder, chunk, device, dtype, False, bar)

    encode = _weighted(in_torch, weightings)
    if int8:
        encode = _corrected(_weighted(_in_int8(encoder, examples, work.run.unfinished), weightings), encode, examples)
    count = max(1, len(weightings))
    vectors = np.zeros((len(corpus), count * encoder.backbone.state_count * encoder.backbone.width), dtype=np.float32)
    left, timed_tokens, timed_seconds = sum(len(example.tokens) for example in examples), 0, 0.0

    def compute(chunk: list[Example], rows: np.ndarray) -> dict[str, np.ndarray]:
        nonlocal timed_tokens, timed_seconds
        if timed_seconds > 10 and time.time() + PACE_ALLOWANCE * left * timed_seconds / timed_tokens > deadline:
            raise OutOfTime("The encoder is too slow for the time left.")
        started = time.time()
        for result in encode(chunk, bar):
            vectors[result.rows] = result.values
        timed_tokens += sum(len(example.tokens) for example in chunk)
        timed_seconds += time.time() - started
        return {"vectors": vectors[rows]}

    with progress_bar("encoding", len(examples), "text", disable=recipe.trainer.quiet) as bar:
        for start in range(0, len(examples), CHUNK):
            chunk = examples[start : start + CHUNK]
            rows = np.concatenate([example.rows for example in chunk])
            vectors[rows] = work.once(f"encoded-{count}-{start}", partial(compute, chunk, rows))["vectors"]
            left -= sum(len(example.tokens) for example in chunk)
            bar.update(start + len(chunk) - bar.n)
    return np.hsplit(vectors, count)


def _weighted(encode: Encode, weightings: Sequence[np.ndarray]) -> Encode:
    """Each weighting's vectors, side by side."""

    def weighted(chunk: list[Example], bar: tqdm) -> Iterator[Result]:
        for parts in encode(list(map(in_parts, chunk)), bar):
            results = [joined(parts, weights) for weights in weightings]
            yield results[0]._replace(values=np.hstack([result.values for result in results]))

    return weighted if weightings else encode


def _spread(examples: list[Example], count: int) -> list[Example]:
    return [examples[at] for at in np.unique(((np.arange(count) + 0.5) * len(examples) / count).astype(int))]


def _in_int8(encoder: Network, examples: list[Example], scratch: Path) -> Encode:
    from readability_lightning.graphs import int8
    from readability_lightning.graphs.tracing import windows_of, write_graphs
    from readability_lightning.scoring.onnx import BACKBONE, OnnxNetwork

    scratch.mkdir(parents=True, exist_ok=True)
    write_graphs(encoder, examples[-1], scratch)
    windows = [windows_of(encoder, example)[0] for example in _spread(examples, CALIBRATING)]
    int8.quantise(scratch / BACKBONE, int8.calibrate(scratch / BACKBONE, windows), 1.0, scratch / BACKBONE)
    network = OnnxNetwork(scratch, encoder.spec)
    return lambda chunk, bar: network.infer(chunk, False, bar)


def _corrected(in_int8: Encode, in_torch: Encode, examples: list[Example]) -> Encode:
    """The finished run scores in float32, so the mean difference between the two is taken out of the vectors."""

    def vectors(encode: Encode) -> np.ndarray:
        results = list(encode(_spread(examples, COMPARED), tqdm(disable=True)))
        return np.concatenate([r.values for r in results])[np.argsort(np.concatenate([r.rows for r in results]))]

    exact = vectors(in_torch)
    errors = exact - vectors(in_int8)
    if not (drift := math.sqrt(errors.var(0).sum() / (exact.var(0).sum() or 1.0))) <= INT8_DRIFT:
        log.warning("In int8 this backbone's vectors are off by %.0f%%, so it runs without.", 100 * drift)
        return in_torch
    return lambda chunk, bar: (own._replace(values=own.values + errors.mean(0)) for own in in_int8(chunk, bar))
