import shutil

import numpy as np
import pytest
import tiny
import torch
import transformers
from safetensors.numpy import load_file

import readability_lightning as rl
from readability_lightning.kinds.probe import training as probe
from readability_lightning.nn.backbone import Backbone


@pytest.mark.parametrize(("task", "metric"), [("readability", "rmse"), ("discourse", "log_loss")])
def test_a_probe_learns_and_scores_anywhere(task, metric, probed, tmp_path):
    moved = shutil.copytree(probed(task).path, tmp_path / "moved")
    result = rl.evaluate(moved, tiny.TABLES[task](seed=1))
    assert max(result[metric], probed(task).metrics[metric]) < 0.5 * result["baseline"]


def test_scores_are_the_heads_on_every_layer_mean_from_one_pass(probed, backbone, monkeypatch):
    text, passes, original = "cat paradigm dog", [], Backbone.read
    model = transformers.AutoModel.from_pretrained(backbone(), dtype=torch.float32)
    inputs = transformers.AutoTokenizer.from_pretrained(backbone())(text, return_tensors="pt")
    states = model(**inputs, output_hidden_states=True).hidden_states[1:]
    vector = torch.cat([layer[0, 1:-1].mean(0) for layer in states]).detach().numpy()
    heads = [load_file(probed().fold(fold).path / "head.safetensors") for fold in range(3)]
    expected = np.mean([head["weight"] @ vector + head["bias"] for head in heads])

    monkeypatch.setattr(Backbone, "read", lambda *args: passes.append(1) or original(*args))
    assert rl.load(probed()).predict([text])["score"][0] == pytest.approx(expected, abs=1e-4)
    assert len(passes) == 1
    assert rl.load(probed()).predict_tokens([text])[0].mean() == pytest.approx(expected, abs=1e-4)


def test_a_stopped_probe_encodes_only_what_is_left(cli, recipe, probed, tmp_path, monkeypatch):
    chunks, infer = [], probe.infer

    def stopping(encoder, chunk, *args):
        chunks.append(len(chunk))
        if len(chunks) == 3:
            raise KeyboardInterrupt
        return infer(encoder, chunk, *args)

    monkeypatch.setattr(probe, "CHUNK", 20)
    monkeypatch.setattr(probe, "infer", stopping)
    args = ["probe", *recipe(), "--data.holdout=0.1", "--out", tmp_path]
    cli(*args, status=130)
    assert "Out-of-fold rmse" in cli(*args).out
    assert chunks == [20, 20, 14, 14]
    np.testing.assert_allclose(rl.Run.open(tmp_path).oof["score"], probed().oof["score"], atol=1e-3)
    assert "holds a probe run" in cli("cv", *args[1:], status=2).err
