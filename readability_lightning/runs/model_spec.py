"""Saving and loading a `ModelSpec`, as network.json and tokenizer.json. They are the same in a run and in an export."""

from dataclasses import dataclass
from pathlib import Path

import tokenizers

from readability_lightning.core.model_spec import BaseSpec, Fitted, ModelSpec
from readability_lightning.core.task import Task
from readability_lightning.core.tokenizer import SpecialTokens, Tokenizer
from readability_lightning.runs import migrations
from readability_lightning.runs.atomic import write_json, write_text
from readability_lightning.runs.stored import as_record, read_json, reading


@dataclass(frozen=True)
class _NetworkFile:
    """network.json. The task gives the types of `settings` and `facts`."""

    settings: object
    outputs: int
    facts: object
    """The spec's `fitted`."""
    special_tokens: SpecialTokens


def save_spec(spec: BaseSpec, folder: Path) -> None:
    write_json(folder / "network.json", _NetworkFile(spec.settings, spec.outputs, spec.fitted, spec.tokenizer.special))
    write_text(folder / "tokenizer.json", spec.tokenizer.backend.to_str())


def load_spec(task: Task, folder: Path) -> BaseSpec:
    stored = _read(path := folder / "network.json")
    with reading(folder / "tokenizer.json"):
        backend = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    settings, fitted = as_record(stored.settings, task.model_settings, path), load_fitted(task, folder)
    return ModelSpec(settings, stored.outputs, fitted, Tokenizer(backend, stored.special_tokens))


def load_fitted(task: Task, folder: Path) -> Fitted:
    """The one part of the spec that differs between a run's folds. It loads much faster than a tokenizer."""
    return as_record(_read(path := folder / "network.json").facts, task.fitted_class, path)


def _read(path: Path) -> _NetworkFile:
    with reading(path):
        return as_record(migrations.upgrade_network(read_json(path)), _NetworkFile, path)
