import shutil

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from probes import add
from recipes import parsed
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import readability_lightning as rl
from readability_lightning.core.table import Table
from readability_lightning.data.masking import choose_masked, corrupt
from readability_lightning.nn import pretrained
from readability_lightning.nn.backbone import Backbone
from readability_lightning.tasks import get_task
from readability_lightning.training.pretraining import TaggerModule, build_tagger, pieces


@given(st.integers(1, 400), st.sampled_from([(0.15, (1, 1)), (0.4, (3, 15))]), st.integers(0, 1000))
def test_masking_hides_its_share_in_runs(length, recipe, seed):
    rate, spans = recipe
    chosen = choose_masked(length, rate, spans, np.random.default_rng(seed))
    assert (len(chosen), chosen.sum()) == (length, max(1, round(rate * length)))
    runs = [len(run) for run in "".join(map(str, chosen.astype(int))).split("0") if run]
    assert sum(run < spans[0] for run in runs) <= 1


def test_only_chosen_tokens_are_corrupted(backbone):
    tokenizer, tokens = pretrained.load_tokenizer(str(backbone())), np.full(20_000, 50)
    chosen = np.arange(20_000) % 2 == 0
    result = corrupt(tokens, chosen, tokenizer, np.random.default_rng(0))
    assert (result[~chosen] == 50).all()
    shares = [(result[chosen] == token).mean() for token in (tokenizer.special.mask, 50)]
    assert shares == pytest.approx([0.8, 0.1], abs=0.02)


def test_tags_follow_the_spans_of_an_unmarked_essay(backbone):
    task, tokenizer = get_task("discourse"), pretrained.load_tokenizer(str(backbone()))
    cells = {
        "essay": "cat dog sun\n\nrun big red",
        "text": ["big red", "cat dog", "sun"],
        "type": ["Claim", "Lead", "Lead"],
    }
    corpus = task.read(Table(pd.DataFrame(cells)), task.data_settings(), labelled=False)
    ((tokens, tags),) = task.tag(corpus, tokenizer)
    assert tokenizer.backend.decode(tokens.tolist()) == "cat dog sun ¶ run big red"
    assert tags.tolist() == [3, 4, 3, 0, 0, 1, 2]


@pytest.mark.parametrize("objective", ["tokens", "spans"])
def test_transformers_fills_masks_with_what_was_learnt(objective, recipe, cli, tmp_path):
    (tmp_path / "texts").mkdir()
    for index in range(48):
        (tmp_path / "texts" / f"{index}.txt").write_text(f"{tiny.EASY[index % 4]} " * (10 + index))
    args = [
        "--data.path",
        tmp_path / "texts",
        "--objective",
        objective,
        "--trainer.max_epochs=8",
        "--out",
        tmp_path / "b",
    ]
    assert "--model.backbone" in cli("pretrain", *recipe("discourse"), *args).out
    fill = transformers.pipeline("fill-mask", model=str(tmp_path / "b"), device="cpu")
    assert fill.model.config.hidden_dropout_prob == 0.1
    for word in tiny.EASY[:4]:
        assert fill(f"{word} " * 6 + "[MASK]" + f" {word}" * 6)[0]["token_str"] == word
    assert "is a backbone" in cli("score", tmp_path / "b", tmp_path / "texts", status=2).err


def test_tagging_teaches_span_types_and_resumes(recipe, cli, tmp_path):
    table = tiny.rated_spans(40)
    table["discourse_type"] = table.pop("discourse_effectiveness")  # types that the words give away
    table.to_csv(tmp_path / "typed.csv", index=False)
    args = ["pretrain", *recipe("discourse"), "--data.path", tmp_path / "typed.csv", "--objective=types"]
    args += ["--trainer.max_epochs=4", "--resume.every=2"]
    cli(*args, "--out", tmp_path / "whole")
    curve = [
        point.value
        for point in EventAccumulator(str(tmp_path / "whole/pretraining/logs")).Reload().Scalars("train/loss")
    ]
    assert curve[-1] < 0.7 * curve[0]

    args += [add("probes.Stop", marker=tmp_path / "stopped", epoch=1, batch=5), "--out", tmp_path / "resumed"]
    cli(*args, status=1)
    student = ["fit", *recipe("discourse"), "--model.backbone", tmp_path / "resumed", "--out", tmp_path / "run"]
    assert "is unfinished" in cli(*student, status=2).err
    cli(*args)
    weights = [load_file(tmp_path / name / "model.safetensors") for name in ("whole", "resumed")]
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    other = ["--objective=spans" if arg == "--objective=types" else arg for arg in args]
    assert "objective: was 'types'" in cli(*other, status=2).err
    cli(*student)
    assert rl.Run.open(tmp_path / "run").metrics["log_loss"] < 0.9


@pytest.mark.parametrize("tags", [None, 200])
@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_every_family_pretrains_with_no_unused_parameter_and_reloads(family, tags, recipe, backbone, tmp_path):
    source = str(backbone(family))
    settings = parsed(*recipe(), f"--model.backbone={source}")
    network, model = build_tagger(settings, pretrained.load_tokenizer(source), tags)
    tokens = np.arange(10, 40)  # a full window: transformers resets the embedding of Funnel's padding on loading
    module, batch = TaggerModule(network).train(), network.collate(pieces(network, [(tokens, tokens)]))
    trainable = [parameter for parameter in module.parameters() if parameter.requires_grad]
    before = module.losses(batch)["loss"]
    before.backward()
    assert all(parameter.grad is not None for parameter in trainable)
    torch.optim.Adam(trainable, 1e-3).step()
    assert module.losses(batch)["loss"] < before

    pretrained.save_backbone(model, source, tmp_path)
    reloaded = pretrained.load_weights(str(tmp_path), pretrained.load_config(str(tmp_path), 0))
    torch.testing.assert_close(Backbone(reloaded, 32, network.backbone.pad)(batch), network.backbone(batch))


@pytest.mark.parametrize(
    ("family", "saved_as"),
    [
        ("deberta-v1", "published"),
        ("deberta-v2", "published"),
        ("deberta-v3", "published"),
        ("deberta-v3", "legacy"),
        ("deberta-v3", "not legacy"),
    ],
)
def test_debertas_own_head_is_loaded_and_saved(family, saved_as, recipe, backbone, tmp_path):
    source = shutil.copytree(backbone(family), tmp_path / "source")
    original = transformers.AutoModelForMaskedLM.from_pretrained(source, legacy=saved_as == "legacy").float().eval()
    for name, parameter in original.named_parameters():
        if "predictions" in name:
            parameter.data.normal_()
    if saved_as == "published":  # the head is named lm_predictions, and config.json does not say so
        weights = original.state_dict() | {"deberta.embeddings.position_embeddings.weight": torch.ones(66, 32)}
        weights |= {"mask_predictions.dense.weight": torch.ones(32, 32)} if family == "deberta-v3" else {}
        torch.save(weights, source / "pytorch_model.bin")
        (source / "model.safetensors").unlink()
    else:
        original.save_pretrained(source)
    settings = parsed(*recipe(), f"--model.backbone={source}")
    network, model = build_tagger(settings, pretrained.load_tokenizer(str(source)), None)
    ids = torch.arange(10, 20)[None]
    torch.testing.assert_close(network.eval().head(network.backbone.read(ids, None, None)[0]), original(ids).logits[0])
    pretrained.save_backbone(model, str(source), tmp_path / "saved")
    saved = transformers.AutoModelForMaskedLM.from_pretrained(tmp_path / "saved")
    torch.testing.assert_close(saved(ids).logits, original(ids).logits)


def test_a_hold_out_that_cannot_be_found_is_refused(recipe, cli, tmp_path):
    pd.DataFrame({"id": ["a", "b"], "fold": [0, -2]}).to_csv(tmp_path / "folds.csv", index=False)
    args = ["pretrain", *recipe(), "--out", tmp_path / "out"]
    assert "--data.folds_file" in cli(*args, "--data.holdout=0.1", status=2).err
    assert "no text_hash" in cli(*args, "--data.folds_file", tmp_path / "folds.csv", status=2).err
    assert not (tmp_path / "out").exists()


def test_a_task_without_spans_and_a_folds_model_are_refused(recipe, trained, cli, tmp_path):
    out = ["--out", tmp_path / "out"]
    assert "cannot pre-train on types" in cli("pretrain", *recipe(), "--objective=types", *out, status=2).err
    assert "not a backbone" in cli("fit", *recipe(), "--model.backbone", trained().fold(0).model, *out, status=2).err
    assert not (tmp_path / "out").exists()
