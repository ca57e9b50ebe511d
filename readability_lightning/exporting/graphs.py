"""A network as two ONNX graphs: the backbone on one window, and the head on one document."""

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
from readability_lightning.nn.network import Network
from readability_lightning.scoring.onnx import BACKBONE, HEAD, head_inputs, window_inputs

OPSET = 20


class _Backbone(nn.Module):
    def __init__(self, network: Network, masked: bool) -> None:
        super().__init__()
        self.network, self.masked = network, masked

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.network.backbone.read(ids, mask if self.masked else None, self.network.across_layers)[0]


class _Head(nn.Module):
    def __init__(self, network: Network, example: Example) -> None:
        super().__init__()
        self.network, self.batch, self.names = network, network.collate([example]), list(head_inputs(example))

    def forward(self, states: Tensor, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        given = dict(zip(self.names, inputs, strict=True))
        batch = replace(
            self.batch,
            members={
                name: Members(*(given[f"{name}.{part}"] for part in Members._fields)) for name in self.batch.members
            },
            features={name: given[f"features.{name}"] for name in self.batch.features},
        )
        return self.network.read_units(states, batch), self.network.read_tokens(states)


def windows_of(network: Network, example: Example) -> list[dict[str, Any]]:
    """The backbone graph's inputs for each window."""
    backbone, blueprint = network.backbone, network.blueprint
    windows = frame(example, blueprint.tokenizer.special, backbone.window, blueprint.settings.window_context)
    return [window_inputs(ids, backbone.multiple, backbone.pad) for ids, _ in windows]


def write_graphs(network: Network, example: Example, folder: Path) -> None:
    """Tracing follows one example, so the caller must check the graphs on others."""
    backbone, head = network.cpu().backbone, _Head(network, example)
    # DeBERTa v1's trace holds only up to the traced length, so the window is a full one.
    full = np.resize(example.tokens, network.blueprint.tokenizer.special.capacity(backbone.window))
    window = windows_of(network, replace(example, tokens=full, cuts=()))[0]
    with traceable(backbone.model):
        try:  # an unpadded window needs no mask, which costs time in every layer
            _trace(_Backbone(network, bool(backbone.family.fixed_padding)), window, 1, ["states"], folder / BACKBONE)
        except Failure:  # causal families trace only with one
            _trace(_Backbone(network, masked=True), window, 1, ["states"], folder / BACKBONE)
    graph = onnx.load(folder / BACKBONE)
    onnx.helper.set_model_props(graph, {"window": str(backbone.window), "multiple": str(backbone.multiple)})
    save_graph(graph, folder / BACKBONE)
    with torch.no_grad():
        inputs = {"states": network.states(head.batch).numpy()} | head_inputs(example)
    _trace(head, inputs, 0, ["values", "by_token"], folder / HEAD)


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
    """ONNX's file holds 2 GB, so larger weights go in a file beside it."""
    weights = path.with_suffix(".data")
    weights.unlink(missing_ok=True)  # ONNX would append to it
    large = sum(len(tensor.raw_data) for tensor in graph.graph.initializer) > 1.9e9
    onnx.save(graph, path, save_as_external_data=large, location=weights.name)
