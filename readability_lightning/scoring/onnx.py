"""Running an exported network with ONNX Runtime.

Each core takes one window at a time. That needs no padding, is faster than sharing a window among cores, and keeps a
text's int8 score independent of the texts around it.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from tqdm import tqdm

from readability_lightning.core.cores import cores
from readability_lightning.core.corpus import Example, Result
from readability_lightning.core.model_spec import BaseSpec
from readability_lightning.data.windows import frame, members
from readability_lightning.runs.stored import reading

BACKBONE, TOKENS, HEAD = "backbone.onnx", "tokens.onnx", "head.onnx"
"""A network's graphs. With `TOKENS`, which weighs tokens for pooling, the head reads one vector a unit. Without it, the
head reads all of a document's states."""


def open_session(path: Path, reuse_memory: bool = True) -> onnxruntime.InferenceSession:
    with reading(path):
        return session_of(path, reuse_memory)


def session_of(graph: Path | bytes, reuse_memory: bool = True) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.enable_mem_pattern = False  # it would keep a plan for every length
    options.enable_cpu_mem_arena = reuse_memory
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def window_inputs(ids: np.ndarray, multiple: int, pad: int) -> dict[str, np.ndarray]:
    row, padding = ids.astype(np.int64)[None], [(0, 0), (0, -len(ids) % multiple)]
    return {"ids": np.pad(row, padding, constant_values=pad), "mask": np.pad(np.ones_like(row), padding)}


def head_inputs(example: Example) -> dict[str, np.ndarray]:
    """The head graph's inputs for one document, apart from the backbone's output."""
    inputs = {f"features.{name}": values for name, values in example.features.items()}
    for name, ranges in example.ranges.items():
        inputs |= dict(zip((f"{name}.token", f"{name}.unit", f"{name}.sizes"), members(ranges), strict=True))
    return inputs


def run_graph(session: Any, inputs: dict[str, np.ndarray], outputs: list[str] | None = None) -> list[np.ndarray]:
    """Run a graph on those of `inputs` that it takes, since the exporter drops any that it does not use."""
    return list(session.run(outputs, {wanted.name: inputs[wanted.name] for wanted in session.get_inputs()}))


class _Window(NamedTuple):
    example: Example
    ids: np.ndarray
    kept: np.ndarray
    """Positions in `ids`."""
    start: int
    """The first kept token's position in the document."""


class _Pooled(NamedTuple):
    """One window's part in the pooling of the U units that it overlaps."""

    units: np.ndarray
    """(U,)"""
    log_weights: np.ndarray
    """(U,) of all the unit's tokens in this window together."""
    means: np.ndarray
    """(U, H)"""
    by_token: np.ndarray
    """(kept tokens, K), or no rows if they were not asked for."""


class OnnxNetwork:
    def __init__(self, folder: Path, spec: BaseSpec) -> None:
        self._backbone = open_session(folder / BACKBONE)
        self._tokens = open_session(folder / TOKENS) if (folder / TOKENS).exists() else None
        self._head = open_session(folder / HEAD, reuse_memory=False)  # it would keep what the longest document needed
        metadata = self._backbone.get_modelmeta().custom_metadata_map
        self._window, self._multiple, self._spec = int(metadata["window"]), int(metadata["multiple"]), spec
        self._pooled_range = metadata.get("pooled_range", "")

    def infer(self, examples: list[Example], detail: bool, bar: tqdm) -> Iterator[Result]:
        read: Any = partial(self._pool, detail=detail) if self._tokens else self._states
        finish = self._from_pooled if self._tokens else self._from_states
        threads, group = ThreadPoolExecutor(cores()), 32 * cores()
        try:
            for start in range(0, len(examples), group):
                documents = examples[start : start + group]
                windows = [self._windows(example) for example in documents]
                parts = threads.map(read, [window for own in windows for window in own])
                for example, own in zip(documents, windows, strict=True):
                    inputs = head_inputs(example)
                    values, by_token = finish(example, inputs, islice(parts, len(own)))
                    sequences = by_token[inputs["text.token"]] if detail else values[:0]
                    yield Result(example.rows, values, inputs["text.sizes"], sequences)
                    bar.update()
        finally:
            threads.shutdown(cancel_futures=True)

    def _windows(self, example: Example) -> list[_Window]:
        special, context = self._spec.tokenizer.special, self._spec.settings.window_context
        windows, start = [], 0
        for ids, kept in frame(example, special, self._window, context):
            windows.append(_Window(example, ids, kept, start))
            start += len(kept)
        return windows

    def _states(self, window: _Window) -> np.ndarray:
        inputs = window_inputs(window.ids, self._multiple, self._spec.tokenizer.special.pad)
        return run_graph(self._backbone, inputs)[0][window.kept]

    def _pool(self, window: _Window, detail: bool) -> _Pooled:
        states = self._states(window)
        log_weights, by_token = run_graph(self._tokens, {"states": states})
        ranges = (window.example.ranges[self._pooled_range] - window.start).clip(0, len(states))
        units = np.flatnonzero(ranges[:, 0] < ranges[:, 1])
        totals, means = np.empty(len(units)), np.empty((len(units), states.shape[1]), dtype=np.float32)
        for index, (start, end) in enumerate(ranges[units]):
            own = log_weights[start:end].astype(float)
            totals[index] = np.logaddexp.reduce(own)
            # Unlike @, einsum starts no threads of its own.
            means[index] = np.einsum("t,th->h", np.exp(own - totals[index]).astype(np.float32), states[start:end])
        return _Pooled(units, totals, means, by_token if detail else by_token[:0].copy())

    def _from_pooled(self, example: Example, inputs: dict[str, np.ndarray], parts: Iterable[Any]) -> list[np.ndarray]:
        """(U, K) and (T, K), from each window's `_Pooled`."""
        totals = np.full(len(example.rows), -np.inf)
        by_token: list[np.ndarray] = []
        for part in parts:
            if not by_token:
                pooled = np.zeros((len(totals), part.means.shape[1]), dtype=np.float32)
            totals[part.units] = np.logaddexp(totals[part.units], part.log_weights)
            share = np.exp(part.log_weights - totals[part.units])[:, None]
            pooled[part.units] += share * (part.means - pooled[part.units])
            by_token.append(part.by_token)
        return [*run_graph(self._head, inputs | {"pooled": pooled}), np.concatenate(by_token)]

    def _from_states(self, example: Example, inputs: dict[str, np.ndarray], parts: Iterable[Any]) -> list[np.ndarray]:
        """(U, K) and (T, K), from each window's states."""
        start = 0
        for part in parts:
            if not start:
                states = np.empty((len(example.tokens), part.shape[1]), dtype=np.float32)
            states[start : start + len(part)] = part
            start += len(part)
        return run_graph(self._head, inputs | {"states": states})
