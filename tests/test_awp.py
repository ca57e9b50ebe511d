import pytest
import reference_loop
import torch
from probes import ScaledHalf, add
from reference_loop import AWP, assert_matches, flat

import readability_lightning as rl
from readability_lightning.core.training_settings import AWPSettings
from readability_lightning.training.callbacks.awp import AWP as Callback
from readability_lightning.training.trainer import new_trainer

PRECISIONS = {
    "fp32": ([], {}),
    "bf16": (["--config=overlays/bf16"], {"dtype": torch.bfloat16}),
    "fp16": (["--trainer.plugins=probes.ScaledHalf"], {"dtype": torch.float16, "scale": ScaledHalf.SCALE}),
}
PLAIN = [add("reference_loop.PlainSGD"), "--best_checkpoint.enabled=false", "--trainer.max_steps=3"]


@pytest.mark.parametrize("task", ["readability", "discourse"])
@pytest.mark.parametrize(("precision", "accumulate"), [("fp32", 1), ("fp32", 2), ("bf16", 2), ("fp16", 2)])
def test_awp_equals_a_plain_loop(task, precision, accumulate, fit, parts):
    options, loop = PRECISIONS[precision]
    run = fit(*AWP, *PLAIN, *options, f"--trainer.accumulate_grad_batches={accumulate}", task=task)
    assert_matches(rl.load(run).network(0), lambda: parts(task=task), steps=3, accumulate=accumulate, **loop)


def test_awp_waits_for_its_epoch(fit, parts):
    run = fit(*(option.replace("start_epoch=0", "start_epoch=0.5") for option in AWP), *PLAIN)
    torch.testing.assert_close(flat(rl.load(run).network(0)), reference_loop.train(parts(), steps=3, awp=False))


def test_the_overlay_takes_effect_in_a_one_epoch_recipe(fit):
    assert not fit("--trainer.max_epochs=1", "--config=overlays/awp").oof.equals(
        fit("--trainer.max_epochs=1", out="b").oof
    )


@pytest.mark.parametrize("gradient", [0.0, float("inf"), float("nan")])
def test_a_useless_gradient_moves_nothing(gradient):
    assert not Callback(AWPSettings())._move(torch.ones(2, 2), torch.full((2, 2), gradient)).any()


def test_weights_are_restored_after_an_exception(parts):
    built = parts(*AWP)
    before = flat(built.network)

    def fail(batch, batch_idx):
        assert not torch.equal(flat(built.network), before)
        raise MemoryError

    built.module.training_step = fail
    trainer = new_trainer(built.recipe.trainer, [Callback(built.recipe.awp)])
    with pytest.raises(MemoryError):
        trainer.fit(built.module, built.data)
    assert torch.equal(flat(built.network), before)
