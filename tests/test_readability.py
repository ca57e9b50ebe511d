"""Readability from a table to scores, through the commands."""

import io
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tiny
from sklearn.metrics import root_mean_squared_error

import readability_lightning as rl
from readability_lightning.core.model_spec import ModelSpec
from readability_lightning.core.tokenizer import SpecialTokens, Tokenizer
from readability_lightning.data.tables import read_table
from readability_lightning.tasks.readability import TASK
from readability_lightning.tasks.readability.settings import Passage

NEW = tiny.rated_texts(seed=1)[1:]


def csv(text):
    return pd.read_csv(io.StringIO(text), dtype={"id": str})


def test_cv_learns_and_reports_each_free_row_once(trained):
    run, table = trained(), tiny.rated_texts().set_index("id")
    folds, oof = run.folds, run.oof
    assert list(oof) == ["id", "fold", "score", "target"]
    assert oof["id"].tolist() == folds["id"][folds["fold"] >= 0].tolist()
    assert (len(oof), (folds["fold"] == -2).sum()) == (53, 6)
    assert run.metrics["rmse"] == pytest.approx(root_mean_squared_error(table["target"][oof["id"]], oof["score"]))
    assert max(run.metrics["rmse"], run.metrics["last_step"]["rmse"]) < 0.4 * table["target"].std()
    assert {path.suffix for path in run.path.rglob("*.*") if "logs" not in path.parts} <= {
        *(".json", ".yaml", ".csv", ".safetensors", ".npz", "")
    }


def test_a_model_that_learnt_little_says_so(cli, recipe, tmp_path):
    summary = cli("fit", *recipe(), "--trainer.max_steps=1", "--out", tmp_path).out
    assert "less than a tenth better" in summary or "learnt nothing" in summary


def test_no_validation_or_hold_out_label_reaches_training(fit, trained, tmp_path):
    folds, table = trained().folds["fold"], tiny.rated_texts()
    options = ["--data.folds_file", trained().path / "folds.csv", "--best_checkpoint.enabled=false"]
    options += ["--model.losses={rmse: 1, qwk: 1}"]
    table.assign(target=table["target"].where(~folds.isin([0, -2]), 99.5)).to_csv(tmp_path / "spoilt.csv", index=False)
    spoilt = fit(*options, "--data.path", tmp_path / "spoilt.csv", out="spoilt")
    assert spoilt.oof["score"].equals(fit(*options).oof["score"])


def test_the_benchmark_scores_zero_only_when_anchored(trained, fit):
    benchmark = tiny.rated_texts()[:1]
    assert rl.load(trained()).predict(benchmark)["score"][0] == pytest.approx(0, abs=1e-5)
    assert abs(rl.load(fit("--model.anchor=false")).predict(benchmark)["score"][0]) > 1e-3


def test_any_scale_trains_alike(fit, tmp_path):
    table, scores = tiny.rated_texts().drop(columns="standard_error"), []
    for name, (slope, shift) in {"small": (1.3, 3.6), "large": (460, 1130)}.items():
        table.assign(target=table["target"] * slope + shift).to_csv(tmp_path / f"{name}.csv", index=False)
        run = fit(
            "--data.path", tmp_path / f"{name}.csv", "--model.losses={rmse: 1, qwk: 1, bradley_terry: 1}", out=name
        )
        scores.append((rl.load(run).predict(NEW)["score"] - shift) / slope)
    np.testing.assert_allclose(*scores, atol=0.01)
    assert np.corrcoef(scores[0], NEW["target"])[0, 1] > 0.8


@pytest.mark.parametrize(
    "options",
    [
        ["--model.losses={rmse: 1, bin_cross_entropy: 1}", "--model.layer_pooling=max"],
        ["--model.losses={bradley_terry_cross_entropy: 1}", "--model.layer_pooling=mean"],
        ["--model.layer_pooling=last", "--model.token_pooling=mean"],
        ["--model.losses={rmse: 1, qwk: 1, bradley_terry: 1}", "--data.batch_size=1"],
    ],
)
def test_each_variant_learns(options, fit):
    epochs = 3 if "--data.batch_size=1" in options else 6
    assert fit(f"--trainer.max_epochs={epochs}", *options).metrics["pearson"] > 0.85


def test_training_and_scoring_read_past_the_window(fit, tmp_path):
    def padded(table):
        return table.assign(excerpt="okay " * 40 + table["excerpt"]).drop(columns="standard_error")

    padded(tiny.rated_texts()).to_csv(tmp_path / "long.csv", index=False)
    run = fit("--data.path", tmp_path / "long.csv", "--trainer.max_epochs=6")
    assert rl.evaluate(run, padded(NEW))["pearson"] > 0.8


@pytest.mark.parametrize("kind", ["wordpiece", "bytes", "unigram"])
def test_a_text_longer_than_the_training_texts_is_cut_between_sentences(kind):
    tokenizer = Tokenizer(tiny.make_tokenizer(kind), SpecialTokens([0], [2], 1, 4, 3))
    spec = ModelSpec(None, 1, SimpleNamespace(passage=Passage(characters=26, above=40), structure=None), tokenizer)
    texts = ["Cat dog sun. Dog cat hat. Sun hat cat.", "Cat dog sun. Dog cat hat. " * 3, "cat " * 26]
    corpus = TASK.read(read_table(texts), TASK.data_settings(), labelled=False)
    short, long, unbroken = TASK.encode(corpus, spec)
    assert not short.cuts
    passages = [tokenizer.backend.decode(part.tolist()) for part in np.split(long.tokens, long.cuts)]
    assert ["".join(text.lower().split()) for text in passages] == ["catdogsun.dogcathat."] * 3
    assert len(unbroken.cuts) == 3


def test_a_long_text_scores_as_its_passages_do(fit, tmp_path):
    def alike(count, seed):
        table = tiny.rated_texts(count, seed)[1:]
        return table.assign(excerpt=[f"{text:x<120.120}.".capitalize() for text in table["excerpt"] * 3])

    alike(30, 0).to_csv(tmp_path / "x.csv", index=False)
    model = rl.load(fit("--data.path", tmp_path / "x.csv", "--model.window=64", "--trainer.max_epochs=1"))
    passages = alike(4, 1)["excerpt"].tolist()
    (whole,) = model.predict_tokens([" ".join(passages)])
    np.testing.assert_allclose(whole, np.concatenate(model.predict_tokens(passages)), atol=1e-4)

    # An explanation reads it uncut, as a network without passages does.
    explained = model.explain([" ".join(passages)])
    file = model.run.fold(0).model / "network.json"
    file.write_text(file.read_text().replace('"passage"', '"unused"'))
    plain = rl.load(model.run).explain([" ".join(passages)])
    np.testing.assert_allclose(*([part.value for part in one[0].parts] for one in (explained, plain)), atol=1e-5)


def test_score_keeps_order_and_unscorable_rows(trained, cli, tmp_path):
    table = NEW[["id", "excerpt"]].reset_index(drop=True)
    table.loc[2, "excerpt"] = " "
    table.to_csv(tmp_path / "new.csv", index=False)
    (tmp_path / "draft.txt").write_text("  " + table["excerpt"][0].replace(" ", "\r\n"))
    output = cli("score", trained().path, tmp_path / "new.csv", tmp_path / "draft.txt")
    scored = csv(output.out)
    assert list(scored) == ["id", "score", "low", "high", "percentile", "problem", "warning"]
    assert scored["id"].tolist() == [*table["id"], "draft"]
    assert scored["problem"].dropna().to_dict() == {2: "the text is empty"}
    assert scored.loc[2, ["score", "low", "high"]].isna().all()
    assert "1 of 60 rows" in output.err
    assert scored["score"].iloc[-1] == pytest.approx(scored["score"][0], abs=1e-5)
    assert scored["score"][:-1].corr(NEW["target"].reset_index(drop=True)) > 0.9

    cli("score", trained().path, tmp_path / "new.csv", "--submission", "--out", tmp_path / "submission.csv")
    assert csv((tmp_path / "submission.csv").read_text()).equals(
        scored[["id", "score"]][:-1].rename(columns={"score": "target"})
    )


def test_a_run_scores_as_the_mean_of_its_folds(trained, cli, tmp_path):
    NEW.to_csv(tmp_path / "new.csv", index=False)
    args = ["predict", "--out", trained().path, "--data.path", tmp_path / "new.csv", "--data.fold"]
    by_fold = [csv(cli(*args, fold).out)["score"] for fold in range(3)]
    assert not np.allclose(by_fold[0], by_fold[1])
    np.testing.assert_allclose(
        rl.load(trained()).predict(NEW["excerpt"].tolist())["score"], np.mean(by_fold, 0), atol=1e-5
    )


def test_evaluate_leaves_out_and_counts_rows_that_were_trained_on(trained, cli, tmp_path):
    run, old = trained(), tiny.rated_texts()
    held = (run.folds["fold"] == -2).to_numpy()
    disguised = old.assign(id="x", excerpt=old["excerpt"].where(held, old["excerpt"].str.upper()))
    pd.concat([disguised, NEW, NEW[:1].assign(target=None)]).to_csv(tmp_path / "mixed.csv", index=False)
    metrics = json.loads(cli("evaluate", run.path, tmp_path / "mixed.csv", "--json").out)

    unseen = pd.concat([old[held], NEW])
    assert metrics["left_out"] == {"trained_on": 54, "validated_on": 0, "unlabelled": 1, "unscorable": 0}
    assert metrics["rows"] == len(unseen)
    assert metrics["rmse"] == pytest.approx(
        root_mean_squared_error(unseen["target"], rl.load(run).predict(unseen)["score"])
    )
    assert metrics["baseline"] == pytest.approx(np.sqrt(np.mean((unseen["target"] - old["target"][~held].mean()) ** 2)))
    assert metrics["interval_95"][0] < metrics["rmse"] < metrics["interval_95"][1] < metrics["baseline"]
    assert "54 that the model trained on" in cli("evaluate", run.path, tmp_path / "mixed.csv").out


def test_validate_and_test_use_the_fold_and_the_hold_out(trained, cli):
    run = trained()
    validated = json.loads(cli("validate", "--out", run.path, "--data.fold=2").out)
    assert validated["rmse"] == pytest.approx(run.metrics["folds"][2]["rmse"], abs=1e-5)
    assert json.loads(cli("test", "--out", run.path).out)["rows"] == 6


def test_own_column_names_and_a_rating_scale(fit, cli, tmp_path):
    for name, table in {"old": tiny.rated_texts(), "new": NEW}.items():
        own = {"Body": table["excerpt"], "Grade": (table["target"] * 1.3 + 3.6).round(), "by": table.index // 3}
        pd.DataFrame(own).to_csv(tmp_path / f"{name}.csv", index=False)
    columns = ["--data.text_column=Body", "--data.target_column=Grade", "--data.group_column=by"]
    run = fit("--data.path", tmp_path / "old.csv", *columns, "--trainer.max_epochs=6")
    assert rl.evaluate(run, tmp_path / "new.csv")["qwk"] > 0.8
    (tmp_path / "other.csv").write_text("words\ncat dog\n")
    assert csv(cli("score", run.path, tmp_path / "other.csv", "--data.text_column", "words").out)["score"][0] > 3.5


def test_training_on_all_rows_claims_no_score(fit):
    run = fit("--data.fold=all", "--trainer.max_epochs=5")
    assert "rmse" not in run.metrics
    assert rl.evaluate(run, NEW)["pearson"] > 0.9
    with pytest.raises(rl.UserError, match="60 that it did"):
        rl.evaluate(run, tiny.rated_texts())


def test_a_moved_run_scores_the_same_without_its_backbone_or_data(fit, backbone, tmp_path):
    shutil.copytree(backbone(), tmp_path / "backbone")
    tiny.rated_texts().to_csv(tmp_path / "train.csv", index=False)
    run = fit("--model.backbone", tmp_path / "backbone", "--data.path", tmp_path / "train.csv")
    before = rl.load(run).predict(NEW)
    shutil.rmtree(tmp_path / "backbone")
    (tmp_path / "train.csv").unlink()
    assert rl.load(run.path.rename(tmp_path / "moved")).predict(NEW).equals(before)  # the hub is off in all tests


def test_a_saved_config_runs_again_from_anywhere(fit, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny.rated_texts().to_csv("relative.csv", index=False)
    run = fit(
        "--data.path=relative.csv", "--config=overlays/awp", "--validation.when_below=[[9, 4]]", "--seed_everything=3"
    )
    monkeypatch.chdir(run.path)
    cli("fit", "--config", "config.yaml", "--out", tmp_path / "again")
    again = rl.Run.open(tmp_path / "again")
    assert again.oof.equals(run.oof)
    assert again.config == run.config
