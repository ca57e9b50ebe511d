"""What `auto` plans from our own lists of candidates, for tables and machines that the tests do not have."""

import math
from dataclasses import replace
from functools import cache

import pytest

from readability_lightning.config.candidates import read_candidates
from readability_lightning.config.request import Request
from readability_lightning.kinds.auto.estimates import Estimates, Size
from readability_lightning.kinds.auto.planning import Progress, plan_steps
from readability_lightning.kinds.auto.survey import Shape, Survey
from readability_lightning.workflows.auto import AutoOptions

LAPTOP = Survey("2 cores", 0, 0, "32-true", 120e9, 230e9, 120e9, {}, {}, cores=2)
GPUS = Survey("4 GPUs", 4, 80, "bf16-mixed", 150e12, 0, 1e12, {}, {}, cores=16)
H100 = Survey("1 GPU", 1, 85, "bf16-mixed", 213e12, 0, 6e11, {}, {}, latency=4.7e-4, cores=16)
TABLES = {"readability": Size(2834, 2834, 610_000), "discourse": Size(31_000, 3500, 2_000_000)}


@cache
def shipped(task, *settings):
    request = Request("auto", [{"task": task}], ["--out=unused", *settings])
    return read_candidates("", request, request.parse(AutoOptions)[0], AutoOptions)


def planned(task, survey, minutes, progress=None, pool=None, settings=()):
    candidates = [
        candidate
        for candidate in shipped(task, *settings)
        if candidate.backbone
        and candidate.rules.english
        and not candidate.rules.essays
        and candidate.rules.gpu_memory <= survey.gpu_memory
        and (pool or not candidate.needs_pool)
    ]
    shapes = {
        c.backbone: Shape(24, 1024) if "large" in c.backbone else Shape(6 if "distil" in c.backbone else 12, 768)
        for c in candidates
    }
    estimates = Estimates(replace(survey, shapes=shapes), TABLES[task], pool, folds=5, outputs=1)
    return plan_steps(candidates, estimates, progress or Progress({}), 60 * minutes)


@pytest.mark.parametrize("task", TABLES)
@pytest.mark.parametrize("survey", [LAPTOP, GPUS, H100])
@pytest.mark.parametrize("minutes", [0.1, 2, 10, 60, 600])
def test_a_plan_fits_its_time_and_repeats_nothing(task, survey, minutes):
    steps = planned(task, survey, minutes, pool=TABLES[task])
    assert sum(step.seconds for step in steps) <= 60 * minutes
    assert steps or minutes < 10
    done = set()
    for step in steps:
        for fold in step.folds:
            assert (step.candidate.name, fold) not in done
            assert not step.candidate.teacher or (step.candidate.teacher, fold) in done
            done.add((step.candidate.name, fold))


def test_an_encoder_is_cut_to_fit_and_only_a_much_deeper_one_follows():
    first = planned("readability", LAPTOP, 3)[0].candidate
    assert first.recipe.model.layers in (2, 3)
    assert (
        planned("readability", LAPTOP, 60, Progress({first.name: range(5)}))[0].candidate.name
        == first.with_layers(None).name
    )
    nearly_whole = Progress({first.with_layers(5).name: range(5)})
    assert "mpnet" in planned("readability", LAPTOP, 60, nearly_whole)[0].candidate.name
    started = Progress({}, started=frozenset([first.with_layers(1).name]))
    assert planned("readability", LAPTOP, 3, started)[0].candidate.recipe.model.layers == 1


@pytest.mark.parametrize(("task", "name"), [("readability", "roberta-large"), ("discourse", "deberta-v3-large")])
def test_gpus_get_the_published_recipe_with_a_fold_on_each(task, name):
    (step,) = (step for step in planned(task, GPUS, math.inf) if step.candidate.name == f"fine-tune-{name}")
    (alone,) = (s for s in planned(task, replace(GPUS, gpus=1), math.inf) if s.candidate.name == step.candidate.name)
    assert step.folds == [0, 1, 2, 3, 4]
    assert step.seconds == pytest.approx(alone.seconds * 2 / 5)
    assert step.candidate.recipe.trainer.precision is None  # so that it gets the fastest that the GPU has


@pytest.mark.parametrize(
    ("machine", "sharing"),
    [({}, 3), ({"gpu_memory": 48}, 2), ({"cores": 2}, 1), ({"rate": 20e12}, 1), ({"gpus": 8, "cores": 64}, 1)],
    ids=["room for three", "less memory", "few cores", "a GPU that one fold keeps busy", "a GPU for each"],
)
def test_folds_share_a_gpu_only_where_that_saves_time(machine, sharing):
    steps = planned("readability", replace(H100, **machine), math.inf)
    assert [step.sharing for step in steps if step.candidate.name == "fine-tune-roberta-large"] == [sharing]


def test_the_estimate_for_an_h100_leans_long():
    """There, a step of this recipe took 0.105 s and a validation 0.46 s, with this latency."""
    steps = planned("readability", replace(H100, cores=2, latency=5.1e-4), math.inf)
    (step,) = (step for step in steps if step.candidate.name == "fine-tune-roberta-large")
    assert 1 < step.seconds / (5 * (2272 * 0.105 + 228 * 0.46)) < 1.4


@pytest.mark.parametrize("survey", [LAPTOP, H100])
def test_a_training_that_only_steps_limit_is_planned(survey):
    steps = planned("readability", survey, 600, settings=("--trainer.max_epochs=-1", "--trainer.max_steps=100"))
    assert min(step.seconds for step in steps if step.candidate.method == "fine-tune") > 12


def test_a_stopped_fold_is_continued_even_if_a_whole_one_would_not_fit():
    probes = {
        step.candidate.name: range(5)
        for step in planned("readability", LAPTOP, 600)
        if step.candidate.method == "probe"
    }
    name = "fine-tune-distilroberta-base"
    progress = Progress(probes | {name: [0]})
    assert planned("readability", LAPTOP, 2, progress) == []
    progress = replace(progress, started=frozenset([f"{name}-fold-1"]))
    assert [(step.candidate.name, step.folds) for step in planned("readability", LAPTOP, 2, progress)] == [(name, [1])]
    assert planned("readability", LAPTOP, 2, replace(progress, stopped=frozenset([name]))) == []


def test_a_recipe_that_clashes_with_a_setting_is_skipped(caplog):
    assert "fine-tune-roberta-large" not in [c.name for c in shipped("readability", "--trainer.max_epochs=25")]
    assert "Skipped readability/large" in caplog.text


def test_the_users_settings_win_and_keep_the_rest_of_each_recipe():
    candidates = shipped("discourse", "--model.lr=0.5", "--trainer.accelerator=cpu", "--data.split_seed=3")
    assert {(c.recipe.model.lr, c.recipe.data.split_seed, c.recipe.data.folds) for c in candidates} == {(0.5, 3, 5)}
    large = next(c for c in candidates if c.name == "fine-tune-deberta-v3-large").recipe
    assert large.trainer.others == {"accumulate_grad_batches": 8, "accelerator": "cpu"}
