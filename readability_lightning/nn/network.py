"""What every task's network offers, and its folder on disk."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

import tokenizers
import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn

from readability_lightning.core.corpus import Example
from readability_lightning.core.errors import UserError, first_line, require
from readability_lightning.core.task import Blueprint, Task
from readability_lightning.core.tokenizer import SpecialTokens, Tokenizer
from readability_lightning.nn.backbone import Backbone
from readability_lightning.nn.batch import Batch, collate
from readability_lightning.nn.pretrained import empty_model
from readability_lightning.runs.atomic import replacing, write_json
from readability_lightning.runs.folder import read_json

FILES = ("network.json", "config.json", "tokenizer.json", "model.safetensors")


class Reader(nn.Module):
    """A backbone, and the way from examples to its batches."""

    def __init__(self, model: Any, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint = blueprint
        self.backbone = Backbone(model, blueprint.settings.window, blueprint.tokenizer.special.pad)
        if added := blueprint.facts.get("added_tokens"):
            self.backbone.add_tokens(blueprint.tokenizer.size, added)

    def collate(self, examples: Sequence[Example]) -> Batch:
        special = self.blueprint.tokenizer.special
        return collate(examples, special, self.backbone.window, self.blueprint.settings.window_context)


class Network(Reader, ABC):
    """A backbone and a task's head. `forward` returns whatever the task's losses need."""

    tokens_per_batch: ClassVar[int] = 16384
    """When scoring."""

    @abstractmethod
    def predict(self, batch: Batch) -> Tensor:
        """(U, K) predictions on the labels' own scale."""

    @abstractmethod
    def predict_in_detail(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """`predict`, and from the same pass (M, K): the output layer on each token of `batch.members["text"]`."""

    def settle(self) -> None:
        """Recompute any constant that depends on the weights. Called before validating or saving."""


def full_precision(states: Tensor) -> torch.autocast:
    """Heads and losses run in float32, whatever the backbone runs in."""
    return torch.autocast(states.device.type, enabled=False)


def save_network(network: Network, folder: Path) -> None:
    blueprint = network.blueprint
    description = {
        "settings": asdict(blueprint.settings),
        "outputs": blueprint.outputs,
        "facts": blueprint.facts,
        "special_tokens": asdict(blueprint.tokenizer.special),
    }
    with replacing(folder) as draft:
        write_json(draft / "network.json", description)
        write_json(draft / "config.json", json.loads(network.backbone.model.config.to_json_string(use_diff=False)))
        blueprint.tokenizer.backend.save(str(draft / "tokenizer.json"), pretty=False)
        save_model(network, str(draft / "model.safetensors"))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report any failure to load a stored model as damage."""
    try:
        yield
    except Exception as error:  # tokenizers and safetensors raise plain Exception
        raise UserError(f"{path} is damaged: {first_line(error)}. Restore it from a copy.") from error


def load_blueprint(task: Task, folder: Path) -> Blueprint:
    for name in FILES:
        require((folder / name).is_file(), f"{folder / name} is missing. Copy the whole run folder.")
    stored = read_json(folder / "network.json")
    with reading(folder):
        backend = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer = Tokenizer(backend, SpecialTokens(**stored["special_tokens"]))
        return Blueprint(task.model_settings(**stored["settings"]), stored["outputs"], stored["facts"], tokenizer)


def load_network(task: Task, folder: Path, network_class: type[Network] | None = None) -> Network:
    blueprint, config = load_blueprint(task, folder), read_json(folder / "config.json")
    with reading(folder):
        network: Network = (network_class or task.network_class)(empty_model(config), blueprint)
        load_model(network, folder / "model.safetensors")
    return network.eval()
