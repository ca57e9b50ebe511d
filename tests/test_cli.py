"""Shipped configs, help, and users' mistakes."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
import yaml
from hatchling.builders.wheel import WheelBuilder
from processes import finish, start
from recipes import parsed

import readability_lightning as rl
from readability_lightning.cli.main import COMMANDS
from readability_lightning.cli.repeats import refuse_repeats
from readability_lightning.config.files import shipped_configs
from readability_lightning.nn import pretrained
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.training.trainer import bare_trainer

RECIPES = [
    f"{task}/{size}"
    for task in ("readability", "discourse", "segmentation")
    for size in ("demo", "cpu", "base", "large")
]
OVERLAYS = [f"overlays/{name}" for name in ("awp", "bf16", "fp16", "ddp")]


def test_the_wheel_carries_the_configs_and_samples(tmp_path):
    assert set(shipped_configs()) == {*RECIPES, *OVERLAYS, "readability/student"}
    (wheel,) = WheelBuilder(str(Path(__file__).parents[1])).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        names = {name.removeprefix("readability_lightning/") for name in archive.namelist()}
    assert {f"configs/{name}.yaml" for name in shipped_configs()} <= names
    assert {"samples/discourse/train/e01.txt", "reporting/templates/report.html"} <= names


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_trains_on_its_sample_and_scores(name, cli, backbone, tmp_path):
    task = name.partition("/")[0].replace("segmentation", "discourse")  # they share a sample
    small = ["--model.backbone", backbone(), "--model.frozen_layers=0", "--trainer.accelerator=cpu"]
    small += ["--trainer.limit_train_batches=2", "--trainer.limit_val_batches=1", "--trainer.max_steps=2"]
    cli("fit", "--config", name, f"--data.path=sample:{task}/train.csv", *small, "--out", tmp_path)
    assert rl.Run.open(tmp_path).metrics["folds"][0]["steps"] == 2
    allowed = {"", "no span was found"} if name.startswith("segmentation") else {""}  # two steps may find none
    assert set(rl.score(tmp_path, [f"sample:{task}/new.csv"])["problem"]) <= allowed


@pytest.mark.parametrize(
    ("rows", "options", "epochs"),
    [
        (40, [], 10),
        (250, [], 4),
        (700, [], 1),
        (40, ["--trainer.max_epochs=1"], 1),
        (40, ["--trainer.max_steps=9"], None),
    ],
)
def test_the_cpu_recipe_reads_a_small_table_more_often(rows, options, epochs, tmp_path):
    (tmp_path / "x.csv").write_text("text,target\n" + "".join(f"text {row},{row}\n" for row in range(rows)))
    recipe = parsed("--config=readability/cpu", f"--data.path={tmp_path}/x.csv", *options)
    documents = TrainingData.read(recipe.task, recipe.data, rl.Run("unused")).document_count
    assert bare_trainer(recipe.with_epochs_for(documents).trainer).max_epochs == epochs


def test_a_schedule_in_epochs_goes_with_a_limit_in_steps(fit):
    run = fit("--trainer.max_epochs=null", "--trainer.max_steps=3", "--model.schedule_epochs=2")
    assert run.metrics["folds"][0]["steps"] == 3


def test_later_configs_win_and_overrides_win_over_all(recipe):
    overlays = [f"--config={name}" for name in OVERLAYS]
    config = parsed("--trainer.devices=1", *recipe(), *overlays).to_config()
    assert config["awp"]["enabled"]
    assert [config["trainer"][key] for key in ("precision", "strategy", "devices")] == ["16-mixed", "ddp", 1]


def test_help_lists_commands_without_importing_torch():
    script = (
        "import sys; from readability_lightning.cli.main import main; main(['--help']); print('torch' in sys.modules)"
    )
    ((out, _),) = finish(start("-c", script))
    assert "evaluate" in out
    assert out.endswith("False\n")


@pytest.mark.parametrize(
    ("args", "text"),
    [
        (["fit"], "--data.path"),
        (["cv", "--config", "discourse/cpu"], "Mark spans by plain words"),
        (["cv", "--config", "readability/cpu"], "Each layer's rate"),
        (["test"], "The finished run"),
        (["score"], "Kaggle's columns"),
        (["evaluate"], "--json"),
        (["probe"], "--model.backbone"),
        (["features"], "--data.group_column"),
        (["compare"], "Rank runs"),
        (["pretrain"], "--objective"),
        (["pseudo-label", "runs/a"], "--pool_epochs"),
        (["distill"], "beside the training texts"),
        (["stack"], "XGBoost"),
        (["blend"], "--weights"),
        (["pipeline"], "--pool"),
        (["export"], "--int8"),
        (["report"], ".html"),
        (["inspect"], "--data.folds"),
        (["download"], "feedback-2021"),
    ],
)
def test_each_command_has_help(args, text, cli, capsys):
    with pytest.raises(SystemExit) as stop:
        cli(*args, "--help")
    assert stop.value.code == 0
    assert text in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("command", ["fit", "cv"])
@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--data.path=absent.csv", "absent.csv: No such file"),
        ("--data.text_column=body", "no column 'body'"),
        ("--data.target_column=excerpt", "line 2"),
        ("--data.group_column=standard_error", "1 groups to split, fewer than the 3 folds"),
        ("--model.backbone=nobody/nothing", "Its first use needs the network"),
        ("--model.learning_rate=1", "learning_rate"),
        ("--model.losses={mse: 1}", "no loss 'mse'"),
        ("--model.schedule_epochs=1", "rate 0"),
        ("--trainer.val_check_interval=5", "--validation.every"),
        ("--config=readability/huge", "readability/large"),
        ("--config=discourse/cpu", "different tasks"),
    ],
)
def test_a_mistake_is_named_before_any_model_is_loaded(command, option, message, cli, recipe, tmp_path, monkeypatch):
    monkeypatch.delattr(pretrained, "load_weights")
    error = cli(command, *recipe(), option, "--out", tmp_path / "run", status=2).err
    assert message in error
    assert len(error.splitlines()) <= 5
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("removed", "message"), [("tokenizer*", "no tokenizer files"), ("*.safetensors", "weights")])
def test_an_incomplete_backbone_folder_is_refused(removed, message, cli, recipe, backbone, tmp_path):
    shutil.copytree(backbone(), tmp_path / "part", ignore=shutil.ignore_patterns(removed))
    assert (
        message in cli("fit", *recipe(), "--model.backbone", tmp_path / "part", "--out", tmp_path / "run", status=2).err
    )
    assert not (tmp_path / "run").exists()


def test_score_overwrites_neither_an_input_nor_a_run(trained, probed, cli, tmp_path):
    (tmp_path / "new.csv").write_text("text\ncat\n")
    of_runs = [run.path / "oof.csv" for run in (trained(), probed())]
    for out in (tmp_path / "new.csv", *of_runs, Path(trained().config["data"]["path"])):
        before = out.read_bytes()
        cli("score", trained().path, tmp_path / "new.csv", "--out", out, status=2)
        assert out.read_bytes() == before


def test_a_damaged_or_newer_run_is_refused_by_name(trained, tmp_path):
    run = rl.Run(shutil.copytree(trained().path, tmp_path / "run"))
    (run.fold(1).model / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(rl.UserError, match=r"fold-1.model.model.safetensors .* is damaged"):
        rl.load(run).predict(["cat"])
    run.manifest_file.write_text(json.dumps(run.manifest_as_written | {"format": 99}))
    with pytest.raises(rl.UserError, match="format 99"):
        rl.load(run)


def test_no_class_path_in_a_run_is_imported(trained, cli, tmp_path):
    run = rl.Run(shutil.copytree(trained().path, tmp_path / "run"))
    run.config_file.write_text(
        yaml.safe_dump(run.config | {"trainer": {"callbacks": [{"class_path": "absent.Callback"}]}})
    )
    assert "rmse" in cli("validate", "--out", run.path).out


@pytest.mark.parametrize("command", COMMANDS)
def test_an_option_with_two_values_is_refused(command, cli):
    error = cli(command, "--data.text_column", "a", "--out=x", "--data.text_column=b", status=2).err
    assert "--data.text_column is given twice, as 'a' and 'b'" in error


def test_configs_and_appended_items_may_repeat():
    items = [arg for name in "AB" for arg in (f"--trainer.callbacks+={name}", f"--trainer.callbacks.monitor={name}")]
    args = ["--config", "a", "--config=b", "--jobs=2", "--jobs", "2", *items]
    refuse_repeats(args)
    with pytest.raises(rl.UserError, match="monitor is given twice"):
        refuse_repeats([*args, "--trainer.callbacks.monitor=C"])


def test_a_setting_given_twice_in_a_config_or_a_call_is_refused(recipe, cli, tmp_path):
    (tmp_path / "x.yaml").write_text("model:\n  lr: 0.1\ndata:\n  folds: 3\nmodel:\n  window: 9\n")
    assert "line 5 repeats 'model'" in cli("fit", "--config", tmp_path / "x.yaml", status=2).err
    with pytest.raises(rl.UserError, match="`data` is given twice"):
        rl.fit(recipe()[1], "a.csv", out=tmp_path / "run", overrides={"data.path": "b.csv"})
