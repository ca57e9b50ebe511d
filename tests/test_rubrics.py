"""Several traits, levels in words, ratings and prompts."""

import json

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import cohen_kappa_score

import readability_lightning as rl
from readability_lightning.core.targets import Continuous, Rubric
from readability_lightning.kinds.features import ridges

TRAITS = ["--data.target_column=[Ideas, Style]", "--data.levels=[low, mid, high]"]


def assert_learnt(run, new):
    scored = rl.load(run).predict(new)
    parts = [name + part for name in ("Ideas", "Style") for part in ("", "_low", "_high", "_rating")]
    assert list(scored) == ["id", *parts, "problem", "warning"]
    assert set(scored["Ideas_rating"]) <= set(range(11))
    assert scored["Ideas_low"].min() == 0 and scored["Style_high"].max() == 3
    assert (scored["Ideas"] - new["Ideas"]).abs().mean() < 1
    assert (scored["Style_rating"] == new["Style"])[new["Style"].notna()].mean() > 0.65
    return scored


@pytest.mark.parametrize("command", ["features", "probe", "cross_validate"])
def test_each_kind_learns_two_traits_on_their_own_scales_and_exports_them(on_rubric, command, tmp_path):
    run, new = on_rubric(command), tiny.rated_essays(40, seed=1)
    scored, oof = assert_learnt(run, new), run.oof
    errors = [np.sqrt(((oof[name] - oof[f"target_{name}"]) ** 2).mean()) for name in ("Ideas", "Style")]
    assert run.metrics["rmse"] == pytest.approx(np.mean(errors))
    assert run.metrics["targets"]["Style"]["rmse"] == pytest.approx(errors[1])
    exported = rl.load(rl.export(run, out=tmp_path / "export")).predict(new)
    pd.testing.assert_frame_equal(exported, scored, atol=1e-3)


def test_runs_on_a_rubric_blend_stack_teach_and_explain(on_rubric, recipe, tmp_path, in_process):
    parents, new = [on_rubric("features"), on_rubric("probe")], tiny.rated_essays(40, seed=1)
    assert_learnt(blend := rl.blend(parents, out=tmp_path / "blend"), new)
    assert_learnt(rl.stack(parents, out=tmp_path / "stack"), new)
    settings = {"data.fold": "all", "trainer.max_epochs": 4, "model.window": 64}
    for probe in (False, True):
        student = rl.distill(blend, recipe()[1], out=tmp_path / str(probe), overrides=settings | {"probe": probe})
        assert rl.evaluate(student, new)["qwk"] > 0.6
    assert rl.compare(parents)["runs"][0]["rmse"] == pytest.approx(min(run.metrics["rmse"] for run in parents))
    text = " ".join([" ".join(tiny.EASY[:6]) + "."] * 3 + [hard := " ".join((tiny.HARD * 6)[:6]).capitalize() + "."])
    (found,) = rl.load(blend).explain([text.replace(". " + tiny.EASY[0], ". " + tiny.EASY[0].capitalize())])
    assert found.quote(*found.parts[-1][:2]) == hard


def test_a_missing_rating_adds_nothing_to_a_networks_loss(parts, tmp_path):
    tiny.rated_essays().to_csv(tmp_path / "x.csv", index=False)
    losses = '--model.losses={"rmse": 1, "qwk": 1}'
    built = parts(f"--data.path={tmp_path / 'x.csv'}", *TRAITS, losses)
    batch = built.network.collate(built.data.training[:12])
    batch.true = built.data.true[batch.rows]
    errors = built.network(batch).score - built.network.standardise(batch.true)
    assert errors.isnan().any()
    terms = built.module.losses(batch)
    assert terms["rmse"].item() == pytest.approx(errors.square().nanmean(0).sqrt().mean().item(), rel=1e-4)
    terms["loss"].backward()
    assert all(torch.isfinite(p.grad).all() for p in built.network.parameters() if p.grad is not None)


def test_a_linear_head_fits_each_trait_on_the_rows_that_have_it():
    random = np.random.default_rng(0)
    inputs, true = random.normal(size=(40, 3)), random.normal(size=(40, 3))
    true[:15, 1] = np.nan
    weight, bias = Rubric(list("abc"), [Continuous()] * 3).fit_linear(inputs, true, 2.0)
    for column, first in enumerate([0, 15, 0]):
        ridge = Ridge(2.0).fit(inputs[first:], true[first:, column])
        np.testing.assert_allclose([*weight[column], bias[column]], [*ridge.coef_, ridge.intercept_])


def test_the_ridge_that_traits_share_equals_scikit_learns():
    inputs = sparse.random_array((60, 200), density=0.04, rng=0, dtype=np.float32).tocsr()
    labels = np.random.default_rng(0).normal(3, 1, (60, 2))
    head, expected = (
        ridges._dual_ridge(inputs, ridges.gram_of(inputs), labels, 0.5),
        Ridge(0.5).fit(inputs.toarray(), labels),
    )
    np.testing.assert_allclose(head.margins(inputs), expected.predict(inputs.toarray()), atol=1e-4)


def test_cut_points_beat_rounding_on_new_rows_and_never_see_their_own_fold():
    random = np.random.default_rng(0)
    true = np.clip(np.round(random.normal(3, 1, (4000, 1))), 1, 5)
    predicted = 3 + 0.45 * (true + random.normal(0, 1.1, true.shape) - 3)
    plain = Continuous(levels=[1, 2, 3, 4, 5])
    fitted = plain.with_errors(true[:2000], predicted[:2000], np.arange(2000))
    kappas = [cohen_kappa_score(true[2000:], t.ratings(predicted[2000:]), weights="quadratic") for t in (plain, fitted)]
    assert kappas[1] > kappas[0] + 0.02
    assert fitted.other_metrics(true[2000:], predicted[2000:])["qwk"] == pytest.approx(kappas[1])
    folds = np.arange(4000) % 4
    before, after = (plain.ratings_out_of_fold(t, predicted, folds) for t in (true, np.where(folds[:, None], true, 5)))
    assert (before == after)[folds == 0].all() and (before != after).any()


def trained_on(tmp_path, labels, **settings):
    table = tiny.rated_essays(len(labels))[["text"]].assign(target=labels)
    overrides = {"data.folds": 2} | {f"data.{key}": value for key, value in settings.items()}
    return rl.features("readability/cpu", table, out=tmp_path / "run", overrides=overrides)


@pytest.mark.parametrize(
    ("labels", "given", "levels"),
    [
        (["b1", "A2 ", "C1"], None, {"A2": 2, "B1": 3, "B2": 4, "C1": 5}),
        (["B1+", "B1", "B2"], None, {"B1": 3, "B1+": 3.5, "B2": 4}),
        (["Good", "poor", "GOOD"], ["poor", "fair", "good"], {"poor": 1, "fair": 2, "good": 3}),
        (["0", "1.0", "2+"], [0, 1, "2+"], {"0": 1, "1": 2, "2+": 3}),
        ([1, 2, 2], [0, 1, 2, 3], {"0": 0, "1": 1, "2": 2, "3": 3}),
        ([0, 25, 50, 75, 100], None, {"0": 0, "25": 25, "50": 50, "75": 75, "100": 100}),
        ([1, 3, 4], {"Target": [4, 3, 1]}, {"1": 1, "3": 3, "4": 4}),
    ],
)
def test_levels_are_found_or_given(labels, given, levels, tmp_path):
    target = trained_on(tmp_path, labels * 6, levels=given).target
    assert dict(zip(target.level_names, target.levels, strict=True)) == levels


@pytest.mark.parametrize(
    ("labels", "given", "message"),
    [
        (["good", "poor"], None, r"line 1: .*'good', 'poor'.\n.*--data.levels"),
        (["good", "poor", "godo"], ["poor", "good"], "line 3: 'godo' .* not one of the levels"),
        (["A2", "B1", "B2", "B3"], None, "line 4: 'B3'"),
        (["good", "poor"], ["good", "Good", "poor"], "different levels"),
        ([1, 2, 7], [1, 2, 3], "beyond --data.levels"),
        ([1, 2], {"Ideas": [1, 2]}, "names 'Ideas'"),
    ],
)
def test_unclear_levels_are_refused(labels, given, message, tmp_path):
    with pytest.raises(rl.UserError, match=message):
        trained_on(tmp_path, labels * 6, levels=given)


def test_each_traits_labels_are_checked(cli, tmp_path):
    table, file = tiny.rated_essays(), tmp_path / "x.csv"
    for changed, message in [
        (table.assign(Ideas=table["Ideas"].mask(table.index == 7, -999)), "line 9"),
        (table.assign(Style=table["Style"].where(table.index < 9)), "each target needs 10"),
    ]:
        changed.to_csv(file, index=False)
        assert message in cli("auto", file, *TRAITS, "--out", tmp_path / "run", status=2).err
    assert not (tmp_path / "run").exists()


def test_prompts_on_different_scales_are_trained_one_at_a_time(cli, tmp_path):
    first, second = tiny.rated_essays(60), tiny.rated_essays(60, seed=1)
    table = pd.concat([first.assign(prompt=1), second.assign(prompt=2, Ideas=20 + 3 * second["Ideas"])])
    table.to_csv(file := tmp_path / "x.csv", index=False)
    train = ["features", "--config=readability/cpu", f"--data.path={file}", "--data.target_column=Ideas"]
    refusal = cli(*train, "--out", tmp_path / "run", status=2).err
    assert "'1': 0 to 10, '2': 20 to 50" in refusal and "--data.prompt" in refusal
    cli(*train, "--data.prompt=2", "--data.holdout=0.2", "--out", tmp_path / "run")
    assert len(rl.Run(tmp_path / "run").folds) == 60
    result = rl.evaluate(tmp_path / "run", file)
    assert result["rows"] == 12 and result["rmse"] < 0.5 * result["baseline"]
    scored = rl.score(tmp_path / "run", file)
    assert scored["score"].isna().tolist() == [True] * 60 + [False] * 60 and "prompt '2'" in scored["problem"][0]
    assert rl.load(tmp_path / "run").predict([first["text"][0]])["score"][0] >= 20
    assert "cannot_train" not in rl.inspect(file, data={"target_column": "Ideas", "prompt": "all"})
    same = pd.concat([first, second]).assign(prompt=np.arange(120) % 6)
    assert "cannot_train" not in rl.inspect(same, data={"target_column": "Ideas"})


def test_score_keeps_columns_as_they_were_written(on_rubric, cli, tmp_path):
    table = tiny.rated_essays(4, seed=1).assign(school=["007", "=1+1", "", "x"], text=["cat dog", "", "a cat", "dog"])
    table.to_csv(file := tmp_path / "x.csv", index=False)
    cli("score", on_rubric(), file, "--keep=school", "--keep", "Ideas", "--out", out := tmp_path / "out.jsonl")
    rows = [json.loads(line) for line in out.read_text().splitlines()]
    assert [row["school"] for row in rows] == table["school"].tolist()
    assert [row["input_Ideas"] for row in rows] == list(map(str, table["Ideas"]))
    assert rows[1]["Ideas_rating"] is None and rows[1]["problem"]
    assert "no column 'town'" in cli("score", on_rubric(), file, "--keep=town", status=2).err
