from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import tiny

import readability_lightning as rl
from readability_lightning import kinds
from readability_lightning.cli.display import run_summary
from readability_lightning.core.recipe import Recipe
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.tasks import get_task


@pytest.fixture
def toy(probed, tmp_path, monkeypatch):
    """Trained from a recipe that is built in code, on the table and folds of `probed`."""
    monkeypatch.setattr(kinds, "__path__", [*kinds.__path__, str(Path(__file__).parent / "toy_kinds")])
    task, out = get_task("readability"), rl.Run(tmp_path / "toy")
    recipe = Recipe(task, probed().data_settings(task), task.model_settings())
    data = TrainingData.read(task, recipe.data, out)
    return import_module("readability_lightning.kinds.word_length").train(recipe, data, out)


def test_a_kind_added_as_one_file_is_trained_scored_blended_exported_and_reported(toy, probed, cli, tmp_path, capsys):
    assert toy.metrics["rmse"] < 0.5 * toy.metrics["baseline"]
    run_summary(toy)
    assert "only the lengths of words" in capsys.readouterr().out

    (new := tiny.rated_texts(20, seed=1)[1:]).to_csv(tmp_path / "new.csv", index=False)
    own = rl.score(toy, [tmp_path / "new.csv"])["score"]
    assert np.corrcoef(own, new["target"])[0, 1] > 0.9
    assert rl.evaluate(toy, new)["rmse"] == pytest.approx(np.sqrt(np.mean((own - new["target"].to_numpy()) ** 2)))

    cli("blend", toy.path, probed().path, "--weights=0.25,0.75", "--out", mix := tmp_path / "mix")
    mixed = 0.25 * own + 0.75 * rl.score(probed(), [tmp_path / "new.csv"])["score"]
    for run, expected in ((toy.path, own), (mix, mixed)):
        cli("export", run, "--out", export := tmp_path / f"{run.name}-export")
        for model in (run, export):
            np.testing.assert_allclose(rl.load(model).predict(new)["score"], expected, atol=1e-4)

    cli("report", toy.path, mix, "--out", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert all(text in page for text in ("word-length", "Word lengths", f"{toy.metrics['rmse']:.4f}"))


def test_a_run_of_an_unknown_kind_is_refused_by_name(toy, monkeypatch):
    monkeypatch.undo()
    with pytest.raises(rl.UserError, match="unknown kind 'word-length'"):
        rl.load(toy)
