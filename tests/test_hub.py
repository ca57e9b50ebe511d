"""Backbones from a hub that changes, refuses or is out of reach."""

import shutil
import socket
import threading
import time
from types import SimpleNamespace

import huggingface_hub
import pytest
import tiny
import torch
import transformers
import yaml
from fake_hub import NAME, Hub
from safetensors.torch import load_file

import readability_lightning as rl
from readability_lightning.jobs import launch
from readability_lightning.nn import pretrained
from readability_lightning.runs.stored import read_json

SHORT = ["--data.folds=2", "--trainer.max_steps=1"]
QUICK = [f"--model.backbone={NAME}", *SHORT]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with Hub() as server:
        constants = {"ENDPOINT": server.url, "HF_HUB_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": False}
        constants["HUGGINGFACE_CO_URL_TEMPLATE"] = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        constants["HF_HUB_DISABLE_IMPLICIT_TOKEN"] = constants["HF_HUB_DISABLE_TELEMETRY"] = True
        for name, value in constants.items():
            monkeypatch.setattr(huggingface_hub.constants, name, value)
        for client in (huggingface_hub.hf_api.api, transformers.utils.hub.hf_api()):
            monkeypatch.setattr(client, "endpoint", server.url)
        resolve = socket.getaddrinfo
        monkeypatch.setattr(
            socket, "getaddrinfo", lambda host, *a: resolve(host, *a) if host == "127.0.0.1" else pytest.fail(host)
        )
        no_waiting = SimpleNamespace(**vars(time) | {"sleep": lambda seconds: None})
        monkeypatch.setattr(huggingface_hub.utils._http, "time", no_waiting)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def families(run):
    return [read_json(path)["model_type"] for path in sorted(run.rglob("config.json"))]


def backbone_of(run):
    return rl.Run(run).config["model"]["backbone"]


def test_a_push_between_folds_reaches_neither_the_run_nor_its_student(
    hub, backbone, cli, recipe, tmp_path, in_process, monkeypatch
):
    first, train = hub.push(backbone("bert")), launch.launch

    def pushing(jobs, scratch, at_once=1):
        for name, job in jobs.items():
            train({name: job}, scratch)
            hub.push(backbone("roberta"))

    monkeypatch.setattr(launch, "launch", pushing)
    cli("cv", *recipe(), *QUICK, "--out", tmp_path / "run")
    tiny.rated_texts(8, seed=1).to_csv(tmp_path / "pool.csv")
    student = ["pseudo-label", tmp_path / "run", "--pool", tmp_path / "pool.csv", "--data.fold=0", "--out"]
    cli(*student, tmp_path / "student")
    for run in (tmp_path / "run", tmp_path / "student"):
        assert (backbone_of(run), set(families(run))) == (f"{NAME}@{first}", {"bert"})
    cli("probe", *recipe(), *QUICK, "--out", tmp_path / "new")
    assert (backbone_of(tmp_path / "new"), families(tmp_path / "new")) == (f"{NAME}@{hub.refs['main']}", ["roberta"])


@pytest.mark.parametrize("offline", [False, True])
def test_a_repeated_command_keeps_its_commit(offline, hub, backbone, cli, recipe, tmp_path, monkeypatch):
    first, args = hub.push(backbone("bert")), ["cv", *recipe(), *SHORT, "--out", tmp_path / "run"]
    cli(*args, "--only=0", f"--model.backbone={NAME}")
    second = hub.push(backbone("roberta"))
    cli("probe", *recipe(), *QUICK, "--out", tmp_path / "other")  # the cache's main branch moves too
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", offline)
    hub.requests.clear()
    error = cli(*args, "--only=1", f"--model.backbone={NAME}@main", status=2).err
    assert f"was '{NAME}@{first}', now '{NAME}@{second}'" in error
    cli(*args, "--only=1", f"--model.backbone={NAME}")
    assert families(tmp_path / "run") == ["bert", "bert"]
    assert not (offline and hub.requests)


def test_pretraining_loads_and_records_a_tag(hub, backbone, cli, recipe, tmp_path):
    hub.refs["v1"] = hub.push(backbone("bert"))
    hub.push(backbone("roberta"))
    cli("pretrain", *recipe(), *SHORT, f"--model.backbone={NAME}@v1", "--out", tmp_path / "b")
    assert (backbone_of(tmp_path / "b"), families(tmp_path / "b")) == (f"{NAME}@{hub.refs['v1']}", ["bert"])
    assert read_json(tmp_path / "b/tokenizer.json")["model"]["type"] == "WordPiece"


def test_a_run_that_recorded_no_commit_continues(hub, backbone, cli, recipe, tmp_path):
    hub.push(backbone())
    run = rl.Run(tmp_path / "run")
    cli("cv", *recipe(), *QUICK, "--out", run.path, "--only=0")
    run.config_file.write_text(yaml.safe_dump(run.config | {"model": run.config["model"] | {"backbone": NAME}}))
    cli("cv", *recipe(), *QUICK, "--out", run.path, "--only=1")
    assert run.finished


def test_a_folder_may_have_an_at_sign(backbone, parts, tmp_path):
    folder = str(shutil.copytree(backbone(), tmp_path / "me@work"))
    assert parts("--model.backbone", folder).network.spec.settings.backbone == folder


def test_a_bin_model_is_downloaded_once_and_not_converted(hub, backbone, tmp_path, monkeypatch):
    folder, conversions = shutil.copytree(backbone(), tmp_path / "bin"), []
    torch.save(weights := load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    hub.push(folder)
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    monkeypatch.setattr("transformers.modeling_utils.auto_conversion", lambda *args, **_: conversions.append(args))
    model = pretrained.load_weights(NAME, pretrained.load_config(NAME, 0))
    assert torch.equal(model.get_input_embeddings().weight, weights["embeddings.word_embeddings.weight"].float())
    assert conversions == []
    assert sum(method == "GET" and path.endswith(".bin") for method, path in hub.requests) == 1


@pytest.mark.parametrize(
    "refused", [".", "/(?!config)[^/]*$", r"safetensors|\.bin"], ids=["all", "but config", "weights"]
)
@pytest.mark.parametrize(
    ("answer", "status", "advice"),
    [
        ((401, "GatedRepo"), 2, "Ask for access at {url}/someone/tiny. Then log in"),
        ((403, "GatedRepo"), 2, "Ask for access at {url}/someone/tiny."),
        ((429, ""), 1, "(HTTP 429).\nWait a few minutes"),
        ((503, ""), 1, "(HTTP 503).\nRepeat the command later"),
    ],
)
def test_a_refused_download_names_its_cause(refused, answer, status, advice, hub, backbone, cli, recipe, tmp_path):
    hub.push(backbone())
    hub.refusal = refused, *answer
    error = cli("fit", *recipe(), *QUICK, "--out", tmp_path / "run", status=status).err
    assert advice.format(url=hub.url) in error
    assert "Check the name" not in error
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("name", "advice"), [(f"{NAME}@v9", "has no revision 'v9'"), ("no/such", "Check the name")])
def test_a_wrong_name_or_revision_is_named(name, advice, hub, backbone, cli, recipe, tmp_path):
    hub.push(backbone())
    assert advice in cli("fit", *recipe(), f"--model.backbone={name}", "--out", tmp_path / "run", status=2).err
