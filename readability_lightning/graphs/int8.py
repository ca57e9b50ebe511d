"""Int8 matrix products in a backbone's graph, with two repairs to ONNX Runtime's plain recipe.

A few input channels are far larger than the rest and would take up the 8 bits, so each channel is scaled down and its
weights up (SmoothQuant: Xiao et al., 2023). Rounding also shifts each output's mean, which a bias takes back.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from readability_lightning.graphs.tracing import OPSET, save_graph
from readability_lightning.scoring.onnx import open_session, run_graph, session_of

LEVELS = 63
"""Weights use 7 bits, since x86 processors without VNNI overflow on 8."""


class Product(NamedTuple):
    """What calibration found for one product of (L, I) inputs and (I, O) weights."""

    scale: np.ndarray
    """(I,) divides the inputs."""
    shift: np.ndarray
    """(O,) is added to the outputs."""
    error: float
    """What is left, relative to the outputs' variance."""


def _products(graph: onnx.ModelProto) -> dict[str, tuple[onnx.NodeProto, onnx.TensorProto]]:
    """The nodes that multiply by a matrix of weights, by their output's name. GPT-2's are Gemm nodes."""
    weights = {tensor.name: tensor for tensor in graph.graph.initializer if len(tensor.dims) == 2}
    weights |= {
        n.output[0]: weights[n.input[0]] for n in graph.graph.node if n.op_type == "Identity" and n.input[0] in weights
    }
    return {
        node.output[0]: (node, weights[node.input[1]])
        for node in graph.graph.node
        if node.op_type in ("MatMul", "Gemm")
        and node.input[1] in weights
        and not any(setting.name.startswith("trans") and setting.i for setting in node.attribute)
    }


def _rounded(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Int8 weights, and a step for each output."""
    steps = np.abs(weight).max(0).clip(1e-12) / LEVELS
    return np.round(weight / steps).astype(np.int8), steps


def _as_run(inputs: np.ndarray) -> np.ndarray:
    """What is left of inputs once ONNX Runtime has spread 8 bits over their range."""
    step = (max(inputs.max(), 0) - min(inputs.min(), 0)) / 255 or 1.0
    return np.round(inputs / step) * step


def calibrate(path: Path, windows: list[dict[str, np.ndarray]]) -> dict[str, Product]:
    graph = onnx.load(path)
    products = {name: (node.input[0], numpy_helper.to_array(w)) for name, (node, w) in _products(graph).items()}
    watched = list(dict.fromkeys(source for source, _ in products.values()))
    graph.graph.output.extend(onnx.ValueInfoProto(name=name) for name in watched)
    save_graph(graph, watching := path.with_name("calibration.onnx"))
    session = open_session(watching)

    seen = []
    for window in windows if watched else []:
        arrays = run_graph(session, window, watched)
        seen.append({name: array.reshape(-1, array.shape[-1]) for name, array in zip(watched, arrays, strict=True)})
    calibrated = {}
    for name, (source, weight) in products.items():
        inputs = [window[source] for window in seen]
        peaks = np.abs(np.concatenate(inputs)).max(0)
        scale = np.sqrt(peaks.clip(peaks.max() / 100 or 1.0))
        exact = np.concatenate(inputs) @ weight
        errors = exact - np.concatenate([_as_run(x / scale) for x in inputs]) @ np.multiply(
            *_rounded(weight * scale[:, None])
        )
        calibrated[name] = Product(scale, errors.mean(0), float(errors.var(0).sum() / (exact.var(0).sum() or 1.0)))
    return calibrated


def quantise(source: Path, calibrated: dict[str, Product], share: float, target: Path) -> int:
    """Write the graph with this share of its products in int8, those with the least error. Returns their number."""
    graph = onnx.load(source)
    products, nodes, scaled = _products(graph), [], set()
    chosen = set(sorted(calibrated, key=lambda name: calibrated[name].error)[: round(share * len(calibrated))])
    for node in graph.graph.node:
        if (name := node.output[0]) not in chosen:
            nodes.append(node)
            continue
        scale, shift, _ = calibrated[name]
        weight, steps = _rounded(numpy_helper.to_array(products[name][1]) * scale[:, None])
        constants = {f"{name}/weight": weight, f"{name}/steps": steps, f"{name}/shift": shift}
        given, bias = node.input[0], node.input[2:]
        if given not in scaled:  # queries, keys and values share an input, and so its scale
            scaled.add(given)
            constants[f"{given}/scale"] = 1 / scale
            nodes.append(helper.make_node("Mul", [given, f"{given}/scale"], [f"{given}/scaled"]))
        graph.graph.initializer.extend(numpy_helper.from_array(array, key) for key, array in constants.items())
        inputs, output = [f"{given}/scaled", f"{name}/weight", f"{name}/steps", "", f"{name}/shift"], f"{name}/bare"
        nodes.append(
            helper.make_node("DynamicQuantizeMatMul", inputs, [output if bias else name], domain="com.microsoft")
        )
        nodes += [helper.make_node("Add", [output, term], [name]) for term in bias]
    graph.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    _keep_needed(graph.graph, nodes)
    save_graph(graph, target)
    return len(chosen)


def sample_product(inputs: int, outputs: int) -> Callable[[np.ndarray], object]:
    """One int8 product of (L, inputs) values, on one core, for timing a machine."""
    weights = dict(zip(("weight", "steps"), _rounded(np.ones((inputs, outputs), dtype=np.float32)), strict=True))
    graph = helper.make_graph(
        [helper.make_node("DynamicQuantizeMatMul", ["given", *weights], ["result"], domain="com.microsoft")],
        "product",
        [helper.make_tensor_value_info("given", onnx.TensorProto.FLOAT, None)],
        [helper.make_tensor_value_info("result", onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("com.microsoft", 1)]
    session = session_of(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())
    return lambda given: run_graph(session, {"given": given})


def _keep_needed(graph: onnx.GraphProto, nodes: list[onnx.NodeProto]) -> None:
    """Make these the graph's nodes, and drop the float weights that none reads any more."""
    needed, kept = {output.name for output in graph.output}, []
    for node in reversed(nodes):
        if node.op_type != "Identity" or node.output[0] in needed:
            needed.update(node.input)
            kept.append(node)
    del graph.node[:]
    graph.node.extend(reversed(kept))
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in needed and len(graph.initializer[index].dims) == 2:
            del graph.initializer[index]
