"""What a run says of itself, and what `evaluate` and `test` say of it."""

import json

import numpy as np
import pandas as pd
import pytest
import tiny

import readability_lightning as rl


def test_test_and_evaluate_agree_on_partly_labelled_essays_and_validation_rows(fit, cli, tmp_path):
    table = tiny.rated_spans()
    table.loc[::4, "discourse_effectiveness"] = ""
    table.to_csv(tmp_path / "train.csv", index=False)
    run = fit("--data.path", tmp_path / "train.csv", "--data.holdout=0.3", task="discourse")
    tested, evaluated = json.loads(cli("test", "--out", run.path).out), rl.evaluate(run, table)
    counts = run.folds["fold"].value_counts()
    assert (evaluated["rows"], evaluated["left_out"]["validated_on"]) == (counts[-2], counts[0])
    for key in ("log_loss", "interval_95", "baseline", "rows", "left_out"):
        assert tested[key] == pytest.approx(evaluated[key], abs=1e-5)
    held = table["discourse_id"].isin(run.folds["discourse_id"][run.folds["fold"] == -2])
    true = pd.get_dummies(table["discourse_effectiveness"][held])[list(tiny.CLASSES)]
    predicted = rl.load(run).predict(table)[held][list(tiny.CLASSES)]
    assert evaluated["log_loss"] == pytest.approx(-(true * np.log(predicted)).sum(axis=1).mean(), abs=1e-5)


def test_a_runs_baseline_is_the_training_mean_as_in_evaluate(fit, probed):
    table, run = tiny.rated_texts(), fit("--trainer.max_steps=1")
    result = rl.evaluate(run, table)
    assert result["validated_on"] == result["rows"] == run.metrics["rows"]
    for key in ("rmse", "interval_95", "baseline"):
        assert run.metrics[key] == pytest.approx(result[key], abs=1e-5)
    folds, labels = probed().folds["fold"], table["target"]
    errors = pd.concat(labels[folds == k] - labels[~folds.isin([k, -2])].mean() for k in range(3))
    assert probed().metrics["baseline"] == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_a_run_that_learnt_nothing_says_so_when_it_ends_and_scores(cli, recipe, probed, tmp_path):
    table = tiny.rated_texts().drop(columns="standard_error")
    table.assign(target=np.random.default_rng(0).permutation(table["target"])).to_csv(tmp_path / "x.csv", index=False)
    assert "learnt nothing" in cli("probe", *recipe(), "--data.path", tmp_path / "x.csv", "--out", tmp_path / "run").out
    for model in (tmp_path / "run", rl.export(tmp_path / "run", out=tmp_path / "export").path):
        assert rl.load(model).predict(table)["warning"].str.contains("learnt nothing").all()
        assert "learnt nothing" in cli("score", model, tmp_path / "x.csv", "--submission").err
    assert "learnt nothing" not in "".join(cli("score", probed().path, tmp_path / "x.csv"))


def test_every_figure_is_of_scores_on_the_rating_scale(recipe, tmp_path):
    old, new = (table.assign(target=1 + (table["target"] > -0.5)) for table in map(tiny.rated_texts, (60, 40), (0, 1)))
    old.to_csv(tmp_path / "train.csv", index=False)
    run = rl.probe(recipe()[1], tmp_path / "train.csv", out=tmp_path / "run")
    for model in (run, rl.stack(run, out=tmp_path / "stack"), rl.blend([run, run], out=tmp_path / "blend")):
        scored = rl.load(model).predict(new)
        assert scored[["score", "low", "high"]].stack().between(1, 2).all()
        assert model.oof["score"].between(1, 2).all()
        assert rl.evaluate(model, new)["rmse"] == pytest.approx(
            np.sqrt(np.mean((scored["score"] - new["target"]) ** 2))
        )
    assert {1, 2} <= set(run.oof["score"])


def test_predict_keeps_the_index_and_a_run_takes_a_string(probed):
    run, table = rl.Run(str(probed().path)), tiny.rated_texts(4).set_axis(["d", "b", "b", 7])
    assert run.finished
    scored = rl.load(run).predict(table)
    assert scored.index.equals(table.index)
    assert scored["id"].equals(table["id"])
