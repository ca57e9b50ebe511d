import functools
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import tiny
import xgboost

import readability_lightning as rl
from readability_lightning.cli.main import main
from readability_lightning.learners.trees import Trees


@pytest.fixture(scope="module")
def blind(recipe, tmp_path_factory):
    """A probe on labels that it cannot see but the stacker can: the type of the essay's next span."""
    folder, table = tmp_path_factory.mktemp("blind"), tiny.rated_spans(150)
    following = table.groupby("essay_id")["discourse_type"].shift(-1).fillna(table["discourse_type"])
    table["discourse_effectiveness"] = following.map(dict(zip(tiny.TYPES, tiny.CLASSES, strict=True)))
    table.sample(frac=1, random_state=0).to_csv(folder / "train.csv", index=False)
    return rl.probe(recipe("discourse")[1], folder / "train.csv", out=folder / "run")


def test_a_stack_learns_from_neighbours_and_scores_all_folds_by_all(blind, cli, tmp_path):
    assert "On the same rows" in cli("stack", blind.path, "--out", tmp_path / "stack").out
    run = rl.Run.open(tmp_path / "stack")
    assert run.metrics["log_loss"] < 0.4 * blind.metrics["log_loss"]
    assert run.folds.equals(blind.folds)
    assert pd.read_csv(run.path / "importances.csv")["feature"][0] == "next type"
    validated = json.loads(cli("validate", "--out", run.path, "--data.fold=2").out)
    assert validated["log_loss"] == pytest.approx(run.metrics["folds"][2]["log_loss"], abs=1e-3)

    new, parent, predictions = tiny.rated_spans(3, seed=1), rl.load(blind), []
    corpus = parent.read(new, {})
    for values, summaries in parent.by_fold(corpus, [0, 1, 2], with_tokens=True):
        features = parent.task.stacking_features(corpus, values, summaries, list(tiny.CLASSES), sorted(tiny.TYPES))
        features.columns = [f"f{index}" for index in range(features.shape[1])]
        matrix = xgboost.DMatrix(features, base_margin=np.log(values), enable_categorical=True)
        predictions += [xgboost.Booster(model_file=run.fold(k).path / "trees.json").predict(matrix) for k in range(3)]
    new.loc[len(new)] = ["lost", "e9", "not there at all", "Claim", "", "cat dog"]
    scores = rl.load(run.path.rename(tmp_path / "moved")).predict(new)
    np.testing.assert_allclose(scores[list(tiny.CLASSES)][:-1], np.mean(predictions, axis=0), atol=1e-5)
    assert scores["problem"].iloc[-1] == "the span is not in its essay"


@pytest.mark.parametrize("task", tiny.TABLES)
def test_a_stopped_stack_resumes_and_never_sees_the_scored_fold(task, trained, cli, tmp_path, monkeypatch):
    seen, fit, parent = [], Trees.fit, trained(task)

    def stopping(target, features, values, true, groups):
        seen.append(np.hstack([values, true]))
        if len(seen) == 2:
            raise KeyboardInterrupt
        return fit(target, features, values, true, groups)

    monkeypatch.setattr(Trees, "fit", stopping)
    args = ["stack", parent.path, "--out", tmp_path]
    cli(*args, status=130)
    cli(*args)
    oof, target = parent.oof, rl.load(parent).target
    for fold, given in zip([0, 1, 1, 2], seen, strict=True):
        expected = oof[target.columns + target.true_columns][oof["fold"] != fold].to_numpy()
        np.testing.assert_allclose(np.sort(given, axis=0), np.sort(expected, axis=0))
    result = rl.evaluate(tmp_path, tiny.TABLES[task](seed=1))
    assert result[target.metric] < 0.6 * result["baseline"]


def test_moved_data_is_asked_for_and_changed_data_refused(recipe, cli, tmp_path):
    tiny.rated_texts().to_csv(tmp_path / "train.csv", index=False)
    parent = rl.probe(recipe()[1], tmp_path / "train.csv", out=tmp_path / "parent")
    moved = shutil.move(tmp_path / "train.csv", tmp_path / "moved.csv")
    student = [*recipe(), "--out", tmp_path / "next"]
    for args in (["stack", parent.path, *student[2:]], ["distill", parent.path, *student]):
        assert "--data.path" in cli(*args, status=2).err
        tiny.rated_texts(61).to_csv(tmp_path / "train.csv", index=False)
        assert "it has changed" in cli(*args, status=2).err
        (tmp_path / "train.csv").unlink()
    cli("stack", parent.path, "--data.path", moved, "--out", tmp_path / "next")


@pytest.fixture(scope="module")
def uneven(recipe, tmp_path_factory):
    """By task, a `features` run with all three folds, and a network with the first two."""

    @functools.cache
    def runs(task):
        folder, config = tmp_path_factory.mktemp("uneven"), recipe(task)[1]
        counted = rl.features(config, out=folder / "counted")
        for fold in (0, 1):
            options = ["--data.used_folds=2", "--trainer.max_epochs=8", f"--only={fold}", f"--out={folder / 'tuned'}"]
            assert main(["cv", *recipe(task), *options]) == 0
        return counted, rl.Run.open(folder / "tuned")

    return runs


@pytest.mark.parametrize("task", tiny.TABLES)
def test_a_stack_of_runs_with_unequal_folds_uses_every_row_and_exports(task, uneven, cli, tmp_path):
    counted, tuned = uneven(task)
    cli("stack", tuned.path, counted.path, "--counts", "--out", tmp_path / "stack")
    run, new = rl.Run.open(tmp_path / "stack"), tiny.TABLES[task](6, seed=1)
    metric, columns = run.target.metric, run.target.columns
    assert run.metrics["rows"] == counted.metrics["rows"] > tuned.metrics["rows"]
    assert run.metrics[metric] < 0.5 * run.metrics["baseline"]
    assert run.manifest.details["fold_weights"]["2"] == [1, 0]
    validated = json.loads(cli("validate", "--out", run.path, "--data.fold=2").out)
    assert validated[metric] == pytest.approx(run.metrics["folds"][2][metric], abs=1e-3)
    export = rl.export(run, out=tmp_path / "export")
    np.testing.assert_allclose(*(rl.load(model).predict(new)[columns] for model in (run, export)), atol=0.02)
    assert rl.load(export).explain(new)


def test_counts_teach_a_stack_what_its_parent_cannot_see(recipe, tmp_path, monkeypatch):
    """A plain mean over the tokens says little of the lengths of texts too alike to be essays."""
    monkeypatch.setattr("readability_lightning.kinds.probe.training.MOST_DOUBLED_BYTES", 0)  # no weighted mean

    def table(seed):
        random = np.random.default_rng(seed)
        sizes = random.integers(130, 200, 240)
        return pd.DataFrame({"text": [" ".join(random.choice(tiny.EASY, n)) for n in sizes], "target": sizes / 50})

    parent = rl.probe(recipe()[1], table(0), out=tmp_path / "probe")
    plain, counting = (rl.stack(parent, counts=counts, out=tmp_path / str(counts)) for counts in (False, True))
    assert rl.evaluate(counting, table(1))["rmse"] < 0.5 * rl.evaluate(plain, table(1))["rmse"]
    with pytest.raises(rl.UserError, match="counts"):
        rl.stack(parent, out=counting.path)


def test_runs_on_different_splits_are_not_stacked(probed, recipe, cli, tmp_path):
    other = rl.features(recipe()[1], out=tmp_path / "other")
    assert "different folds" in cli("stack", probed().path, other.path, "--out", tmp_path / "stack", status=2).err
    assert not (tmp_path / "stack").exists()
