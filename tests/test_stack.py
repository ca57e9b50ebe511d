import json
import shutil

import numpy as np
import pandas as pd
import pytest
import tiny
import xgboost

import readability_lightning as rl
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
