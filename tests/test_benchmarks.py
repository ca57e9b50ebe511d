"""The benchmarks' arithmetic, and the GPU benchmark, which must work on the day that it meets a GPU."""

import re

import numpy as np
import pandas as pd
import pytest
import tiny

import readability_lightning as rl
from benchmarks import accuracy, claims, gpu, ordering, pool


def test_the_gpu_benchmark_runs_on_a_tiny_shape(capsys):
    small = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    gpu.run(1, steps=1, shapes={"tiny": gpu.SHAPES["roberta-large"] | small | {"vocab_size": 505}})
    speeds = re.findall(r"^\| (.+?) \| (\d+) \(", capsys.readouterr().out, re.MULTILINE)
    assert [name for name, speed in speeds if int(speed)] == [
        "ours",
        "ours with AWP",
        "`Trainer`, stock",
        "`Trainer`, tuned",
    ]


def test_a_claims_gain_is_the_difference_of_its_runs(backbone, tmp_path, in_process, capsys):
    tiny.rated_texts().to_csv(tmp_path / "x.csv", index=False)
    settings = claims.SMALL | {"model.backbone": backbone(), "model.frozen_layers": 0, "trainer.max_epochs": 1}
    claims.run(tmp_path / "x.csv", tmp_path, 1, 2, settings, {arm: claims.ARMS[arm] for arm in ("rmse", "anchor")})
    plain, anchored = (rl.Run.open(tmp_path / f"{arm}-fold0-seed0").metrics["rmse"] for arm in ("rmse", "anchor"))
    assert f"| anchor | {anchored:.4f} | {plain - anchored:+.4f} |" in capsys.readouterr().out


def test_auto_and_the_trainer_are_scored_on_the_same_held_out_rows(backbone, tmp_path):
    tiny.rated_spans(60).to_csv(table := tmp_path / "train.csv", index=False)
    (listed := tmp_path / "candidates.yaml").write_text("candidates: [{method: features}]")
    problem, budgets = accuracy.Problem("discourse", str(table)), {"auto": [600], "trainer": [1]}
    points = accuracy.measure([problem], tmp_path, budgets, str(backbone()), [f"--candidates={listed}"])
    assert not set(problem.train["essay"]) & set(problem.test["essay"])
    assert points["score"][0] == pytest.approx(rl.evaluate(tmp_path / "discourse-auto-600", table)["log_loss"])
    assert points["score"][1] == pytest.approx(np.log(3), abs=0.1)  # one step leaves it at chance
    assert accuracy.overtaking(points)["ours"].tolist() == [points["seconds"][0]]
    accuracy.draw(points, tmp_path / "accuracy.png")


def test_an_article_counts_only_with_all_three_versions_in_order():
    table = pd.DataFrame({"article": [*"aaabbbccc"], "level": ["adv", "ele", "int"] * 3})
    assert ordering.in_order(table, [1, 3, 2, 2, 3, 1, 1, 3, 3]).tolist() == [True, False, False]
    # Two sentences, seven words, ten syllables.
    expected = 206.835 - 1.015 * 7 / 2 - 84.6 * 10 / 7
    assert ordering.flesch(pd.Series(["The little cat walked. She wanted boxes."]))[0] == pytest.approx(expected)


def test_the_pool_has_whole_sentences_and_none_that_is_labelled(tmp_path):
    def story(name):
        return f"The dog of {name} ran to the old red barn. " * 16

    (tmp_path / "abc").mkdir()
    (tmp_path / "abc/science.txt").write_text(story("Ann") + story("Bob") + story("Cy") + "The end.")
    labelled = ["They said: the dog of BOB ran to the old man."]
    assert sorted(pool.pool(tmp_path, labelled, 100)["excerpt"]) == [story("Ann").strip(), story("Cy").strip()]
    assert pool.untagged("``/`` Why/wrb ''/'' ?/. ?/. he/pps said/vbd ./.") == '"Why"? he said.'
