"""Groups get random labels, so whatever beats chance out of fold has seen its fold's labels."""

import numpy as np
import pandas as pd
import pytest
import tiny

import readability_lightning as rl
from readability_lightning.scoring.scorer import Scorer

SIGNS = "abcdefghijklmnopqrstuvwxyz0123456789"
CHANCE = 2.5


def documents(task, copies):
    """Each group has a sign of its own, which makes its label easy to memorise."""
    labels, rows = np.random.default_rng(0).permutation(len(SIGNS)), []
    for sign, label in zip(SIGNS, labels, strict=True):
        for copy in copies:
            text = f"{sign} {sign} {sign} {sign} {tiny.EASY[copy]}"
            if task == "readability":
                rows.append({"author": sign, "text": text, "target": label + 0.25})
            else:
                rows.append({"author": sign, "essay": text, "text": text, "type": "Claim", "label": "ab"[label % 2]})
    return pd.DataFrame(rows)


@pytest.fixture
def chain(recipe, tmp_path, in_process):
    def start(task):
        data, pool, config = tmp_path / "train.csv", tmp_path / "pool.csv", recipe(task)[1]
        documents(task, [0, 1, 2]).to_csv(data, index=False)
        documents(task, [3, 4, 5]).to_csv(pool, index=False)  # other texts of the same groups
        backbone = rl.pretrain(config, data, out=tmp_path / "backbone", overrides={"trainer.max_epochs": 1})
        settings = {"model.backbone": backbone, "data.group_column": "author", "data.batch_size": 12}
        settings |= {"trainer.max_epochs": 10, "validation.every": 1000, "model.lr": 5e-3}
        return config, data, pool, settings

    return start


def above_chance(run):
    """The out-of-fold correlation with the labels, in standard errors.

    A loss would not do: an overconfident model can know the labels and still lose to a constant.
    """
    oof, target = run.oof, rl.load(run).target
    return oof[target.columns[0]].corr(oof[target.true_columns[0]], method="spearman") * np.sqrt(len(oof) / 3)


@pytest.mark.parametrize("task", tiny.TABLES)
@pytest.mark.parametrize(
    "pace",
    # On random labels the best checkpoint is an early one, which has memorised too little to show other leaks.
    [{}, {"validation.every": 1, "trainer.max_epochs": 3, "best_checkpoint.enabled": True}],
    ids=["last weights", "best of every step"],
)
def test_no_stage_beats_chance(task, pace, chain, tmp_path):
    config, data, pool, settings = chain(task)
    settings |= pace
    runs = {"cv": rl.cross_validate(config, data, out=tmp_path / "cv", overrides=settings)}
    runs["probe"] = rl.probe(config, data, out=tmp_path / "probe", overrides=settings)
    runs["blend"] = rl.blend([runs["cv"], runs["probe"]], out=tmp_path / "blend", weights=[3, 1])
    runs["pseudo"] = rl.pseudo_label(runs["blend"], pool=pool, rounds=2, out=tmp_path / "pseudo")
    runs["round 1"] = rl.Run.open(tmp_path / "pseudo/rounds/1")
    runs["stack"] = rl.stack(runs["pseudo"], out=tmp_path / "stack")
    runs["fitted"] = rl.blend([runs["stack"], runs["cv"]], out=tmp_path / "fitted")
    runs["distill"] = rl.distill(runs["fitted"], config, pool=pool, out=tmp_path / "distill", overrides=settings)
    runs["distill-probe"] = rl.distill(runs["fitted"], config, pool=pool, out=tmp_path / "p", overrides={"probe": True})
    excess = {name: above_chance(run) for name, run in runs.items()}
    assert max(excess.values()) < CHANCE, excess


@pytest.mark.parametrize("task", tiny.TABLES)
def test_teachers_averaged_across_folds_would_be_caught(task, chain, tmp_path, monkeypatch):
    config, data, pool, settings = chain(task)
    teacher = rl.cross_validate(config, data, out=tmp_path / "cv", overrides=settings)
    values = Scorer.values_by_fold
    monkeypatch.setattr(Scorer, "values_by_fold", lambda self, rows, folds: values(self, rows, ["all"] * len(folds)))
    assert above_chance(rl.pseudo_label(teacher, pool=pool, out=tmp_path / "pseudo")) > CHANCE
