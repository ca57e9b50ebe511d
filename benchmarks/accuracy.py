"""Held-out score against training time: `auto`, a stock `Trainer` and AutoGluon, on the same rows and cores.

Each point is one whole command with one budget. Finished points are kept, so a stopped benchmark continues.
"""

import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import readability_lightning as rl
from benchmarks.measure import PROGRAM
from readability_lightning.data.folds import HOLDOUT
from readability_lightning.data.labelled import read_labelled
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.tasks import get_task

BUDGETS = {"auto": (20, 60, 120, 360), "trainer": (1800,), "autogluon": (600,)}
"""In seconds."""
NAMES = {"auto": "auto", "trainer": "transformers' Trainer", "autogluon": "AutoGluon"}
BACKBONE = "distilbert/distilroberta-base"
"""The `Trainer`'s. It is also the first that `auto` uses."""
AUTOGLUON = ["autogluon.tabular[lightgbm,catboost]==1.6.3", "xgboost-cpu==3.2.0", "pyarrow"]


@dataclass
class Problem:
    task: str
    path: str
    heldout: str | None = None
    """Without it, 15% of the table is held out."""

    def __post_init__(self):
        task = get_task(self.task)
        self.holdout = 0.0 if self.heldout else 0.15
        data = TrainingData.read(task, task.data_settings(path=self.path, holdout=self.holdout), rl.Run("unused"))
        held, self.target = data.folds == HOLDOUT, data.target
        self.train = _table(data.corpus.take(~held), data.true[~held], data.split.groups[~held])
        if self.heldout:
            data = read_labelled(task, task.data_settings(path=self.heldout))
            held = np.ones(len(data.true), dtype=bool)
        self.corpus, self.true = data.corpus.take(held), data.true[held]
        self.test = _table(self.corpus, self.true, 0)


def _table(corpus, true, groups):
    table = pd.DataFrame({"text": corpus.unit_texts(), "group": groups})
    if "start" not in corpus.units:
        return table.assign(target=true[:, 0])
    essays = [corpus.texts[document] for document in corpus.units["document"]]
    return table.assign(type=corpus.kinds, essay=essays, target=true.argmax(1))


def _auto(problem, budget, out, more):
    shutil.rmtree(run := out.with_suffix(""), ignore_errors=True)  # a stopped run would get the budget twice
    started = time.perf_counter()
    options = [f"--time={budget}s", f"--data.holdout={problem.holdout}", "--trainer.accelerator=cpu", *more]
    subprocess.run([*PROGRAM, "auto", problem.path, *options, "--out", run], check=True)
    seconds, scorer = time.perf_counter() - started, rl.load(run, "cpu")
    np.savez(out, predicted=scorer.values(scorer.screen(problem.corpus)), seconds=seconds)


def _peer(name, problem, budget, out, backbone):
    python, files = sys.executable, [out.with_name(f"{problem.task}-{part}.parquet") for part in ("train", "test")]
    if name == "autogluon":  # its requirements clash with ours
        python = out.with_name("autogluon-venv") / "bin/python"
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *AUTOGLUON], check=True)
    problem.train.to_parquet(files[0])
    problem.test.to_parquet(files[1])
    subprocess.run([python, Path(__file__).with_name("peers.py"), name, str(budget), *files, out, backbone], check=True)


def measure(problems, folder, budgets=BUDGETS, backbone=BACKBONE, auto_options=()):
    """A row for each point: its task, metric, contender, seconds and score."""
    folder.mkdir(parents=True, exist_ok=True)
    points, wanted = [], [(name, budget) for name in budgets for budget in budgets[name]]
    for problem in problems:
        for name, budget in wanted:
            if not (out := folder / f"{problem.task}-{name}-{budget}.npz").exists():
                if name == "auto":
                    _auto(problem, budget, out, auto_options)
                else:
                    _peer(name, problem, budget, out, backbone)
            saved, target = np.load(out), problem.target
            score = target.headline(problem.true, saved["predicted"])
            points.append((problem.task, target.metric, name, float(saved["seconds"]), score))
    return pd.DataFrame(points, columns=["task", "metric", "contender", "seconds", "score"])


def overtaking(points):
    """For each task and peer: its best score and time, and the least time in which `auto` did as well, or NaN."""
    ours, peers = points[points["contender"] == "auto"], points[points["contender"] != "auto"]
    best = peers.sort_values("score").drop_duplicates(["task", "contender"]).sort_index()
    times = [ours[(ours["task"] == p.task) & (ours["score"] <= p.score)]["seconds"].min() for p in best.itertuples()]
    return best.assign(ours=times)


def draw(points, file):
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    tasks = points.groupby(["task", "metric"], sort=False)
    for axes, ((task, metric), own) in zip(figure.subplots(1, len(tasks), squeeze=False)[0], tasks, strict=True):
        for (name, line), marker in zip(own.groupby("contender", sort=False), "os^", strict=False):
            line = line.sort_values("seconds")
            axes.plot(line["seconds"] / 60, line["score"], marker=marker, label=NAMES[name])
        shown = {"rmse": "RMSE", "log_loss": "log loss"}[metric]
        axes.set(title=task, xlabel="minutes of training", ylabel=f"held-out {shown}; lower is better")
        axes.set_xlim(left=0)
        axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(file, dpi=110)


def accuracy(options):
    problems = [Problem("readability", options.texts, options.heldout), Problem("discourse", options.spans)]
    points = measure(problems, folder := Path(f"{options.run}-accuracy"))
    draw(points, folder / "accuracy.png")
    print("\n| task | contender | seconds | held-out score |\n|---|---|---|---|")
    for point in points.itertuples():
        print(f"| {point.task} | {NAMES[point.contender]} | {point.seconds:.0f} | {point.score:.3f} |")
    for peer in overtaking(points).itertuples():
        reached = "never" if np.isnan(peer.ours) else f"in {peer.ours / peer.seconds:.0%} of its time"
        print(f"{peer.task}: auto reaches the {peer.score:.3f} of {NAMES[peer.contender]} {reached}.")
    print(f"The picture is {folder / 'accuracy.png'}.")
