import numpy as np
import pytest
import tiny
import torch

import readability_lightning as rl
from readability_lightning.nn import device

pytestmark = [pytest.mark.gpu, pytest.mark.parametrize("task", tiny.TABLES)]


def values(scorer, task):
    return scorer.predict(tiny.TABLES[task](seed=1))[scorer.target.columns].to_numpy()


@pytest.mark.parametrize(("share", "staying"), [(0.5, 3), (0, 1)])
def test_folds_stay_on_the_gpu_until_the_scorer_is_dropped(task, share, staying, trained, monkeypatch):
    monkeypatch.setattr(device, "WEIGHTS_SHARE", share)
    scorer = rl.load(trained(task), "cuda")
    np.testing.assert_allclose(values(scorer, task), values(rl.load(trained(task), "cpu"), task), atol=5e-3)
    networks = [scorer.network(fold) for fold in range(3)]
    assert sum(next(network.parameters()).is_cuda for network in networks) == staying
    del scorer
    assert not any(next(network.parameters()).is_cuda for network in networks)


@pytest.mark.parametrize("precision", ["bf16-mixed", "16-mixed"])
def test_a_run_scores_in_its_precision_and_exports_in_float32(task, precision, fit, tmp_path):
    if precision == "bf16-mixed" and not torch.cuda.is_bf16_supported(including_emulation=False):
        pytest.skip("needs a GPU with bf16")
    run = fit("--trainer.accelerator=cuda", f"--trainer.precision={precision}", task=task)
    default, mixed, full = (values(rl.load(run, "cuda", asked), task) for asked in (None, precision, "32-true"))
    assert np.abs(default - mixed).max() < np.abs(default - full).max() < 0.1
    assert rl.export(run, out=tmp_path / "export").manifest.check.drift < 1e-4


def test_scores_repeat_exactly_and_float32_is_as_precise_as_a_cpus(task, trained):
    first, again, on_cpu = (values(rl.load(trained(task), where), task) for where in ("cuda", "cuda", "cpu"))
    np.testing.assert_array_equal(first, again)
    np.testing.assert_allclose(first, on_cpu, atol=1e-5)


def test_a_probe_learns_in_mixed_precision(task, recipe, tmp_path):
    overrides = {"trainer.accelerator": "cuda", "trainer.precision": "16-mixed"}
    run = rl.probe(recipe(task)[1], out=tmp_path, overrides=overrides)
    assert run.metrics[run.target.metric] < 0.5 * run.metrics["baseline"]
