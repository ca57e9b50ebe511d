import shutil

import numpy as np
import pandas as pd
import pytest
import tiny
import yaml

import readability_lightning as rl


def few_rows(count=24, seed=5, direction=1):
    """Another scale for the same quality."""
    table = tiny.rated_texts(count + 1, seed)[1:]
    return table.assign(target=50 + 10 * direction * table["target"]).drop(columns="standard_error")


@pytest.mark.parametrize("direction", [1, -1])
def test_a_network_adapts_from_a_few_steps_and_inherits_the_lineage(direction, trained, recipe, tmp_path, in_process):
    source, settings = trained(), {"trainer.max_epochs": 1, "model.lr": 1e-4, "model.head_lr": 1e-4}
    cold, warm = (
        rl.fit(
            recipe()[1],
            few_rows(direction=direction),
            out=tmp_path / str(bool(start)),
            overrides=settings | {"model.start_from": start},
        )
        for start in (None, source.path)
    )
    new = few_rows(40, 6, direction)
    assert rl.evaluate(warm, new)["rmse"] < 0.6 * rl.evaluate(cold, new)["rmse"]
    earlier = tiny.rated_texts()[source.folds["fold"] >= 0]
    earlier = earlier.assign(target=50 + 10 * earlier["target"], excerpt=earlier["excerpt"].str.upper())
    result = rl.evaluate(warm, pd.concat([new, earlier]))
    assert result["rows"] == 40 and result["left_out"]["trained_on"] == len(earlier)


def test_auto_builds_on_any_runs_predictions_and_holds_a_copy(trained, tmp_path, in_process):
    source = shutil.copytree(trained().path, tmp_path / "source")
    (listed := tmp_path / "list.yaml").write_text(yaml.safe_dump({"candidates": [{"method": "features"}]}))
    settings = {"candidates": listed, "model.start_from": source, "data.folds": 3}
    run, new = rl.auto(few_rows(), out=tmp_path / "run", overrides=settings), few_rows(40, seed=6)
    with pytest.raises(rl.UserError, match="start_from"):
        rl.auto(few_rows(), out=run, overrides=settings | {"model.start_from": None})
    shutil.rmtree(source)
    cold, warm = (rl.evaluate(run.path / "members" / name, new)["rmse"] for name in ("features", "features-warm"))
    assert warm < cold
    exported = rl.export(run.path / "members/features-warm", out=tmp_path / "export")
    assert rl.evaluate(exported, new)["rmse"] == pytest.approx(warm, abs=1e-3)


def test_texts_that_the_source_saw_never_validate(trained, recipe, tmp_path):
    seen = tiny.rated_texts()[trained().folds["fold"] >= 0].drop(columns="standard_error")
    settings = {"model.start_from": trained().path, "data.holdout": 0.2}
    table = pd.concat([seen[:8], tiny.rated_texts(40, seed=5)[1:].drop(columns="standard_error")])
    run = rl.features(recipe()[1], table, out=tmp_path / "run", overrides=settings)
    assert np.array_equal(run.folds["fold"] == -1, np.arange(len(table)) < 8)
    with pytest.raises(rl.UserError, match="too few for an honest score"):
        rl.features(recipe()[1], seen, out=tmp_path / "other", overrides=settings)


def test_a_discourse_network_starts_where_its_source_ended(trained, recipe, tmp_path, in_process):
    source, new = trained("discourse"), tiny.rated_spans(8, seed=4)
    settings = {"model.start_from": source.path, "model.lr": 0, "model.head_lr": 0, "trainer.max_epochs": 1}
    run = rl.fit(recipe("discourse")[1], tiny.rated_spans(20, seed=3), out=tmp_path / "run", overrides=settings)
    scorer = rl.load(source)
    expected = scorer.values(scorer.screen(scorer.read(new, {})), 0)
    assert (rl.load(run).predict(new)["label"] == np.array(source.target.classes)[expected.argmax(1)]).mean() > 0.9


def test_starts_that_cannot_work_are_refused(trained, probed, recipe, cli, tmp_path):
    few_rows().to_csv(file := tmp_path / "x.csv", index=False)
    for command, start, message in [
        (["fit", f"--data.path={file}"], probed(), "no fine-tuned network"),
        (["features"], trained("discourse"), "is a discourse run"),
        (["pretrain"], trained(), "applies to"),
        (["distill", probed()], trained(), "applies to"),
    ]:
        refusal = cli(*command, *recipe(), f"--model.start_from={start.path}", "--out", tmp_path / "run", status=2)
        assert message in refusal.err
    assert not (tmp_path / "run").exists()
