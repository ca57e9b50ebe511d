import json
import shutil

import numpy as np
import pytest
import tiny
from sklearn.metrics import root_mean_squared_error

import readability_lightning as rl


def test_runs_are_ranked_on_the_rows_that_all_validated(fit, trained, probed, cli):
    weak = fit("--data.holdout=0.1", "--data.fold=1", "--trainer.max_steps=1")
    runs = [weak, trained(), probed()]
    result = json.loads(cli("compare", *(run.path for run in runs), "--json").out)
    expected = {
        str(run.path): root_mean_squared_error(*run.oof.query("fold == 1")[["target", "score"]].to_numpy().T)
        for run in runs
    }
    assert [row["run"] for row in result["runs"]] == sorted(expected, key=expected.get)
    assert {row["run"]: row["rmse"] for row in result["runs"]} == pytest.approx(expected)
    assert result["rows"] == len(weak.oof)
    best, *_, worst = result["runs"]
    low, high = worst["behind_best_95"]
    assert 0 < low < worst["rmse"] - best["rmse"] == pytest.approx(worst["behind_best"]) and high > worst["behind_best"]
    assert np.min([[row["training_seconds"], row["texts_per_second"]] for row in result["runs"]]) > 0
    assert f"{best['rmse']:.4f}" in cli("compare", *(run.path for run in runs)).out.splitlines()[1]


def test_an_ancestors_time_counts_once(probed, tmp_path):
    stack = rl.stack(probed(), out=tmp_path / "stack")
    blend = rl.blend([stack, probed()], out=tmp_path / "blend")
    (row,) = rl.compare(blend)["runs"]
    assert row["training_seconds"] == pytest.approx(sum(run.manifest.seconds for run in (probed(), stack, blend)))


def test_without_the_table_scoring_is_not_timed(recipe, cli, tmp_path):
    tiny.rated_texts().to_csv(table := tmp_path / "train.csv", index=False)
    run = rl.features(recipe()[1], table, out=tmp_path / "run")
    moved = shutil.move(table, tmp_path / "moved.csv")
    assert "not timed" in cli("compare", run.path).err
    assert rl.compare([run], data={"path": moved})["runs"][0]["texts_per_second"] > 0


def test_runs_that_cannot_be_ranked_are_refused(fit, probed, cli):
    first, second = (fit(f"--data.fold={fold}", "--trainer.max_steps=1", out=str(fold)) for fold in (0, 1))
    assert "No row was validated by all" in cli("compare", first.path, second.path, status=2).err
    assert "is a discourse run" in cli("compare", first.path, probed("discourse").path, status=2).err
