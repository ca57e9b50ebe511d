import shutil
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pandas as pd
import pytest
import tiny
import yaml

import readability_lightning as rl
from readability_lightning.core.targets import Continuous
from readability_lightning.jobs import launch
from readability_lightning.kinds.auto import AutoDetails, jobs, long_texts, publishing, training
from readability_lightning.kinds.auto.estimates import Estimates
from readability_lightning.kinds.auto.survey import Shape, Survey
from readability_lightning.kinds.blend import BlendScorer
from readability_lightning.kinds.network import NetworkScorer
from readability_lightning.kinds.probe import ProbeScorer
from readability_lightning.learners.weights import weights_with_gaps
from readability_lightning.scoring.runtime import Runtime

FEATURES = {"method": "features"}
SETTINGS = {"data.folds": 3, "trainer.accelerator": "cpu", "trainer.enable_progress_bar": False}


def listed(folder, *entries):
    (file := folder / "candidates.yaml").write_text(yaml.safe_dump({"candidates": list(entries)}))
    return SETTINGS | {"candidates": str(file)}


def network(recipe, method, task="readability", **rules):
    return {"method": method, "config": recipe(task)[1], **rules}


def names(run):
    return sorted(path.name for path in (run.path / "members").iterdir())


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def grown(recipe, tmp_path_factory):
    """A run whose network, its best member, had time for two folds of three."""
    folder, table = tmp_path_factory.mktemp("auto"), tiny.rated_texts()
    # Only its last step is validated, or half of a fold could be predicted by a checkpoint that is not kept.
    tuned = network(recipe, "fine-tune", settings={"trainer.max_epochs": 8, "validation.every": 10_000})
    overrides = listed(folder, FEATURES, network(recipe, "probe"), tuned)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Estimates, "seconds", lambda self, candidate, sharing=1: 1 if len(done) < 2 else 1e9)
        done, fine_tune = [], jobs.fine_tune
        patch.setattr(jobs, "fine_tune", partial(_counted, fine_tune, done))
        patch.setattr(launch, "launch", lambda work, *args, **kwargs: [job() for job in work.values()])
        return rl.auto(table, time="1h", out=folder / "run", overrides=overrides), table, overrides


def _counted(function, calls, *args):
    function(*args)
    calls.append(args)


def test_it_learns_and_its_folds_predict_what_it_reports(grown):
    run, table, _ = grown
    assert [name.split("-")[0] for name in names(run)] == ["features", "fine", "fine", "probe"]
    new = tiny.rated_texts(seed=1).set_axis(range(100, 160))
    result = rl.evaluate(run, new)
    assert max(result["rmse"], run.metrics["rmse"]) < 0.4 * result["baseline"]
    assert list(rl.load(run).predict(new).index) == list(new.index)
    scorer = rl.load(run)
    by_fold = scorer.values_by_fold(scorer.read(table, {}), [0, 1, 2])[:, :, 0]
    np.testing.assert_allclose(
        by_fold[run.oof["fold"], np.flatnonzero(run.folds["fold"] >= 0)], run.oof["score"], atol=1e-3
    )
    assert rl.evaluate(run, pd.concat([table[:5].assign(id=list("abcde")), new]))["left_out"]["trained_on"] == 5


def test_new_texts_get_the_weighted_mean_of_the_members(grown):
    run, texts = grown[0], ["cat dog sun.", "heretofore paradigm cat.", "red hat"]
    expected = 0
    for member in run.manifest.details["ranking"]:
        parts = [rl.load(part).predict(texts)["score"] for part in run.path.glob(f"members/{member['name']}*")]
        expected += member["weight"] * np.mean(parts, axis=0)
    np.testing.assert_allclose(rl.load(run).predict(texts)["score"], expected, atol=1e-5)


def test_a_long_text_leans_on_its_rates(grown, tmp_path):
    run, scorer = grown[0], rl.load(grown[0])
    words, longest = "cat paradigm dog sun " * 200, run.manifest.profile.most_length
    texts = [words[: round(times * longest)].strip() for times in (0.9, 1.5, 2.1, 4)]
    blended, scores = (one.predict(texts)["score"] for one in (BlendScorer(run, scorer.parents), scorer))
    counted = run.details(AutoDetails).long_texts.predict(run.target, texts)[:, 0]
    np.testing.assert_allclose((scores - blended) / (counted - blended), [0, 0.3, 0.6, 0.6], atol=0.01)
    np.testing.assert_allclose(counted, 1 - 3 / 4, atol=0.3)  # the table's rule, for one hard word in four
    exported = rl.load(rl.export(run, out=tmp_path / "export"))
    np.testing.assert_allclose(exported.predict(texts)["score"], scores, atol=1e-4)


@pytest.mark.parametrize("probe", [True, False], ids=["probe", "fine-tuned"])
def test_a_student_takes_over_the_rates_and_learns_the_blend_without_them(probe, grown, recipe, tmp_path, in_process):
    teacher, words = grown[0], "cat paradigm dog sun " * 200
    texts = [words[: round(times * teacher.manifest.profile.most_length)].strip() for times in (0.9, 1.5, 2.1)]
    settings = {"probe": probe, "data.fold": "all", "trainer.max_steps": 1}
    run = rl.distill(teacher, recipe()[1], pool=pd.DataFrame({"text": texts}), out=tmp_path / "run", overrides=settings)
    blended = BlendScorer(teacher, rl.load(teacher).parents).predict(texts)["score"]
    np.testing.assert_allclose(pd.read_csv(run.fold("all").soft_labels)["score"][-3:], blended, atol=1e-4)

    alone = (ProbeScorer if probe else NetworkScorer)(run, Runtime("cpu", None, keep=True)).predict(texts)["score"]
    counted = teacher.details(AutoDetails).long_texts.predict(run.target, texts)[:, 0]
    expected = alone + np.array([0, 0.3, 0.6]) * (counted - alone)
    assert np.abs(expected - alone).max() > 0.02
    for model in (run, rl.export(run, out=tmp_path / "export")):
        np.testing.assert_allclose(rl.load(model).predict(texts)["score"], expected, atol=2e-3)


def test_ratings_that_rates_do_not_explain_keep_their_scores_on_long_texts(tmp_path, in_process):
    """The two words are equally long and equally unknown, so only n-grams tell them apart."""
    random = np.random.default_rng(0)
    liked = random.random(150) < 0.5
    texts = [" ".join([*random.choice(tiny.EASY, 12), *["zorb" if one else "zarb"] * 4]) for one in liked]
    table = pd.DataFrame({"text": texts, "target": liked + random.normal(0, 0.1, 150)})
    run = rl.auto(table, time="1h", out=tmp_path / "run", overrides=listed(tmp_path, FEATURES))
    scores = rl.load(run).predict([" ".join([texts[at]] * 4) for at in (liked.argmax(), liked.argmin())])["score"]
    assert scores[0] - scores[1] > 0.8


def test_each_trait_gets_its_own_rows_and_share_of_the_rates(tmp_path, in_process, monkeypatch):
    monkeypatch.setattr(long_texts, "MOST_ROWS", 101)  # every second row, and so none that has `rare`
    table = tiny.rated_texts(200).drop(columns="standard_error")
    table["rare"], table["noise"] = table["target"][1::4] + 10, np.random.default_rng(0).normal(size=200)
    overrides = listed(tmp_path, FEATURES) | {"data.target_column": ["target", "rare", "noise"]}
    run = rl.auto(table, time="1h", out=tmp_path / "run", overrides=overrides)
    rates = run.details(AutoDetails).long_texts
    assert rates.shares == [0.6, 0.6, 0]
    assert rates.predict(run.target, ["cat paradigm dog sun " * 50])[0, 1] == pytest.approx(10.25, abs=0.3)


def test_no_held_out_label_reaches_the_rates(tmp_path, in_process):
    table, overrides = tiny.rated_texts(), listed(tmp_path, FEATURES) | {"data.holdout": 0.2}
    run = rl.auto(table, time="1h", out=tmp_path / "run", overrides=overrides)
    spoilt = table.assign(target=table["target"].mask(run.folds["fold"] == -2, 9.5))
    overrides = listed(tmp_path, FEATURES) | {"data.folds_file": run.path / "folds.csv"}
    other = rl.auto(spoilt, time="1h", out=tmp_path / "other", overrides=overrides)
    assert other.details(AutoDetails).long_texts == run.details(AutoDetails).long_texts


def test_it_moves_exports_reports_and_blends_like_any_run(grown, tmp_path):
    moved, texts = rl.Run(shutil.copytree(grown[0].path, tmp_path / "moved")), ["cat dog paradigm.", "heretofore"]
    expected = rl.load(grown[0]).predict(texts)["score"]
    for model in (
        rl.export(moved, out=tmp_path / "export"),
        rl.blend([moved, grown[0]], out=tmp_path / "blend", weights="equal"),
    ):
        np.testing.assert_allclose(rl.load(model).predict(texts)["score"], expected, atol=1e-3)
    assert "Members" in rl.report([moved], out=tmp_path / "report.html").read_text()


def test_repeating_adds_the_missing_fold_and_edits_no_member(grown, tmp_path, in_process):
    run, table, overrides = rl.Run(shutil.copytree(grown[0].path, tmp_path / "run")), *grown[1:]
    before = files(run.path / "members")
    rl.auto(table, time="2h", out=run, overrides=overrides)
    assert before.items() <= files(run.path / "members").items()
    assert [member["folds"] for member in run.manifest.details["ranking"]] == [3, 3, 3]
    run.verify()
    for changed, message in (({"data.folds": 2}, "data.folds: was 3"), ({"model.lr": 2e-5}, "model.lr")):
        with pytest.raises(rl.UserError, match=message):
            rl.auto(table, out=run, overrides=overrides | changed)


def test_the_task_is_found_and_a_pool_teaches_and_pretrains(cli, recipe, tmp_path, in_process):
    tiny.rated_spans().to_csv(tmp_path / "train.csv", index=False)
    tiny.rated_spans(10, seed=3).drop(columns="essay_id").to_csv(tmp_path / "pool.csv", index=False)
    entry = partial(network, recipe, task="discourse")
    entries = entry("fine-tune"), entry("pseudo-label"), entry("fine-tune", pretrain="types", suffix="tagged")
    options = listed(tmp_path, FEATURES, *entries) | {"data.folds": 2, "pool": tmp_path / "pool.csv"}
    args = [f"--{key}={value}" for key, value in options.items()]
    output = cli("auto", tmp_path / "train.csv", *args, "--time=1h", "--out", tmp_path / "run")
    run = rl.Run(tmp_path / "run")
    assert "Plan for the" in output.err
    assert "Skipped" not in output.err
    assert [member["folds"] for member in run.manifest.details["ranking"]] == [2] * 4
    assert all(member["name"] in output.out for member in run.manifest.details["ranking"])
    assert run.metrics["log_loss"] < 0.7 * run.metrics["baseline"]
    tagged = rl.Run(next(run.path.glob("members/*-tagged")))
    assert tagged.config["model"]["backbone"].endswith("-tagged-backbone")


def test_on_random_labels_choosing_among_many_members_gains_nothing(cli, recipe, tmp_path, in_process):
    table = tiny.rated_texts(300)
    table["target"] = np.random.default_rng(1).normal(size=300)
    probes = [network(recipe, "probe", suffix=str(n), settings={"model.window": 8 + n}) for n in range(5)]
    run = rl.auto(table, time="1h", out=tmp_path / "run", overrides=listed(tmp_path, FEATURES, *probes))
    assert run.metrics["rmse"] > 0.98 * run.metrics["baseline"]
    assert "learnt nothing" in rl.load(run).predict(["cat dog"])["warning"][0]


def test_a_fold_has_no_say_in_its_own_weights(grown):
    run = grown[0]
    members = list(training.finished_members(run).values())
    data = training.TrainingData.of_parent(rl.load(run).task, run, rl.load(run).data_settings)
    predicted = data.true + np.random.default_rng(0).normal(size=(3, 60, 1))
    weights = publishing._weights(data, members, predicted, 0)
    predicted[0, data.folds == 0] = data.true[data.folds == 0]
    np.testing.assert_array_equal(publishing._weights(data, members, predicted, 0), weights)
    assert publishing._weights(data, members, predicted, 1)[0] > weights[0]


def test_members_with_gaps_are_weighed_by_their_errors():
    """With independent errors, the best weights are in inverse proportion to their variances."""
    random = np.random.default_rng(0)
    true = random.normal(size=(40_000, 1))
    predicted = true + random.normal(size=(4, 40_000, 1)) * np.array([1, 2, 1, 10])[:, None, None]
    predicted[2, 10_000:] = np.nan
    np.testing.assert_allclose(weights_with_gaps(Continuous(), true, predicted), np.array([4, 1, 4, 0]) / 9, atol=0.02)
    predicted[2] = np.nan
    assert weights_with_gaps(Continuous(), true, predicted)[2] == 0


def test_a_missing_backbone_and_a_failing_member_are_skipped(cli, recipe, tmp_path, monkeypatch):
    def launch_here(work, *args, **kwargs):
        for job in work.values():
            job()

    monkeypatch.setattr(launch, "launch", launch_here)
    entries = [
        {"method": "probe", "settings": {"model.backbone": "nobody/nothing"}},
        network(recipe, "fine-tune", settings={"model.frozen_layers": 9}),
        network(recipe, "probe", english=True, suffix="english"),
        network(recipe, "probe", english=False, essays=True, suffix="essays"),
        network(recipe, "probe", english=False, essays=False, suffix="other"),
    ]
    args = [f"--{key}={value}" for key, value in listed(tmp_path, FEATURES, *entries).items()]
    sentences = ["Das ist ein Hund, und der ist nicht so alt.", "Die Katze war mit dem Kind in der Stadt."]
    table = tiny.rated_texts()
    table["excerpt"] = [f"{text[:20]} {sentences[n % 2]}" for n, text in enumerate(table["excerpt"])]
    table.to_csv(tmp_path / "german.csv", index=False)
    errors = cli("auto", tmp_path / "german.csv", *args, "--time=1h", "--out", tmp_path / "run").err
    assert "Skipped: Cannot load the backbone 'nobody/nothing'" in errors
    assert "--model.frozen_layers can be at most 2" in errors
    assert [name.split("-")[-1] for name in names(rl.Run(tmp_path / "run"))] == ["features", "other"]


def test_folds_that_fail_on_a_shared_gpu_are_trained_alone(recipe, backbone, tmp_path, monkeypatch):
    def launch_here(work, scratch, at_once, deadline):
        rounds.append(len(work))
        next(iter(work.values()))()
        if len(work) > 1:
            raise rl.Failure("Out of memory.")

    gpu = Survey("a GPU", 1, 80, "32-true", 2e14, 0, 1e12, {str(backbone()): Shape(2, 32)}, {}, 5e-4, cores=16)
    rounds, overrides = [], listed(tmp_path, network(recipe, "fine-tune"))
    monkeypatch.setattr(training, "survey", lambda *args: gpu)
    monkeypatch.setattr(launch, "launch", launch_here)
    run = rl.auto(tiny.rated_texts(), time="1h", out=tmp_path / "run", overrides=overrides)
    assert (rounds, run.models) == ([3, 1, 1], [0, 1, 2])


def test_a_network_that_gets_no_weight_leaves_the_score_and_intervals_alone(recipe, tmp_path, in_process, monkeypatch):
    table, overrides = tiny.rated_texts(), listed(tmp_path, FEATURES)
    run = rl.auto(table, time="1h", out=tmp_path / "run", overrides=overrides)
    before = run.metrics["rmse"], run.target.margin
    one_fold = lambda self, candidate, sharing=1: 1e9 if len(names(run)) > 1 else 1  # noqa: E731
    monkeypatch.setattr(Estimates, "seconds", one_fold)
    listed(tmp_path, FEATURES, network(recipe, "fine-tune", settings={"trainer.max_steps": 1}))
    rl.auto(table, time="1h", out=run, overrides=overrides, pool=tiny.rated_texts(5, seed=4).drop(columns="id"))
    assert len(names(run)) == 2
    assert (run.metrics["rmse"], run.target.margin) == before


def test_a_mistyped_backbone_is_an_error_that_can_be_corrected(backbone, tmp_path, in_process):
    table, overrides = tiny.rated_texts(), listed(tmp_path, FEATURES, {"method": "probe"})
    with pytest.raises(rl.UserError, match="No network could be trained"):
        rl.auto(table, time="1h", out=tmp_path / "run", overrides=overrides | {"model.backbone": "nobody/nothing"})
    run = rl.auto(table, time="1h", out=tmp_path / "run", overrides=overrides | {"model.backbone": backbone()})
    assert len(names(run)) == 2


def test_ctrl_c_leaves_a_whole_model(recipe, tmp_path, in_process, monkeypatch):
    move, calls = publishing._move, []

    def interrupted(draft, out):
        calls.append(1)
        if len(calls) == 3:  # in the middle of the second blend's files
            (draft.path / "oof.csv").replace(out.path / "oof.csv")
            raise KeyboardInterrupt
        move(draft, out)

    monkeypatch.setattr(publishing, "_move", interrupted)
    overrides = listed(tmp_path, FEATURES, network(recipe, "probe"), network(recipe, "fine-tune"))
    with pytest.raises(KeyboardInterrupt):
        rl.auto(tiny.rated_texts(), time="1h", out=tmp_path / "run", overrides=overrides)
    rl.Run(tmp_path / "run").verify()
    assert len(rl.load(tmp_path / "run").predict(["cat"])) == 1


def test_without_time_it_trains_one_fold_with_no_torch_and_later_the_rest(tmp_path, in_process):
    tiny.rated_texts().to_csv(table := tmp_path / "train.csv", index=False)
    call = "import sys, readability_lightning as rl; rl.auto('train.csv', time='0.1s', out='run')"
    subprocess.run([sys.executable, "-c", f"{call}; assert 'torch' not in sys.modules"], check=True, cwd=tmp_path)
    run = rl.Run(tmp_path / "run")
    assert (run.models, run.metrics["rows"]) == ([0], 12)
    rl.auto(table, time="1h", out=run, overrides={"candidates": listed(tmp_path, FEATURES)["candidates"]})
    assert (run.models, names(run)) == ([0, 1, 2, 3, 4], ["features", "features-fold-1"])
    whole = rl.features("readability/cpu", table, out=tmp_path / "whole")
    np.testing.assert_allclose(*(rl.load(r).predict(["cat paradigm"])["score"] for r in (run, whole)), atol=1e-6)


def test_a_job_is_killed_at_its_deadline(tmp_path):
    with pytest.raises(launch.OutOfTime):
        launch.launch({"Sleeping": partial(time.sleep, 3600)}, tmp_path, deadline=time.time() + 0.2)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "Name the table"),
        (["sample:readability/train.csv", "--time", "10"], "such as 90s, 30m or 2h"),
        (["sample:readability/train.csv", "--time", "0m"], "such as 90s, 30m or 2h"),
        (["sample:readability/train.csv", "--data.path", "other.csv"], "named twice"),
        (["sample:readability/train.csv", "--data.target_column", "grade"], "no column 'grade'"),
        (["sample:readability/train.csv", "--task", "discourse"], "no column"),
    ],
)
def test_mistakes_are_named_and_leave_no_folder(cli, tmp_path, args, message):
    assert message in cli("auto", *args, "--out", tmp_path / "run", status=2).err
    assert not (tmp_path / "run").exists()
