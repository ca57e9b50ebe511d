"""Recipes, and the typed records that a run stores."""

import json
import shutil
from dataclasses import FrozenInstanceError, replace

import pytest
import yaml
from recipes import parsed

import readability_lightning as rl
from readability_lightning.config.files import shipped_configs
from readability_lightning.config.request import Options, Request
from readability_lightning.core.recipe import Recipe
from readability_lightning.kinds.network.training import train
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.workflows.distill import DistillOptions


@pytest.mark.parametrize("name", [name for name in shipped_configs() if not name.startswith("overlays")])
def test_a_recipe_survives_its_config_file(name):
    extra = [
        "--validation.when_below=[[0.5, 4]]",
        "--trainer.callbacks+=EarlyStopping",
        "--trainer.callbacks.monitor=x",
    ]
    recipe = parsed("--config", name, *extra, options=DistillOptions if name.endswith("student") else Options)
    written = yaml.safe_load(yaml.safe_dump(recipe.to_config()))
    assert written == recipe.to_config()
    assert Recipe.from_config(recipe.task, written) == recipe


def test_a_python_call_gives_the_recipe_of_the_command_line():
    overrides = {"model.losses.qwk": 0.5, "model.lr": 1e-5, "trainer.max_epochs": None, "data.text_column": "12"}
    recipe, _ = Request.from_call("fit", "readability/base", overrides, out="unused").parse(Options)
    args = [
        "--model.losses={rmse: 1, qwk: 0.5}",
        "--model.lr=1e-5",
        "--trainer.max_epochs=null",
        "--data.text_column=12",
    ]
    assert recipe == parsed("--config=readability/base", *args)
    assert (recipe.model.losses, recipe.data.text_column) == ({"rmse": 1, "qwk": 0.5}, "12")


def test_a_config_in_memory_may_hold_any_character():
    request = Request("fit", ["readability/cpu", {"data": {"path": '📚/é "x".csv'}}], ["--out=unused"])
    assert request.parse(Options)[0].data.path == '📚/é "x".csv'


def test_a_recipe_is_frozen_and_its_variants_are_checked():
    recipe = parsed("--config=readability/large")
    with pytest.raises(FrozenInstanceError):
        recipe.model.lr = 1
    with pytest.raises(rl.UserError, match="rate 0"):
        recipe.with_epochs(21)
    with pytest.raises(rl.UserError, match="must be 8 or more"):
        replace(recipe.model, window=2)
    with pytest.raises(rl.UserError, match="wrong type"):
        Recipe.from_config(recipe.task, {"model": {"window": "wide"}})


def test_a_child_trains_on_rows_in_memory_and_its_job_file_is_removed(recipe, tmp_path):
    table = shutil.copy(parsed(*recipe()).data.path, tmp_path / "train.csv")
    settings, out = parsed(*recipe(), f"--data.path={table}", "--trainer.max_epochs=8"), rl.Run(tmp_path / "run")
    data = TrainingData.read(settings.task, settings.data, out)
    table.unlink()
    metrics = train(settings, data, out, [0]).metrics
    assert metrics["rmse"] < 0.5 * metrics["baseline"]
    assert not list(out.path.rglob("*.job"))


@pytest.mark.parametrize(
    ("file", "path", "value"),
    [
        ("run.json", ["models"], [0, "one"]),
        ("run.json", ["target", "margin"], "wide"),
        ("run.json", ["profile", "scripts"], 3),
        ("fold-0/model/network.json", ["facts", "mean"], None),
        ("fold-0/model/network.json", ["settings", "layer_pooling"], "median"),
    ],
)
def test_a_stored_value_of_the_wrong_type_is_named(file, path, value, trained, tmp_path):
    damaged = shutil.copytree(trained().path, tmp_path / "run") / file
    content = inner = json.loads(damaged.read_text())
    for key in path[:-1]:
        inner = inner[key]
    inner[path[-1]] = value
    damaged.write_text(json.dumps(content))
    with pytest.raises(rl.UserError, match=rf"{damaged.name} is damaged: .*{path[-1]}"):
        rl.load(tmp_path / "run").predict(["cat"])
