"""Frequent validation, the kept weights, the schedule and the logs."""

import json

import numpy as np
import pytest
import tiny
import torch
from probes import add, events
from reference_loop import flat
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.utils.tensorboard import _utils, writer

import readability_lightning as rl


@pytest.fixture
def record(tmp_path):
    return add("probes.Record", folder=tmp_path / "seen")


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ([], [10, 20]),
        (["--validation.every=7"], [7, 14, 20]),
        (["--validation.every=3", "--trainer.accumulate_grad_batches=3"], [3, 6, 8]),
        (["--validation.every=100", "--trainer.max_steps=13"], [13]),
        (["--validation.every=12", "--validation.when_below=[[99, 3], [0, 1]]"], [12, 15, 18, 20]),
        (["--validation.every=4", add("probes.StopEarly", step=6)], [4, 6]),
    ],
)
def test_validation_counts_optimiser_steps_and_sees_the_final_weights(options, steps, fit, record, tmp_path):
    run = fit(record, *options)
    seen = events(tmp_path / "seen", "score")
    assert [event["step"] for event in seen] == steps
    assert run.metrics["last_step"]["rmse"] == pytest.approx(seen[-1]["score"])


def test_early_stopping_stops_at_a_validation(fit):
    stopping = add("lightning.pytorch.callbacks.EarlyStopping", monitor="val/rmse", min_delta=9, patience=1)
    assert fit(stopping, "--validation.every=3").metrics["folds"][0]["steps"] == 6


def test_validating_more_often_does_not_change_training(fit):
    options = ["--model.backbone_dropout=0.2", "--best_checkpoint.enabled=false"]
    rarely, often = fit(*options), fit(*options, "--validation.every=1", out="often")
    assert rarely.oof.equals(often.oof)


@pytest.mark.parametrize(
    "extra", [[], ["--averaging.enabled=true", "--averaging.decay=0.3"], ["--model.frozen_layers=1"]]
)
def test_the_best_weights_are_kept_not_the_last(extra, fit, cli, record, tmp_path):
    run = fit(
        record, "--validation.every=1", "--model.schedule_epochs=50", "--model.warmup=0", "--model.head_lr=0.2", *extra
    )
    seen = events(tmp_path / "seen", "score")
    best = min(seen, key=lambda event: event["score"])
    assert best["score"] < seen[-1]["score"]
    assert run.metrics["folds"][0]["kept_step"] == best["step"]
    assert json.loads(cli("validate", "--out", run.path).out)["rmse"] == pytest.approx(best["score"], abs=1e-5)


@pytest.mark.parametrize("task", tiny.TABLES)
def test_each_half_of_a_fold_is_predicted_by_the_other_halfs_best_checkpoint(task, fit, tmp_path):
    rate = {"readability": 0.2, "discourse": 0.05}[task]  # so high that the halves choose different steps
    jumpy = ["--model.schedule_epochs=50", "--model.warmup=0", f"--model.head_lr={rate}", f"--model.lr={rate / 4}"]
    for seed in range(8):  # at such rates, the steps that they choose depend on the processor's rounding
        record = add("probes.Record", folder=(folder := tmp_path / f"seen-{seed}"))
        run = fit(record, "--validation.every=1", f"--seed_everything={seed}", *jumpy, task=task, out=f"run-{seed}")
        seen, target = events(folder, "score"), run.target
        values, summaries = (np.array([event[key] for event in seen]) for key in ("values", "summaries"))
        true = run.oof[target.true_columns].to_numpy()
        losses = np.array([target.losses(true, step) for step in values])
        groups = run.folds["group"][seen[0]["validated"]]
        half = groups.isin(sorted(set(groups))[::2]).to_numpy()
        steps = np.where(half, losses[:, ~half].mean(1).argmin(), losses[:, half].mean(1).argmin())
        if len(set(steps)) == 2:
            break
    assert len(set(steps)) == 2
    chosen = steps, np.arange(len(true))
    np.testing.assert_allclose(run.oof[target.columns], values[chosen])
    assert run.metrics[target.metric] == pytest.approx(target.headline(true, values[chosen]))
    assert run.metrics[target.metric] > min(event["score"] for event in seen)
    if summaries.size:
        blend = rl.blend([run, run], out=tmp_path / "blend")
        for scorer in (rl.load(run), rl.load(blend)):
            stacked = scorer.out_of_fold_with_tokens(scorer.read_given({}).take(seen[0]["validated"]), 0)
            np.testing.assert_allclose(np.hstack(stacked), np.hstack([values[chosen], summaries[chosen]]))


def test_a_users_logger_runs_beside_our_curves(fit, tmp_path):
    logger = {"class_path": "lightning.pytorch.loggers.CSVLogger", "init_args": {"save_dir": str(tmp_path / "own")}}
    run = fit(f"--trainer.logger={json.dumps(logger)}", "--trainer.max_steps=2")
    assert "val/rmse" in next((tmp_path / "own").rglob("metrics.csv")).read_text()
    assert "val/rmse" in EventAccumulator(str(run.fold(0).logs)).Reload().Tags()["scalars"]


def test_averaging_keeps_the_moving_average_of_the_steps(fit):
    options = ["--best_checkpoint.enabled=false", "--model.schedule_epochs=2", "--model.warmup=0"]

    def weights(steps, *extra):
        return flat(
            rl.load(fit(*options, f"--trainer.max_steps={steps}", *extra, out=f"{steps}{len(extra)}")).network(0)
        )

    averaged = weights(2, "--averaging.enabled=true", "--averaging.decay=0.75")
    torch.testing.assert_close(averaged, 0.75 * weights(1) + 0.25 * weights(2))


@pytest.mark.parametrize(("horizon", "steps"), [("null", 20), ("4", 40)])
def test_the_rate_warms_up_then_falls_towards_the_horizon(horizon, steps, fit, record, tmp_path):
    fit(record, "--model.schedule_epochs", horizon)
    expected = np.interp(np.arange(1, 21), [0, steps / 10, steps], [0, 5e-3, 0])
    np.testing.assert_allclose([event["lr"] for event in events(tmp_path / "seen", "lr")], expected, atol=1e-12)


def test_tensorboard_shows_losses_rates_speed_metrics_settings_and_a_plot(fit, monkeypatch):
    monkeypatch.setattr(writer, "figure_to_image", _utils.figure_to_image)
    run = fit("--model.losses={rmse: 1, qwk: 0.5, bradley_terry: 2}", "--trainer.accumulate_grad_batches=2")
    logs = EventAccumulator(str(run.fold(0).logs)).Reload()
    last = {tag: logs.Scalars(tag)[-1] for tag in logs.Tags()["scalars"]}
    terms = ["train/rmse", "train/qwk", "train/bradley_terry"]
    others = ["train/gradient_norm", "train/tokens_per_second", "val/mae", "val/spearman"]
    assert all(last[tag].value != 0 and last[tag].step == 10 for tag in terms + others)
    assert last["train/loss"].value == pytest.approx(sum(last[tag].value for tag in terms))
    assert last["val/rmse"].value == pytest.approx(run.metrics["last_step"]["rmse"])
    assert {"lr/head", "lr/layer_00", "lr/layer_02"} <= last.keys()
    assert logs.Tags()["images"] == ["val/predicted_against_true"]
    assert logs.Images("val/predicted_against_true")[-1].width == 500
    assert b"model.lr" in b"".join(logs.PluginTagToContent("hparams").values())


def test_tensorboard_shows_discourse_metrics_by_type_and_a_confusion_matrix(trained):
    tags = EventAccumulator(str(trained("discourse").fold(1).logs)).Reload().Tags()
    assert {"val/log_loss", "val/accuracy", "val/macro_f1", "val/log_loss_by_type/Claim"} <= set(tags["scalars"])
    assert tags["images"] == ["val/predicted_against_true"]


def test_a_nan_loss_fails_loudly_and_saves_no_model(cli, recipe, tmp_path):
    error = cli("fit", *recipe(), "--out", tmp_path, "--model.lr=1e30", "--model.head_lr=1e30", status=1).err
    assert "NaN" in error
    assert not list(tmp_path.rglob("*.safetensors"))
    assert not (tmp_path / "run.json").exists()


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        (["--data.folds=5", "--trainer.max_epochs=4"], [12, 24, 36, 48]),
        (["--data.folds=2", "--trainer.max_epochs=4"], [16, 32]),
        (["--data.folds=5", "--validation.every=auto", "--trainer.max_epochs=2"], [5, 10, 15, 24]),
    ],
)
def test_validation_by_default_costs_at_most_a_fifth_of_the_training(options, steps, fit, tmp_path):
    run = fit(*options, add("probes.Record", folder=tmp_path / "seen"))
    assert [event["step"] for event in events(tmp_path / "seen", "score")] == steps
    assert len(steps) * run.metrics["rows"] <= 0.2 * 3 * 4 * steps[-1]  # a step is 4 rows, forward and backward


def test_a_compiled_backbone_trains_and_saves_as_the_plain_one(fit):
    torch._dynamo.utils.counters.clear()
    options = ["--trainer.max_steps=3", "--model.anchor=false", "--config=overlays/awp"]
    compiled, plain = fit(*options, "--speed.compile=eager", out="compiled"), fit(*options)
    assert torch._dynamo.utils.counters["stats"]["unique_graphs"] > 0
    assert compiled.oof["score"].tolist() == pytest.approx(plain.oof["score"].tolist(), abs=1e-4)
    assert rl.load(compiled).predict(["cat"])["score"][0] == pytest.approx(
        rl.load(plain).predict(["cat"])["score"][0], abs=1e-4
    )
