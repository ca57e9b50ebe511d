"""The part of a model's folder that encoding needs, which is the same in a run and in an export."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import tokenizers

from readability_lightning.core.task import Blueprint, Task
from readability_lightning.core.tokenizer import SpecialTokens, Tokenizer
from readability_lightning.runs.atomic import write_json, write_text
from readability_lightning.runs.stored import read_json, reading


def save_blueprint(blueprint: Blueprint, folder: Path) -> None:
    description = {
        "settings": asdict(blueprint.settings),
        "outputs": blueprint.outputs,
        "facts": blueprint.facts,
        "special_tokens": asdict(blueprint.tokenizer.special),
    }
    write_json(folder / "network.json", description)
    write_text(folder / "tokenizer.json", blueprint.tokenizer.backend.to_str())


def load_blueprint(task: Task, folder: Path) -> Blueprint:
    stored = read_json(folder / "network.json")
    with reading(path := folder / "tokenizer.json"):
        backend = tokenizers.Tokenizer.from_file(str(path))
    with reading(folder / "network.json"):
        special, settings = SpecialTokens(**stored["special_tokens"]), task.model_settings(**stored["settings"])
    return Blueprint(settings, stored["outputs"], stored["facts"], Tokenizer(backend, special))


def load_facts(folder: Path) -> dict[str, Any]:
    return dict(read_json(folder / "network.json")["facts"])
