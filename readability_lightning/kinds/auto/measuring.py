"""Making the survey. It takes a few seconds."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from readability_lightning.core.cores import cores
from readability_lightning.core.errors import Failure, first_line
from readability_lightning.graphs.int8 import sample_product
from readability_lightning.kinds.auto.survey import Shape, Survey
from readability_lightning.nn.device import choose_device, dtype_of, without_cudnn_attention
from readability_lightning.nn.pretrained import load_config

LAYER, WINDOW = Shape(layers=1, width=768), 256
"""What is timed: one layer of a base-sized encoder."""
SECONDS = 0.4
"""For each timing."""
CPU_WINDOWS, GPU_WINDOWS = 4, 64
"""In a timed batch: enough to keep the device busy."""
ROUNDS = 3
"""The fastest round counts, since other programs can only slow one down."""
OUTSIDE_PRODUCTS = 0.15
"""In int8, a layer also spends about this share of its float32 time on attention and activations."""


def measure(backbones: list[tuple[str, float]], on_cpu: bool) -> Survey:
    device = choose_device("cpu" if on_cpu else None)
    gpus = 0 if device.type == "cpu" else torch.accelerator.device_count()
    memory, int8_rate = 0.0, 0.0
    if device.type == "cuda":
        memory = min(torch.cuda.get_device_properties(index).total_memory for index in range(gpus)) / 1e9
        precision = "bf16-mixed" if torch.cuda.get_device_capability(device)[0] >= 8 else "16-mixed"
        description = f"{gpus} × {torch.cuda.get_device_name(device)}"
    else:
        threads = torch.get_num_threads()
        precision = "32-true"
        description = f"the {device.type} device" if gpus else f"{threads} {'core' if threads == 1 else 'cores'}"
    rounds = [(_layer_rate(device, precision), 0.0 if gpus else _int8_rate()) for _ in range(ROUNDS)]
    rate, product_rate = map(max, zip(*rounds, strict=True))
    if not gpus:
        int8_rate = 1 / (1 / product_rate + OUTSIDE_PRODUCTS / rate)
        if _has_bf16() and (faster := _layer_rate(device, "bf16-mixed")) > 1.5 * rate:
            precision, rate = "bf16-mixed", faster
    found = {name: _shape(name) for name in dict.fromkeys(name for name, needed in backbones if needed <= memory)}
    matrix = np.ones((1024, 1024), dtype=np.float32)
    return Survey(
        description,
        gpus,
        memory,
        precision,
        rate,
        int8_rate,
        float_rate=2 * len(matrix) ** 3 * _calls_a_second(lambda: matrix @ matrix.copy()),
        shapes={name: shape for name, shape in found.items() if isinstance(shape, Shape)},
        unavailable={name: reason for name, reason in found.items() if isinstance(reason, str)},
        latency=min(_layer_seconds(device, precision, 1, 8) for _ in range(ROUNDS)) if gpus else 0,
        cores=cores(),
    )


def _shape(backbone: str) -> Shape | str:
    """Or why the backbone cannot be had. Only its config is downloaded."""
    try:
        config = load_config(backbone, None)
    except Failure as error:
        return first_line(error)
    return Shape(config.num_hidden_layers, config.hidden_size, getattr(config, "relative_attention", False))


def _has_bf16() -> bool:
    """Without instructions for it, bfloat16 is so slow that even timing it would take long."""
    return bool(torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported())


def _layer_rate(device: torch.device, precision: str) -> float:
    windows = CPU_WINDOWS if device.type == "cpu" else GPU_WINDOWS
    return windows * WINDOW * LAYER.operations(WINDOW) / _layer_seconds(device, precision, windows, WINDOW)


def _layer_seconds(device: torch.device, precision: str, windows: int, tokens: int) -> float:
    layer = torch.nn.TransformerEncoderLayer(LAYER.width, 12, 4 * LAYER.width, 0.0, "gelu", batch_first=True).to(device)
    states, dtype = torch.randn(windows, tokens, LAYER.width, device=device), dtype_of(precision)
    mixed = dtype != torch.float32

    def call() -> float:
        with torch.no_grad(), torch.autocast(device.type, dtype if mixed else None, enabled=mixed):
            return float(layer(states)[0, 0, 0])  # which waits for a GPU

    with without_cudnn_attention():
        return 1 / _calls_a_second(call)


def _int8_rate() -> float:
    """Each core takes its own window, as in an export."""
    product, inputs = sample_product(LAYER.width, 4 * LAYER.width), np.ones((WINDOW, LAYER.width), dtype=np.float32)
    with ThreadPoolExecutor(cores()) as threads:
        calls = sum(threads.map(_calls_a_second, [lambda: product(inputs)] * cores()))
    return 8 * LAYER.width**2 * WINDOW * calls


def _calls_a_second(call: Callable[[], object]) -> float:
    call()
    times = [time.perf_counter()]
    while times[-1] - times[0] < SECONDS or len(times) < 4:
        call()
        times.append(time.perf_counter())
    return float(1 / np.median(np.diff(times)))
