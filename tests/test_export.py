import json
import os
import re
import shutil
import sys
from dataclasses import replace
from importlib.metadata import packages_distributions, requires

import numpy as np
import onnx
import pandas as pd
import pytest
import tiny
import torch
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from processes import finish, start
from toy_tasks.shouting.network import TaskNetwork as Shouting
from tqdm import tqdm

import readability_lightning as rl
from readability_lightning.exporting import exporter
from readability_lightning.graphs import int8, tracing
from readability_lightning.graphs.tracing import windows_of, write_graphs
from readability_lightning.learners.trees import Trees
from readability_lightning.scoring.onnx import BACKBONE, OnnxNetwork, open_session
from readability_lightning.tasks.readability.encoding import whole_text


def new_rows(task):
    """With shapes that no export was traced or checked on: one word, one span, and very many of each."""
    if task == "readability":
        texts = tiny.rated_texts(8, seed=1)["excerpt"].tolist()
        return pd.DataFrame({"text": [*texts, "cat", " ".join(texts * 4), ""]})
    spans = tiny.rated_spans(12, seed=1)
    long = spans.assign(essay_id="long", full_text=" ".join(spans["discourse_text"]))
    return pd.concat([spans, long, spans[:1].assign(essay_id="one", discourse_text="cat", full_text="cat")])


@pytest.fixture(scope="module")
def small(trained, tmp_path_factory):
    return rl.export(trained(), out=tmp_path_factory.mktemp("export") / "int8", int8=True)


@pytest.mark.parametrize("task", tiny.TABLES)
def test_a_stack_on_a_blend_of_folds_and_a_probe_scores_as_its_run(task, trained, probed, cli, tmp_path):
    mix = rl.blend([trained(task), probed(task)], out=tmp_path / "mix", weights="equal")
    run = rl.stack(mix, out=tmp_path / "stack")
    assert "differs from its run by 0.0" in cli("export", run.path, "--out", tmp_path / "export").out
    source, rows = rl.load(run), new_rows(task)
    expected, explained = source.predict(rows), source.explain(rows[:3])
    measured = rl.evaluate(run, tiny.TABLES[task]())
    shutil.rmtree(run.path)

    moved = (tmp_path / "export").rename(tmp_path / "moved")
    pd.testing.assert_frame_equal(rl.load(moved).predict(rows), expected, atol=1e-4)
    assert [e.notes for e in rl.load(moved).explain(rows[:3])] == [e.notes for e in explained]
    assert rl.evaluate(moved, tiny.TABLES[task]())["left_out"] == measured["left_out"]
    files = [path for path in moved.rglob("*") if path.is_file()]
    suffixes = {path.suffix for path in files if path.name != "context.safetensors"}
    assert suffixes == {"", ".onnx", ".json", ".yaml", ".csv", ".md", ".txt", ".npz"}
    assert not [path for path in files if str(tmp_path.parent).encode() in path.read_bytes()]
    assert "xgboost" in (moved / "requirements.txt").read_text()


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_every_family_exports_for_any_length_and_quantises(family, parts, backbone, tmp_path):
    network = parts("--model.backbone", backbone(family), "--model.window=100").network.eval()
    random = np.random.default_rng(0)
    traced, *others = (whole_text(random.integers(5, 90, size), np.array([0])) for size in (40, 1, 9, 70, 300))
    write_graphs(network, traced, tmp_path)
    with torch.no_grad():
        expected = [network.answer(network.collate([example]), detail=True)[1].numpy() for example in others]

    def error():
        results = OnnxNetwork(tmp_path, network.spec).infer(others, True, tqdm(disable=True))
        differences = np.concatenate([r.sequences - e for r, e in zip(results, expected, strict=True)])
        return np.sqrt(np.mean(differences**2)) / np.concatenate(expected).std()

    assert error() < 1e-3
    calibrated = int8.calibrate(tmp_path / BACKBONE, windows_of(network, others[-1]))
    assert int8.quantise(tmp_path / BACKBONE, calibrated, 1, tmp_path / BACKBONE) >= 4
    assert 0 < error() < 0.1


@pytest.mark.parametrize(
    "options",
    [
        ["--model.markers=tokens", "--model.span_vector=marker", "--model.across_spans=lstm"],
        ["--model.length_prior=true", "--model.across_spans=none", "--data.fold=all"],
    ],
)
def test_each_discourse_head_exports(options, fit, tmp_path):
    run, rows = fit(*options, "--trainer.max_steps=5", task="discourse"), new_rows("discourse")
    exported = rl.export(run, out=tmp_path / "export")
    pd.testing.assert_frame_equal(rl.load(exported).predict(rows), rl.load(run).predict(rows), atol=1e-5)


def test_calibration_repairs_a_channel_that_dwarfs_the_rest(tmp_path):
    random = np.random.default_rng(0)
    weight, sizes = random.normal(size=(64, 16)).astype(np.float32), np.r_[60, np.ones(63)]
    weight[0] /= 60
    known, new = ((random.normal(size=(200, 64)) * sizes).astype(np.float32) for _ in range(2))
    graph = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["": 20]> g (float[N, 64] x) => (float[N, 16] y) {y = MatMul(x, w)}'
    )
    graph.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    onnx.save(graph, tmp_path / "float.onnx")

    def error(products):
        int8.quantise(tmp_path / "float.onnx", products, 1, tmp_path / "int8.onnx")
        return np.abs(open_session(tmp_path / "int8.onnx").run(None, {"x": new})[0] - new @ weight).mean()

    plain = {"y": int8.Product(np.ones(64, np.float32), np.zeros(16, np.float32), 0.0)}
    assert error(int8.calibrate(tmp_path / "float.onnx", [{"x": known}])) < 0.25 * error(plain)


def test_int8_keeps_the_score_and_says_what_it_did(small, trained):
    new, card = tiny.rated_texts(seed=1), (small.path / "README.md").read_text()
    assert rl.evaluate(small, new)["rmse"] == pytest.approx(rl.evaluate(trained(), new)["rmse"], abs=0.005)
    nodes = [node.op_type for path in small.path.rglob(BACKBONE) for node in onnx.load(path).graph.node]
    assert nodes.count("DynamicQuantizeMatMul") == 3 * 2 * 6
    for fact in (
        "36 of 36 matrix products",
        f"{trained().metrics['rmse']:.4f}",
        "54 labelled documents",
        "CC BY-NC-SA",
    ):
        assert fact in card
    scorer = rl.load(small)
    assert scorer.predict(new[5:6])["score"][5] == pytest.approx(scorer.predict(new)["score"][5], abs=1e-12)


def test_int8_backs_off_as_far_as_accuracy_needs(probed, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(int8, "LEVELS", 1)
    monkeypatch.setattr(exporter, "SHARES", (1.0, 0.5))
    monkeypatch.setattr(exporter, "INT8_DRIFT", 1e-4)
    out = cli("export", probed().path, "--out", tmp_path, "--int8").out
    assert re.search(r"\n0 of 1\d matrix products", out)
    assert len(re.findall("too far", out)) == 2
    np.testing.assert_allclose(*(rl.load(m).predict(["cat dog"])["score"] for m in (tmp_path, probed())), atol=1e-4)


def test_an_export_that_differs_is_not_kept(probed, cli, tmp_path, monkeypatch):
    def spoilt(network, *args):
        network.across_layers.bias += 0.1
        write_graphs(network, *args)
        network.across_layers.bias -= 0.1

    monkeypatch.setattr(exporter, "write_graphs", spoilt)
    assert "differs from its run" in cli("export", probed().path, "--out", tmp_path / "x", status=1).err
    assert not (tmp_path / "x").exists()


@pytest.fixture(scope="module")
def stacked(probed, tmp_path_factory):
    return rl.stack(probed("discourse"), out=tmp_path_factory.mktemp("stacked") / "run")


@pytest.mark.parametrize("quantised", [False, True])
def test_trees_that_jump_at_a_rounding_difference_still_export(quantised, stacked, probed, tmp_path, monkeypatch):
    def jumping(trees, features, values):
        last_bit = values[:, :1].astype(np.float32).view(np.int32) % 2
        return np.where(last_bit, values, values[:, ::-1])

    run = rl.blend([stacked, probed("discourse")], out=tmp_path / "blend", weights="equal") if quantised else stacked
    monkeypatch.setattr(Trees, "predict", jumping)
    check = rl.export(run, out=tmp_path / "export", int8=quantised).manifest.check
    assert check.network_drift < (0.05 if quantised else 1e-4)
    assert check.drift > 0.1
    assert check.int8_products == check.products


@pytest.mark.parametrize("wrong", ["read_pooled", "read_tokens"])
def test_a_stack_with_a_wrong_graph_is_refused(wrong, stacked, tmp_path, monkeypatch):
    def spoilt(network, *args):
        setattr(network, wrong, lambda vectors, *_: 0.5 * vectors)
        write_graphs(network, *args)
        delattr(network, wrong)

    monkeypatch.setattr(exporter, "write_graphs", spoilt)
    with pytest.raises(rl.Failure, match="differs from its run"):
        rl.export(stacked, out=tmp_path / "export")


def test_a_head_that_reads_every_state_exports(parts, tmp_path):
    """So does the head of every export without a tokens.onnx."""
    built = parts().network
    network = Shouting(built.backbone.model, replace(built.spec, outputs=3)).eval()
    traced, *others = (whole_text(np.arange(size) % 80 + 5, np.array([0])) for size in (40, 1, 300))
    write_graphs(network, traced, tmp_path)
    results = OnnxNetwork(tmp_path, network.spec).infer(others, True, tqdm(disable=True))
    for example, result in zip(others, results, strict=True):
        values, by_token = network.answer(network.collate([example]), detail=True)
        np.testing.assert_allclose(result.values, values.detach(), atol=1e-5)
        np.testing.assert_allclose(result.sequences, by_token.detach(), atol=1e-5)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no umask")
def test_every_file_has_the_users_permissions(probed, tmp_path, monkeypatch):
    monkeypatch.setattr(tracing, "LARGEST_FILE", 0)
    run, before = probed(), os.umask(0o027)
    try:
        rl.export(run, out=tmp_path / "export")
    finally:
        os.umask(before)
    modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.rglob("[!.]*.*")}
    assert "backbone.data" in modes
    assert set(modes.values()) == {0o640}


def test_what_an_export_cannot_do_is_refused(small, trained, cli, tmp_path):
    assert "int8: was True" in cli("export", trained().path, "--out", small.path, status=2).err
    assert "--data.path" in cli("export", trained().path, "--out", tmp_path, "--data.path=absent.csv", status=2).err
    assert "on the CPU" in cli("score", small.path, "x.csv", "--device=cuda", status=2).err
    with pytest.raises(rl.UserError, match="For --precision bf16-mixed, name the run"):
        rl.load(small, precision="bf16-mixed")
    for command in ("export", "stack", "report"):
        assert "is an export" in cli(command, small.path, "--out", tmp_path / "x.html", status=2).err
    assert not any(tmp_path.iterdir())


def test_the_small_install_scores_an_export(small, tmp_path):
    """Every package is hidden but those that requirements.txt brings."""
    waiting, brought = (small.path / "requirements.txt").read_text().splitlines(), {"readability-lightning"}
    while waiting:
        needed = Requirement(waiting.pop())
        if (name := canonicalize_name(needed.name)) not in brought and (not needed.marker or needed.marker.evaluate()):
            brought.add(name)
            waiting += requires(name) or []
    assert "tokenizers<1" in (small.path / "requirements.txt").read_text()
    hidden = [
        top for top, names in packages_distributions().items() if not brought & set(map(canonicalize_name, names))
    ]
    assert {"torch", "lightning", "transformers", "sklearn"} <= set(hidden)
    (tmp_path / "a.txt").write_text("Cat dog sun. Café paradigm.", encoding="cp1252")
    script = f"import sys; sys.modules |= dict.fromkeys({hidden} - sys.modules.keys())\n"
    script += "from readability_lightning.cli.main import main; args = ['score', *sys.argv[1:]]\n"
    script += "sys.exit(main([*args, '--explain']) + abs(main(['stack', '--help']) - 2))"
    ((_, error),) = finish(start("-c", script, small.path, tmp_path / "a.txt", "--out", tmp_path / "a.jsonl"))
    assert "An install that only scores" in error
    scored = json.loads((tmp_path / "a.jsonl").read_text())
    assert scored["score"] == pytest.approx(rl.load(small).predict(tmp_path / "a.txt")["score"][0])
