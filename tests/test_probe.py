import shutil

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
import transformers
from safetensors.numpy import load_file
from scipy.special import softmax
from sklearn.linear_model import Ridge

import readability_lightning as rl
from readability_lightning.data.folds import inner_splits
from readability_lightning.kinds.probe import context, heads, training
from readability_lightning.kinds.probe import vectors as probe
from readability_lightning.learners import perceptron
from readability_lightning.learners.linear import Components, fit_ridge
from readability_lightning.nn import pretrained
from readability_lightning.nn.backbone import Backbone


@pytest.mark.parametrize(("task", "metric"), [("readability", "rmse"), ("discourse", "log_loss")])
def test_a_probe_learns_and_scores_anywhere(task, metric, probed, tmp_path):
    moved = shutil.copytree(probed(task).path, tmp_path / "moved")
    result = rl.evaluate(moved, tiny.TABLES[task](seed=1))
    assert max(result[metric], probed(task).metrics[metric]) < 0.5 * result["baseline"]


def test_scores_are_the_head_on_every_layer_mean_from_one_pass(probed, backbone, monkeypatch):
    text, passes, original = "cat paradigm dog", [], Backbone.read
    model = transformers.AutoModel.from_pretrained(backbone(), dtype=torch.float32)
    inputs = transformers.AutoTokenizer.from_pretrained(backbone())(text, return_tensors="pt")
    states = model(**inputs, output_hidden_states=True).hidden_states[1:]
    vector = torch.cat([layer[0, 1:-1].mean(0) for layer in states]).detach().numpy()
    head = load_file(probed().fold("all").path / "head.safetensors")
    (expected,) = head["weight"] @ vector + head["bias"]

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


@pytest.mark.parametrize("task", ["readability", "discourse"])
def test_an_int8_probe_scores_in_float32_as_it_validated(task, recipe, probed, tmp_path, caplog):
    run = rl.probe(recipe(task)[1], out=tmp_path, overrides={"data.holdout": 0.1, "int8": True})
    assert "runs without" not in caplog.text
    scorer, columns = rl.load(run), run.target.columns
    corpus = scorer.read_given({}).take((run.folds["fold"] == 0).to_numpy())
    validated = run.oof[run.oof["fold"] == 0][columns].to_numpy()
    assert 1e-7 < np.abs(scorer.values(corpus, 0) - validated).mean() < 0.03 * validated.std()
    assert run.metrics[run.target.metric] < 1.1 * probed(task).metrics[run.target.metric]


def test_int8_is_given_up_if_it_drifts(recipe, probed, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(probe, "INT8_DRIFT", 0)
    run = rl.probe(recipe()[1], out=tmp_path, overrides={"data.holdout": 0.1, "int8": True})
    assert "runs without" in caplog.text
    np.testing.assert_allclose(run.oof["score"], probed().oof["score"], atol=1e-4)


@pytest.mark.parametrize("family", ["bert", "modernbert", "gpt2", "bart"])
def test_a_cut_backbone_gives_the_lower_layers_states(family, backbone):
    name, ids = str(backbone(family)), torch.tensor([[5, 6, 7, 8]])
    whole, cut = (pretrained.load_weights(name, pretrained.load_config(name, 0, n)).eval() for n in (None, 1))
    assert len(cut(input_ids=ids, output_hidden_states=True).hidden_states) == 2
    expected = whole(input_ids=ids, output_hidden_states=True).hidden_states[1]
    final_norm = getattr(whole, "final_norm", None) or getattr(whole, "ln_f", torch.nn.Identity())
    torch.testing.assert_close(cut(input_ids=ids).last_hidden_state, final_norm(expected))
    with pytest.raises(rl.UserError, match="at most 2"):
        pretrained.load_config(name, 0, 3)


def test_the_ridge_and_its_unseen_outputs_equal_scikit_learns():
    random = np.random.default_rng(0)
    inputs, groups = 3 + random.normal(size=(90, 20)), np.arange(90) // 3
    labels = 5 + inputs[:, :2] + random.normal(size=(90, 2))
    ridge, unseen, penalty = fit_ridge(inputs, labels, groups)
    np.testing.assert_allclose(ridge.margins(inputs), Ridge(penalty).fit(inputs, labels).predict(inputs))
    for fit, check in inner_splits(groups, every_row=True):
        np.testing.assert_allclose(unseen[check], Ridge(penalty).fit(inputs[fit], labels[fit]).predict(inputs[check]))
    assert np.std(labels - unseen) < 0.9 * np.std(labels)


def test_a_probe_of_spans_learns_from_their_length_and_exports_that(recipe, tmp_path):
    def table(seed):
        random, essays = np.random.default_rng(seed), []
        for essay in range(60):
            sizes = random.choice([20, 60], 3)
            spans = [" ".join(random.choice(tiny.EASY, size)) for size in sizes]
            columns = {"essay_id": f"{seed}-{essay}", "discourse_text": spans, "full_text": " ".join(spans)}
            rated = np.where(sizes > 20, "Effective", "Ineffective")
            essays.append(pd.DataFrame(columns | {"discourse_type": "Claim", "discourse_effectiveness": rated}))
        return pd.concat(essays, ignore_index=True)

    run, new = rl.probe(recipe("discourse")[1], table(0), out=tmp_path / "run"), table(1)
    assert rl.evaluate(run, new)["log_loss"] < 0.1
    scorer, export = rl.load(run), rl.load(rl.export(run, out=tmp_path / "export"))
    pd.testing.assert_frame_equal(export.predict(new), scorer.predict(new), atol=1e-4)
    by_token = [softmax(np.log(tokens).mean(0)) for tokens in scorer.predict_tokens(new)]
    np.testing.assert_allclose(by_token, scorer.predict(new)[run.target.columns], atol=1e-4)


@pytest.fixture
def only_the_perceptron_learns(monkeypatch):
    """The ridge gets no inputs, and few rows are enough."""
    monkeypatch.setattr(context, "fit_ridge", lambda inputs, *rest: fit_ridge(0 * inputs, *rest))
    monkeypatch.setattr(perceptron, "LEAST_ROWS", 0)
    monkeypatch.setattr(perceptron, "BATCHES", [16] * 6)


@pytest.mark.usefixtures("only_the_perceptron_learns")
def test_a_perceptron_learns_from_the_vectors_without_a_leak_and_is_saved_and_exported(recipe, tmp_path):
    table, new = tiny.rated_spans(), tiny.rated_spans(seed=1)
    run = rl.probe(recipe("discourse")[1], table, out=tmp_path / "run")
    result = rl.evaluate(run, new)
    assert result["log_loss"] < 0.5 * result["baseline"]

    rows, scorer, columns = (run.folds["fold"] == 1).to_numpy(), rl.load(run), run.target.columns
    expected = run.oof.query("fold == 1")[columns]
    np.testing.assert_allclose(scorer.values(scorer.read(table[rows], {}), 1), expected, atol=1e-4)
    export = rl.load(rl.export(run, out=tmp_path / "export"))
    pd.testing.assert_frame_equal(export.predict(new), scorer.predict(new), atol=1e-4)
    pd.testing.assert_frame_equal(scorer.predict(new[::-1])[::-1], scorer.predict(new), atol=1e-4)
    odd = new.assign(discourse_type=["Unknown", *new["discourse_type"][1:]])
    by_token = [softmax(np.log(tokens).mean(0)) for tokens in scorer.predict_tokens(odd)[1:]]
    np.testing.assert_allclose(by_token, scorer.predict(odd)[columns][1:], atol=1e-4)

    assert not any(map(len, scorer.predict_tokens(new.assign(discourse_type="Unknown"))))

    table.loc[rows, "discourse_effectiveness"] = table["discourse_effectiveness"][rows].to_numpy()[::-1]
    same_folds = {"data.folds_file": run.path / "folds.csv"}
    other = rl.probe(recipe("discourse")[1], table, out=tmp_path / "other", overrides=same_folds)
    pd.testing.assert_frame_equal(other.oof.query("fold == 1")[columns], expected)

    (run.path / "components.safetensors").unlink()
    with pytest.raises(rl.UserError, match=r"components\.safetensors is missing"):
        rl.load(run.path).predict(new)


@pytest.mark.usefixtures("only_the_perceptron_learns")
def test_a_resumed_probe_keeps_the_components_that_its_finished_folds_read(recipe, tmp_path, monkeypatch):
    table, learn, write = tiny.rated_spans(), Components.learn, training.write_arrays

    def interrupted(path, arrays):
        if path.parent.name == "fold-1":
            raise KeyboardInterrupt
        write(path, arrays)

    with monkeypatch.context() as patch:
        patch.setattr(training, "write_arrays", interrupted)
        with pytest.raises(KeyboardInterrupt):
            rl.probe(recipe("discourse")[1], table, out=tmp_path / "run")
    monkeypatch.setattr(Components, "learn", lambda *args: Components(learn(*args)[0], -learn(*args)[1]))
    run = rl.probe(recipe("discourse")[1], table, out=tmp_path / "run")
    scorer = rl.load(run)
    for fold in (0, 1):
        predicted = scorer.values(scorer.read(table[(run.folds["fold"] == fold).to_numpy()], {}), fold)
        np.testing.assert_allclose(predicted, run.oof.query(f"fold == {fold}")[run.target.columns], atol=1e-4)


@pytest.mark.usefixtures("only_the_perceptron_learns")
def test_new_spans_get_no_perceptron_if_the_folds_were_too_small_for_one(recipe, tmp_path, monkeypatch):
    table = tiny.rated_spans()
    monkeypatch.setattr(perceptron, "LEAST_ROWS", len(table))
    run = rl.probe(recipe("discourse")[1], table, out=tmp_path / "run")
    assert set(load_file(run.path / "fold-all/context.safetensors")) == {"weight", "bias"}


def opening_rated(count, seed):
    """Only a text's first four words bear on its rating."""
    random = np.random.default_rng(seed)
    hard = np.hstack([random.random((count, size)) < random.random((count, 1)) for size in (4, 28)])
    words = np.where(hard, random.choice(tiny.HARD, hard.shape), random.choice(tiny.EASY, hard.shape))
    return pd.DataFrame({"excerpt": map(" ".join, words), "target": -hard[:, :4].mean(1)})


@pytest.fixture(scope="module")
def opening(recipe, tmp_path_factory):
    return rl.probe(recipe()[1], opening_rated(150, 0), out=tmp_path_factory.mktemp("opening"))


def test_the_opening_weighs_more_only_where_the_ratings_follow_it(opening, probed, recipe, tmp_path, monkeypatch):
    assert len(list(opening.path.glob("fold-*/opening.safetensors"))) == len(opening.models) + 1
    assert not list(probed().path.glob("fold-*/opening.safetensors"))
    monkeypatch.setattr(training, "MOST_DOUBLED_BYTES", 0)
    even, new = rl.probe(recipe()[1], opening_rated(150, 0), out=tmp_path), opening_rated(100, 1)
    assert rl.evaluate(opening, new)["rmse"] < 0.85 * rl.evaluate(even, new)["rmse"]


@pytest.mark.parametrize(("words", "passages"), [(1, 1), (5, 1), (32, 1), (128, 4)])
def test_each_passage_is_a_weighted_mean_of_its_tokens_also_in_an_export(words, passages, opening, tmp_path):
    text, scorer = " ".join(" ".join(opening_rated(4, 2)["excerpt"]).split()[:words]), rl.load(opening)
    (example,) = scorer.task.encode(scorer.read([text], {}), scorer.spec)
    sizes = np.diff([0, *example.cuts, len(example.tokens)])
    assert len(sizes) == passages
    weights = np.concatenate([(16 * np.arange(size) // size + 0.5) ** -0.5 for size in sizes])
    expected = np.average(scorer.predict_tokens([text])[0][:, 0], weights=weights)
    for model in (scorer, rl.load(rl.export(opening, out=tmp_path))):
        assert model.values(model.read([text], {}))[0, 0] == pytest.approx(expected, abs=1e-4)


def test_an_explanation_credits_no_sentence_for_holding_the_opening(opening):
    def effects(place):
        sentences = [" ".join(tiny.EASY[:4]).capitalize() + "."] * 20
        sentences[place] = " ".join(tiny.HARD[:4]).capitalize() + "."
        (explanation,) = rl.load(opening).explain([" ".join(sentences)])
        return [part.value for part in sorted(explanation.parts)]

    # With the opening's weights, these ratios would be 1.5 and 2.5. The encoder itself also sees positions.
    second, first_of_a_group = effects(1), effects(10)
    assert abs(second[0] / second[1]) < 0.6
    assert 0.6 < first_of_a_group[10] / second[1] < 1.6


@pytest.mark.parametrize(("int8", "most"), [(False, 1e-4), (True, 0.02)])
def test_a_fold_that_favours_the_opening_scores_as_it_validated_without_a_leak(int8, most, opening, recipe, tmp_path):
    table, rows = opening_rated(150, 0), (opening.folds["fold"] == 0).to_numpy()
    table.loc[rows, "target"] = table["target"][rows].to_numpy()[::-1]
    overrides = {"int8": int8, "data.folds_file": opening.path / "folds.csv"}
    validated = rl.probe(recipe()[1], table, out=tmp_path, overrides=overrides).oof["score"][rows]
    scorer = rl.load(opening)
    assert np.abs(scorer.values(scorer.read(table[rows], {}), 0)[:, 0] - validated).mean() < most


def test_ratings_that_level_off_are_followed_in_validation_scoring_and_an_export(recipe, tmp_path, monkeypatch):
    def table(seed):
        rows = tiny.rated_texts(500, seed=seed)
        return rows.assign(target=np.tanh(2 * (rows["target"] - rows["target"].mean()) / rows["target"].std()))

    run, new = rl.probe(recipe()[1], table(0), out=tmp_path / "bent"), table(1)
    monkeypatch.setattr(heads.Curve, "fit", lambda *_: None)
    straight = rl.probe(recipe()[1], table(0), out=tmp_path / "straight")
    assert rl.evaluate(run, new)["rmse"] < 0.8 * rl.evaluate(straight, new)["rmse"]
    scorer, rows = rl.load(run), (run.folds["fold"] == 0).to_numpy()
    scored = scorer.values(scorer.read(table(0)[rows], {}), 0)[:, 0]
    np.testing.assert_allclose(scored, run.oof["score"][rows], atol=1e-3)
    export = rl.load(rl.export(run, out=tmp_path / "export"))
    np.testing.assert_allclose(export.predict(new[:20])["score"], scorer.predict(new[:20])["score"], atol=1e-3)
