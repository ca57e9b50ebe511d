from pathlib import Path

import pandas as pd
import tiny

import readability_lightning as rl
from readability_lightning import tasks


def test_a_task_added_as_one_folder_goes_from_cv_to_score(cli, backbone, tmp_path, monkeypatch, in_process):
    monkeypatch.setattr(tasks, "__path__", [*tasks.__path__, str(Path(__file__).parent / "toy_tasks")])
    rows = [
        (f"{first} {second} {ending}", tone)
        for first in tiny.EASY[:6]
        for second, ending, tone in [
            *((w, "! ! !", "loud") for w in tiny.EASY[:4]),
            *((w, ".", "calm") for w in tiny.EASY[4:]),
        ]
    ]
    pd.DataFrame(rows, columns=["text", "tone"]).to_csv(tmp_path / "train.csv", index=False)
    (tmp_path / "new.csv").write_text("message,text\na,hat dog ! ! !\nb,mom red .\n")
    options = ["--model.backbone", backbone(), "--model.lr=3e-3", "--data.folds=2", "--data.batch_size=4"]
    cli("cv", "--task=shouting", "--data.path", tmp_path / "train.csv", *options, "--out", tmp_path / "run")
    assert rl.Run.open(tmp_path / "run").metrics["accuracy"] > 0.9

    cli("score", tmp_path / "run", tmp_path / "new.csv", "--out", tmp_path / "scores.csv")
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert list(scores)[:3] == ["message", "calm", "loud"]
    assert scores["label"].tolist() == ["loud", "calm"]
