"""A network as ONNX graphs: the backbone and the weights for pooling on one window, and the head on one document."""

import shutil
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from readability_lightning.core.corpus import Example
from readability_lightning.core.errors import Failure, first_line, out_of_memory
from readability_lightning.data.windows import frame
from readability_lightning.nn.batch import Members
from readability_lightning.nn.families import traceable
from readability_lightning.nn.network import Network, PoolingNetwork
from readability_lightning.scoring.onnx import BACKBONE, HEAD, TOKENS, head_inputs, window_inputs

OPSET = 20
LARGEST_FILE = 1.9e9
"""Weights beyond this many bytes go in a file of their own, since an ONNX file holds 2 GB."""


class _Backbone(nn.Module):
    def __init__(self, network: Network, masked: bool) -> None:
        super().__init__()
        self.network, self.masked = network, masked

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.network.backbone.read(ids, mask if self.masked else None, self.network.across_layers)[0]


class _Tokens(nn.Module):
    def __init__(self, network: PoolingNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.across_tokens.log_weights(states), self.network.read_tokens(states)


class _Head(nn.Module):
    """Takes one vector a unit if the network pools, and otherwise one a token."""

    def __init__(self, network: Network, example: Example) -> None:
        super().__init__()
        self.network, self.batch, self.names = network, network.collate([example]), list(head_inputs(example))

    def forward(self, vectors: Tensor, *inputs: Tensor) -> tuple[Tensor, ...]:
        given = dict(zip(self.names, inputs, strict=True))
        batch = replace(
            self.batch,
            members={
                name: Members(*(given[f"{name}.{part}"] for part in Members._fields)) for name in self.batch.members
            },
            features={name: given[f"features.{name}"] for name in self.batch.features},
        )
        if isinstance(self.network, PoolingNetwork):
            return (self.network.read_pooled(vectors, batch),)
        return self.network.read_units(vectors, batch), self.network.read_tokens(vectors)


def windows_of(network: Network, example: Example) -> list[dict[str, Any]]:
    """The backbone graph's inputs for each window."""
    backbone, spec = network.backbone, network.spec
    windows = frame(example, spec.tokenizer.special, backbone.window, spec.settings.window_context)
    return [window_inputs(ids, backbone.multiple, backbone.pad) for ids, _ in windows]


def write_graphs(network: Network, example: Example, folder: Path) -> None:
    """Tracing follows one example, so the caller must check the graphs on others."""
    backbone, head = network.backbone, _Head(network, example)
    # DeBERTa v1's trace holds only up to the traced length, so the window is a full one.
    full = np.resize(example.tokens, network.spec.tokenizer.special.capacity(backbone.window))
    window = windows_of(network, replace(example, tokens=full, cuts=()))[0]
    with traceable(backbone.model):
        try:  # an unpadded window needs no mask, which costs time in every layer
            _trace(_Backbone(network, bool(backbone.family.fixed_padding)), window, 1, ["states"], folder / BACKBONE)
        except Failure:  # causal families trace only with one
            _trace(_Backbone(network, masked=True), window, 1, ["states"], folder / BACKBONE)
    metadata = {"window": str(backbone.window), "multiple": str(backbone.multiple)}
    with torch.no_grad():
        states = network.states(head.batch)
        if isinstance(network, PoolingNetwork):
            metadata["pooled_range"] = network.pooled_range
            _trace(_Tokens(network), {"states": states.numpy()}, 0, ["log_weights", "by_token"], folder / TOKENS)
            vectors, outputs = {"pooled": network.pool(states, head.batch).numpy()}, ["values"]
        else:
            vectors, outputs = {"states": states.numpy()}, ["values", "by_token"]
    _trace(head, vectors | head_inputs(example), 0, outputs, folder / HEAD)
    graph = onnx.load(folder / BACKBONE)
    onnx.helper.set_model_props(graph, metadata)
    save_graph(graph, folder / BACKBONE)


def _trace(module: nn.Module, inputs: dict[str, Any], free_axis: int, outputs: list[str], path: Path) -> None:
    # The TorchScript exporter: torch.export takes ten times as long for the same graph.
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        try:
            torch.onnx.export(
                module.eval(),
                tuple(map(torch.from_numpy, inputs.values())),
                str(path),
                input_names=list(inputs),
                output_names=outputs,
                dynamic_axes={name: [free_axis] for name in inputs} | {name: [0] for name in outputs},
                opset_version=OPSET,
                dynamo=False,
            )
        except RuntimeError as error:
            if out_of_memory(error):
                raise
            raise Failure(f"This network cannot be exported: {first_line(error)}\nScore with the run itself.") from None


def save_graph(graph: onnx.ModelProto, path: Path) -> None:
    """Weights too large for the graph's file go in a file beside it."""
    weights = path.with_suffix(".data")
    weights.unlink(missing_ok=True)  # ONNX would append to it
    large = sum(len(tensor.raw_data) for tensor in graph.graph.initializer) > LARGEST_FILE
    onnx.save(graph, path, save_as_external_data=large, location=weights.name)
    if large:
        shutil.copymode(path, weights)  # ONNX lets only the owner read it
