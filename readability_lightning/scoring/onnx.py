"""Running an exported network with ONNX Runtime.

Each core takes one window at a time. That needs no padding, is faster than sharing a window among cores, and keeps a
text's int8 score independent of the texts around it.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tqdm import tqdm

from readability_lightning.core.corpus import Example, Result
from readability_lightning.core.task import Blueprint
from readability_lightning.data.windows import frame, members
from readability_lightning.runs.stored import reading

BACKBONE, HEAD = "backbone.onnx", "head.onnx"


def cores() -> int:
    given = os.environ.get("OMP_NUM_THREADS", "")
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return (int(given) if given.isdigit() else 0) or available


def open_session(path: Path) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.enable_mem_pattern = False  # it would keep a plan for every length
    with reading(path):
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def window_inputs(ids: list[int], multiple: int, pad: int) -> dict[str, np.ndarray]:
    padding = -len(ids) % multiple
    return {"ids": np.array([ids + [pad] * padding]), "mask": np.array([[1] * len(ids) + [0] * padding])}


def head_inputs(example: Example) -> dict[str, np.ndarray]:
    """All but the states."""
    inputs = {f"features.{name}": values for name, values in example.features.items()}
    for name, ranges in example.ranges.items():
        inputs |= dict(zip((f"{name}.token", f"{name}.unit", f"{name}.sizes"), members(ranges), strict=True))
    return inputs


def run_graph(session: Any, inputs: dict[str, np.ndarray], outputs: list[str] | None = None) -> list[np.ndarray]:
    """The exporter drops inputs that a graph does not use."""
    return list(session.run(outputs, {wanted.name: inputs[wanted.name] for wanted in session.get_inputs()}))


class OnnxNetwork:
    def __init__(self, folder: Path, blueprint: Blueprint) -> None:
        self._backbone, self._head = open_session(folder / BACKBONE), open_session(folder / HEAD)
        facts = self._backbone.get_modelmeta().custom_metadata_map
        self._window, self._multiple, self._blueprint = int(facts["window"]), int(facts["multiple"]), blueprint

    def _states(self, window: tuple[list[int], np.ndarray]) -> np.ndarray:
        ids, kept = window
        inputs = window_inputs(ids, self._multiple, self._blueprint.tokenizer.special.pad)
        return run_graph(self._backbone, inputs)[0][kept]

    def infer(self, examples: list[Example], detail: bool, bar: tqdm) -> Iterator[Result]:
        special, context = self._blueprint.tokenizer.special, self._blueprint.settings.window_context
        pool, group = ThreadPoolExecutor(cores()), 32 * cores()
        try:
            for start in range(0, len(examples), group):
                documents = examples[start : start + group]
                windows = [frame(example, special, self._window, context) for example in documents]
                states = pool.map(self._states, [window for parts in windows for window in parts])
                for example, parts in zip(documents, windows, strict=True):
                    inputs = head_inputs(example) | {"states": np.concatenate([next(states) for _ in parts])}
                    values, by_token = run_graph(self._head, inputs)
                    sequences = by_token[inputs["text.token"]] if detail else values[:0]
                    yield Result(example.rows, values, inputs["text.sizes"], sequences)
                    bar.update()
        finally:
            pool.shutdown(cancel_futures=True)
