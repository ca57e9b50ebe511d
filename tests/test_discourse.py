"""Discourse from a table to probabilities, through the commands."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from sklearn.metrics import log_loss

import readability_lightning as rl

CLASSES = list(tiny.CLASSES)
NEW = tiny.rated_spans(8, seed=1)


def csv(text):
    return pd.read_csv(io.StringIO(text), dtype={"discourse_id": str})


def with_folder(table, path, essays=None):
    """Kaggle's layout: the spans in x.csv, the essays in x/."""
    essays = essays or path.with_suffix("")
    essays.mkdir()
    for name, text in zip(table["essay_id"], table["full_text"], strict=True):
        (essays / f"{name}.txt").write_text(text, newline="\r\n")
    table.drop(columns="full_text").to_csv(path, index=False)
    return path


def test_cv_learns_and_keeps_essays_whole(trained):
    run = trained("discourse")
    oof = run.oof.merge(tiny.rated_spans(), on="discourse_id")
    assert list(run.oof)[:5] == ["discourse_id", "fold", *CLASSES]
    assert oof.groupby("essay_id")["fold"].nunique().max() == 1
    expected = log_loss(oof["discourse_effectiveness"], oof[sorted(CLASSES)].div(oof[CLASSES].sum(axis=1), axis=0))
    assert run.metrics["log_loss"] == pytest.approx(expected, abs=1e-5)
    metrics = rl.evaluate(run, NEW)
    assert metrics["log_loss"] < 0.4 < 1 < metrics["baseline"]
    assert set(metrics["log_loss_by_type"]) == set(tiny.TYPES)


def test_every_layout_and_row_order_scores_alike(trained, cli, tmp_path):
    expected = rl.load(trained("discourse")).predict(NEW).set_index("discourse_id")[CLASSES]
    starts = np.array([essay.index(span) for essay, span in zip(NEW["full_text"], NEW["discourse_text"], strict=True)])
    offsets = NEW.assign(discourse_start=starts * 1.0, discourse_end=starts + NEW["discourse_text"].str.len() * 1.0)
    shuffled = NEW.sample(frac=1, random_state=0)
    with_folder(shuffled, tmp_path / "shuffled.csv")
    with_folder(offsets, tmp_path / "2021.csv", tmp_path / "elsewhere")
    offsets.drop(columns="full_text").rename(columns={"essay_id": "id"}).to_csv(tmp_path / "2021.csv", index=False)
    offsets.drop(columns="discourse_text").to_csv(tmp_path / "offsets.csv", index=False)
    NEW.rename(columns={"essay_id": "essay_id_comp"}).to_csv(tmp_path / "persuade.csv", index=False)

    layouts = {"shuffled": [], "2021": ["--data.essays", tmp_path / "elsewhere"], "offsets": [], "persuade": []}
    for name, options in layouts.items():
        scored = csv(cli("score", trained("discourse").path, tmp_path / f"{name}.csv", "--submission", *options).out)
        assert list(scored) == ["discourse_id", *CLASSES]
        assert scored["discourse_id"].tolist() == (shuffled if name == "shuffled" else NEW)["discourse_id"].tolist()
        np.testing.assert_allclose(scored[CLASSES], expected.loc[scored["discourse_id"]], atol=1e-5)


def test_rows_that_cannot_be_scored_keep_their_place_and_stop_training(trained, cli, recipe, tmp_path):
    table = NEW.copy()
    table.loc[0, "discourse_text"] = "Something else entirely, from another essay."
    table.loc[1, "discourse_type"] = "Aside"
    path = with_folder(table, tmp_path / "new.csv")
    (tmp_path / "outside.txt").write_text(table["full_text"][2])
    table.loc[2, "essay_id"] = "../outside"
    table.drop(columns="full_text").to_csv(path, index=False)

    scored = csv(cli("score", trained("discourse").path, path).out)
    assert scored["problem"].dropna().to_dict() == {
        0: "the span is not in its essay",
        1: "the model knows no span type 'Aside'",
        2: "there is no essay file '../outside.txt'",
    }
    assert scored[[*CLASSES, "label"]].isna().all(axis=1).tolist() == [True] * 3 + [False] * (len(table) - 3)
    error = cli("fit", *recipe("discourse"), "--data.path", path, "--out", tmp_path / "run", status=2).err
    assert f"line 2, id '{table['discourse_id'][0]}': the span is not in its essay" in error


def test_bare_offsets_into_windows_line_ends_are_ambiguous(trained):
    table = pd.DataFrame({"essay": ["cat\r\ndog"], "type": "Lead", "discourse_start": 4, "discourse_end": 7})
    with pytest.raises(rl.UserError, match="Windows line ends"):
        rl.load(trained("discourse")).predict(table)


def test_a_span_without_a_label_is_still_context_in_evaluate(trained):
    table = NEW.assign(discourse_effectiveness=NEW["discourse_effectiveness"].where(NEW.index % 2 == 0))
    scored = rl.load(trained("discourse")).predict(NEW)
    chances = [scored[label][row] for row, label in table["discourse_effectiveness"].dropna().items()]
    assert rl.evaluate(trained("discourse"), table)["log_loss"] == pytest.approx(-np.log(chances).mean())


def test_without_essays_the_model_says_so(trained, cli, tmp_path):
    NEW.drop(columns="full_text").to_csv(tmp_path / "bare.csv", index=False)
    assert "--data.essays" in cli("score", trained("discourse").path, tmp_path / "bare.csv", status=2).err


def test_an_essay_of_ten_thousand_words_is_scored_whole(trained):
    spans = tiny.rated_spans(600, seed=2).drop(columns=["essay_id", "discourse_id"])
    essay = "\n\n".join(spans["discourse_text"])
    assert len(essay.split()) > 10_000
    scored = rl.load(trained("discourse")).predict(spans.assign(full_text=essay))
    assert scored[CLASSES].notna().all(axis=None)
    assert (scored["label"] == spans["discourse_effectiveness"])[-200:].mean() > 0.8


def test_probability_sequences_are_the_output_layer_on_each_token(fit):
    scorer = rl.load(fit("--model.across_spans=none", task="discourse"))
    table = pd.concat([NEW, NEW[:1].assign(discourse_text="")])
    *sequences, unplaced = scorer.predict_tokens(table)
    assert unplaced.shape == (0, 3)
    assert {sequence.shape for sequence in sequences} == {(7, 3)}  # six words and a full stop
    # The layer is linear, so the tokens' mean log-probability gives the span's probabilities.
    pooled = torch.tensor(np.log(sequences).mean(1)).softmax(1)
    np.testing.assert_allclose(pooled, scorer.predict(NEW)[CLASSES], atol=1e-5)


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("bert", ["--model.markers=tokens", "--model.across_spans=lstm"]),
        ("bert", ["--model.head_dropout=0.2", "--model.dropout_samples=4", "--data.mask_rate=0.1"]),
        ("bert", ["--averaging.enabled=true", "--averaging.decay=0.7", "--model.across_spans=none"]),
        ("gpt2", ["--model.markers=tokens", "--model.span_vector=marker", "--model.across_spans=none"]),
        ("bert", ["--model.span_vector=marker"]),
    ],
)
def test_each_variant_learns(family, options, fit, backbone, tmp_path):
    table = tiny.rated_spans(90)
    if "--model.span_vector=marker" in options:  # a tiny random model cannot learn to attend to one span of many
        table = table.assign(full_text=table["discourse_text"]).drop(columns="essay_id")[:120]
    table.to_csv(tmp_path / "train.csv", index=False)
    options = [*options, "--model.backbone", backbone(family), "--data.path", tmp_path / "train.csv"]
    assert fit(*options, "--trainer.max_epochs=4", task="discourse").metrics["log_loss"] < 0.6


def test_the_length_prior_learns_what_a_frozen_backbone_hides(fit, tmp_path):
    random = np.random.default_rng(0)
    words = random.integers(2, 30, 120)
    texts = [" ".join(random.choice(tiny.EASY, count)) for count in words]
    table = pd.DataFrame(
        {"essay": texts, "text": texts, "type": "Claim", "label": np.where(words > 14, "long", "short")}
    )
    table.to_csv(tmp_path / "train.csv", index=False)
    options = ["--data.path", tmp_path / "train.csv", "--model.across_spans=none", "--model.frozen_layers=2"]
    options += ["--model.head_lr=1e-3", "--trainer.max_epochs=3"]
    plain, informed = (
        fit(*options, f"--model.length_prior={on}", task="discourse", out=on) for on in ("false", "true")
    )
    assert informed.metrics["log_loss"] < 0.7 * plain.metrics["log_loss"]
    spaced = table[:5].map(lambda cell: cell.replace(" ", " \t "))
    assert rl.load(informed).predict(spaced).equals(rl.load(informed).predict(table[:5]))


def test_spans_inform_each_other_only_within_their_essay(parts):
    built = parts(task="discourse")
    batch = built.network.collate([example for example in built.data.training if len(example.rows) == 3][:2])
    spans = torch.randn(6, 32, requires_grad=True)
    built.network.across_spans(spans, batch)[1].sum().backward()
    assert spans.grad.any(1).tolist() == [True] * 3 + [False] * 3


def test_masking_spares_markers_and_changes_each_epoch(parts):
    built = parts("--data.mask_rate=0.5", task="discourse")
    document = max(range(len(built.data.training)), key=lambda i: len(built.data.training[i].rows))
    example = built.data.training[document]
    masked = [set(np.flatnonzero(built.data._masked(document, epoch).tokens != example.tokens)) for epoch in (0, 1)]
    text = {token for start, end in example.ranges["text"] for token in range(start, end)}
    assert masked[0] != masked[1]
    assert masked[0] < text
    assert 0.25 < len(masked[0]) / len(text) < 0.75


def test_the_loss_is_cross_entropy_on_soft_labels_averaged_over_dropout_samples(parts):
    built = parts("--model.head_dropout=0.5", "--model.dropout_samples=3", task="discourse")
    batch = built.network.collate(built.data.training[:3])
    batch = replace(batch, true=torch.rand(len(batch.rows), 3).softmax(1))
    torch.manual_seed(0)
    samples = built.network(batch)
    assert not torch.equal(samples[0], samples[1])
    torch.manual_seed(0)
    expected = sum(torch.nn.functional.cross_entropy(logits, batch.true) for logits in samples) / 3
    torch.testing.assert_close(built.module.losses(batch)["loss"], expected)


def test_another_rubric_with_soft_labels(fit, tmp_path):
    table = tiny.rated_spans(60).replace({"discourse_type": {"Lead": "Hook", "Claim": "Point"}})
    strong = np.where(table.pop("discourse_effectiveness") == "Effective", 0.8, 0.3)
    table.assign(Weak=1 - strong, Strong=strong).to_csv(tmp_path / "soft.csv", index=False)
    options = ["--data.path", tmp_path / "soft.csv", "--data.soft_label_columns=[Weak, Strong]"]
    run = fit(*options, "--trainer.max_epochs=8", task="discourse")
    with pytest.raises(rl.UserError, match="Name the class that means weak"):
        rl.load(run).explain(table[:1])
    oof = run.oof
    assert list(oof)[2:4] == ["Strong", "Weak"]
    assert (oof["Strong"] - oof["target_Strong"]).abs().mean() < 0.08


def test_each_fold_scores_with_the_lengths_that_it_learnt(recipe, tmp_path, in_process):
    overrides = {"model.length_prior": True, "data.folds": 2, "trainer.max_epochs": 1}
    run = rl.cross_validate(recipe("discourse")[1], out=tmp_path / "run", overrides=overrides)
    scorer, rows = rl.load(run), (run.oof["fold"] == 1).to_numpy()
    values = scorer.values(scorer.read(tiny.rated_spans(), {}), 1)
    np.testing.assert_allclose(values[rows], run.oof[scorer.target.columns][rows], atol=1e-5)
