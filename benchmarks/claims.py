"""The readability solution's published gains, tested with a small model. Repeat the command to continue it."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import readability_lightning as rl
from readability_lightning.core.bootstrap import gain

SMALL = {
    "model.backbone": "sentence-transformers/all-MiniLM-L6-v2",
    "model.lr": 1.5e-4,
    "model.frozen_layers": 4,
    "model.anchor": False,
    "model.layer_pooling": "mean",
    "model.losses": {"rmse": 1.0},
}
ARMS = {
    "rmse": {},
    "qwk": {"model.losses": {"rmse": 1.0, "qwk": 1.0}},
    "bradley_terry": {"model.losses": {"rmse": 1.0, "qwk": 1.0, "bradley_terry": 1.0}},
    "cross_entropy": {"model.losses": {"rmse": 1.0, "qwk": 1.0, "bradley_terry_cross_entropy": 1.0}},
    "anchor": {"model.anchor": True},
    "last": {"model.layer_pooling": "last"},
    "max": {"model.layer_pooling": "max"},
    "both": {"model.layer_pooling": "both"},
    "awp": {"awp.enabled": True},
}


def gain_between(target, before, after):
    """Of two tables of the same rows."""
    scores = (table[["score"]].to_numpy() for table in (before, after))
    return gain(target, before[["target"]].to_numpy(), *scores, np.arange(len(before)))


def run(data, out, folds, seeds, settings=SMALL, arms=ARMS):
    """Fold k trains with seed k in every arm, so the arms differ in their one setting alone."""

    def fit(arm, fold, seed):
        overrides = settings | arms[arm] | {"data.fold": fold, "seed_everything": seed}
        return rl.fit("readability/cpu", data, out=Path(out) / f"{arm}-fold{fold}-seed{seed}", overrides=overrides)

    first = next(iter(arms))
    runs = {arm: [fit(arm, fold, fold) for fold in range(folds)] for arm in arms}
    reseeded = [fit(first, 0, seed).metrics["rmse"] for seed in range(seeds)]
    rows = {arm: pd.concat(run.oof for run in runs[arm]) for arm in arms}
    target = runs[first][0].target
    print(f"| arm, on {len(rows[first])} rows | RMSE | gain | 95% interval | gain by fold | spread of scores |")
    print("|---" * 6 + "|")
    for arm, table in rows.items():
        own, (low, high) = gain_between(target, rows[first], table)
        by_fold = (f"{a.metrics['rmse'] - b.metrics['rmse']:+.3f}" for a, b in zip(runs[first], runs[arm], strict=True))
        rmse = target.headline(table[["target"]].to_numpy(), table[["score"]].to_numpy())
        cells = [arm, f"{rmse:.4f}", f"{own:+.4f}", f"{low:+.4f} to {high:+.4f}", ", ".join(by_fold)]
        print("|", " | ".join([*cells, f"{table['score'].std():.3f}"]), "|")
    scores = ", ".join(f"{score:.4f}" for score in reseeded)
    print(f"\nFold 0 of {first} by seed: {scores}; standard deviation {np.std(reseeded, ddof=1):.4f}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.claims", description=__doc__)
    parser.add_argument("data", help="CommonLit's train.csv.")
    parser.add_argument("--out", default="runs/claims")
    parser.add_argument("--folds", type=int, default=3, help="How many of the five folds to train.")
    parser.add_argument("--seeds", type=int, default=3, help="Seeds of the first arm on fold 0.")
    run(**vars(parser.parse_args()))
