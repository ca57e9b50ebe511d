"""What every task's network offers, and its folder on disk."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn

from readability_lightning.core.corpus import Example
from readability_lightning.core.model_spec import BaseSpec
from readability_lightning.core.task import Task
from readability_lightning.nn.backbone import AcrossLayers, Backbone
from readability_lightning.nn.batch import Batch, ByWindow, collate
from readability_lightning.nn.pooling import AttentionPooling, MeanPooling, RunningMean
from readability_lightning.nn.pretrained import empty_model
from readability_lightning.runs.atomic import replacing, write_json
from readability_lightning.runs.model_spec import load_spec, save_spec
from readability_lightning.runs.stored import read_json, reading


class Trunk(nn.Module):
    """What networks for scoring and for pre-training share: a backbone, and how examples are batched for it."""

    def __init__(self, model: Any, spec: BaseSpec) -> None:
        super().__init__()
        self.spec = spec
        self.backbone = Backbone(model, spec.settings.window, spec.tokenizer.special.pad)
        if added := spec.fitted.added_tokens:
            self.backbone.add_tokens(spec.tokenizer.size, added)

    def collate(self, examples: Sequence[Example]) -> Batch:
        special = self.spec.tokenizer.special
        return collate(examples, special, self.backbone.window, self.spec.settings.window_context)

    def collate_for_training(self, examples: Sequence[Example]) -> Batch:
        """A network may add documents of its own after these, which have no rows."""
        return self.collate(examples)


class Network(Trunk, ABC):
    """A backbone and a task's head. `forward` returns whatever the task's losses need.

    Scoring is in two parts, which export separately: the backbone on each window, and the head on a whole document.
    """

    tokens_per_batch: ClassVar[int] = 16384
    """The most tokens in one batch when scoring."""

    def __init__(self, model: Any, spec: BaseSpec) -> None:
        super().__init__(model, spec)
        self.across_layers: AcrossLayers | None = None
        """None takes the last layer's states."""

    def states(self, batch: Batch) -> Tensor:
        """(T, H)"""
        return self.backbone(batch, self.across_layers)

    @abstractmethod
    def read_units(self, states: Tensor, batch: Batch) -> Tensor:
        """(T, H) → (U, K) predictions on the labels' own scale."""

    @abstractmethod
    def read_tokens(self, states: Tensor) -> Tensor:
        """(T, H) → (T, K): the output layer on each token alone."""

    def predict(self, batch: Batch) -> Tensor:
        return self.answer(batch, detail=False)[0]

    def answer(self, batch: Batch, detail: bool) -> tuple[Tensor, Tensor]:
        """(U, K), and with `detail` (M, K) for the tokens of `batch.members["text"]`."""
        states = self.states(batch)
        with full_precision(states):
            values = self.read_units(states, batch)
            return values, self.read_tokens(states)[batch.members["text"].token] if detail else values[:0]

    def take_over(self, source: "Network", examples: Sequence[Example], true: np.ndarray) -> None:
        """For a warm start: copy what the source has learnt on top of its backbone, which this network has already.

        `examples` are a few training documents, whose rows point into the labels `true` (N, K).
        """
        self._load_matching(source.state_dict())

    def _load_matching(self, weights: Mapping[str, Tensor]) -> None:
        own = self.state_dict()
        matching = {name: tensor for name, tensor in weights.items() if name in own and own[name].shape == tensor.shape}
        self.load_state_dict(matching, strict=False)

    def settle(self) -> None:
        """Recompute any constant that depends on the weights. Called before validating or saving."""


class PoolingNetwork(Network):
    """A network whose head reads one vector a unit: a mean of its tokens' states, plain or weighted.

    The means are added up pass by pass when scoring, so a long document's states are never all in memory.
    """

    def __init__(self, model: Any, spec: BaseSpec) -> None:
        super().__init__(model, spec)
        self.across_tokens: MeanPooling | AttentionPooling = MeanPooling()
        self.pooled_range = "text"
        """Which of an example's `ranges` is pooled."""

    @abstractmethod
    def read_pooled(self, pooled: Tensor, batch: Batch) -> Tensor:
        """(U, H) → (U, K) predictions on the labels' own scale."""

    def pool(self, states: Tensor, batch: Batch) -> Tensor:
        """(T, H) → (U, H)."""
        return self.across_tokens(states, batch.members[self.pooled_range])

    def read_units(self, states: Tensor, batch: Batch) -> Tensor:
        return self.read_pooled(self.pool(states, batch), batch)

    def answer(self, batch: Batch, detail: bool) -> tuple[Tensor, Tensor]:
        members, text = batch.members[self.pooled_range], batch.members["text"].token
        pooled, detailed = ByWindow(batch, members.token), ByWindow(batch, text) if detail else None
        for first, states in self.backbone.in_passes(batch, self.across_layers):
            with full_precision(states):
                if first == 0:  # the widths are known only now
                    means = RunningMean(len(members.sizes), states)
                    by_token = states.new_empty(len(text) if detail else 0, self.read_tokens(states[0, :1]).shape[1])
                places, picked = pooled.pick(first, states)
                means.add(picked, self.across_tokens.log_weights(picked), members.unit[places])
                if detailed:
                    places, picked = detailed.pick(first, states)
                    by_token[places] = self.read_tokens(picked)
        with full_precision(by_token):
            return self.read_pooled(means.result(), batch), by_token


def full_precision(states: Tensor) -> torch.autocast:
    """Heads and losses run in float32, whatever the backbone runs in."""
    return torch.autocast(states.device.type, enabled=False)


def save_network(network: Network, folder: Path) -> None:
    with replacing(folder) as draft:
        save_spec(network.spec, draft)
        write_json(draft / "config.json", json.loads(network.backbone.model.config.to_json_string(use_diff=False)))
        save_model(network, str(draft / "model.safetensors"))


def load_network(task: Task, folder: Path, network_class: type[Network] | None = None) -> Network:
    spec, config = load_spec(task, folder), read_json(folder / "config.json")
    with reading(folder):
        network: Network = (network_class or task.network_class)(empty_model(config), spec)
        load_model(network, folder / "model.safetensors")
    return network.eval()
