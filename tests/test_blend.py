import json
import shutil

import numpy as np
import pytest
import tiny

import readability_lightning as rl


def test_fitted_weights_are_scored_on_other_folds(trained, probed, cli, tmp_path):
    parents = [shutil.copytree(run.path, tmp_path / name) for name, run in [("a", trained()), ("b", probed())]]
    assert "Weights" in cli("blend", *parents, "--out", tmp_path / "mix").out
    run, oof = rl.Run.open(tmp_path / "mix"), trained().oof
    a, b, true = oof["score"], probed().oof["score"], oof["target"]

    def least_squares(rows):
        return np.clip(((true - b) * (a - b))[rows].sum() / ((a - b)[rows] ** 2).sum(), 0, 1)

    share = oof["fold"].map({fold: least_squares(oof["fold"] != fold) for fold in range(3)})
    np.testing.assert_allclose(run.oof["score"], share * a + (1 - share) * b, atol=1e-5)
    assert run.metrics["against"][0]["gain"] == pytest.approx(trained().metrics["rmse"] - run.metrics["rmse"])
    assert json.loads(cli("validate", "--out", run.path, "--data.fold=1").out)["rmse"] == pytest.approx(
        run.metrics["folds"][1]["rmse"], abs=1e-4
    )

    new, share = tiny.rated_texts(5, seed=1), least_squares(oof["fold"] >= 0)
    expected = share * rl.load(trained()).predict(new)["score"] + (1 - share) * rl.load(probed()).predict(new)["score"]
    for parent in parents:
        shutil.rmtree(parent)
    moved = run.path.rename(tmp_path / "moved")
    np.testing.assert_allclose(rl.load(moved).predict(new)["score"], expected, atol=1e-5)


def test_given_weights_and_the_search_on_discourse(trained, probed, cli, tmp_path):
    parents, classes = [trained("discourse"), probed("discourse")], list(tiny.CLASSES)
    cli("blend", *(run.path for run in parents), "--weights", "3,1", "--out", tmp_path / "given")
    given = rl.Run.open(tmp_path / "given")
    np.testing.assert_allclose(given.oof[classes], 0.75 * parents[0].oof[classes] + 0.25 * parents[1].oof[classes])
    assert set(given.metrics["log_loss_by_type"]) == set(tiny.TYPES)
    searched = rl.blend(parents, out=tmp_path / "gp", method="gp", metric="macro_f1", trials=2)
    assert searched.metrics["macro_f1"] > 0.9


def test_runs_on_other_folds_are_averaged_but_neither_fitted_nor_built_on(trained, recipe, cli, tmp_path):
    other = rl.probe(recipe()[1], out=tmp_path / "other", overrides={"data.split_seed": 1})
    args = ["blend", trained().path, other.path, "--out", tmp_path / "mix"]
    assert "different folds" in cli(*args, status=2).err
    assert not (tmp_path / "mix").exists()
    cli(*args, "--weights", "equal")
    both = trained().oof.merge(other.oof, on="id")
    np.testing.assert_allclose(rl.Run.open(tmp_path / "mix").oof["score"], (both["score_x"] + both["score_y"]) / 2)
    # The first run's hold-out trained the second.
    with pytest.raises(rl.UserError, match="no labelled row that the model did not train on"):
        rl.evaluate(tmp_path / "mix", tiny.rated_texts())
    assert "folds [] only" in cli("stack", tmp_path / "mix", "--out", tmp_path / "next", status=2).err
    nested = cli("blend", tmp_path / "mix", trained().path, "--method=exact", "--out", tmp_path / "next", status=2)
    assert "fewer than two" in nested.err
    pool = ["--pool", "sample:readability/new.csv"]
    assert "would leak" in cli("pseudo-label", tmp_path / "mix", *pool, "--out", tmp_path / "next", status=2).err


def test_a_run_of_one_fold_is_averaged_equally(fit, probed, cli, tmp_path):
    single = fit("--data.holdout=0.1", "--data.fold=1")
    args = ["blend", single.path, probed().path, "--out", tmp_path / "mix"]
    assert "fewer than two" in cli(*args, "--method", "exact", status=2).err
    assert "The weights are equal" in cli(*args).err
    run = rl.Run.open(tmp_path / "mix")
    assert (run.manifest.details["weights"], run.models, set(run.oof["fold"])) == ([0.5, 0.5], [1], {1})


@pytest.mark.parametrize("options", [["--weights=1"], ["--weights=a,b"], ["--weights=-1,2"], ["--metric=mae"]])
def test_bad_options_are_refused(options, trained, probed, cli, tmp_path):
    error = cli("blend", trained().path, probed().path, *options, "--out", tmp_path / "mix", status=2).err
    assert "--weights" in error or "--method gp" in error
    assert not (tmp_path / "mix").exists()


def test_runs_of_other_labels_are_refused(probed, recipe, tmp_path):
    table = tiny.rated_texts()
    table.assign(target=table["target"] * 2).to_csv(tmp_path / "double.csv", index=False)
    double = rl.probe(recipe()[1], tmp_path / "double.csv", out=tmp_path / "double")
    with pytest.raises(rl.UserError, match="different labels"):
        rl.blend([probed(), double], out=tmp_path / "mix", weights="equal")
