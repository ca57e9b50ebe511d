import io
import json
import sys

import tiny

import readability_lightning as rl
from readability_lightning.cli.main import main


def test_a_table_with_faults(cli, tmp_path):
    rows = ["a;One cat.;1", "b;one  CAT;2", "c;Two big dogs;2", "d;;3", "e;Sun;", "f;A b c d e;5", "g;\x1b[2J;5"]
    (path := tmp_path / "x.csv").write_text("\n".join(["My ratings", "ID;Essay body;Mark", *rows]))
    assert "'ID', 'Essay body', 'Mark'.\nChoose one with --data.text_column" in cli("inspect", path, status=2).err
    options = ["--data.text_column", "essay body"]
    assert "Choose one with --data.target_column" in cli("inspect", path, *options).out
    options += ["--data.target_column=mark", "--data.folds=2"]
    found = json.loads(cli("inspect", path, *options, "--json").out)
    assert found["columns"] == {"text_column": "Essay body", "id_column": "ID", "target_column": "Mark"}
    assert (found["task"], found["rows"]) == ("readability", 7)
    assert found["words_a_row"] == {"least": 1, "median": 2, "most": 5}
    assert found["targets"] == {"1": 1, "2": 2, "3": 0, "4": 0, "5": 2}
    assert (found["duplicates"], found["unlabelled"]) == ([["a", "b"]], ["e"])
    assert found["problems"] == {"the text is empty": ["d"]}
    assert sum(fold["rows"] for fold in found["folds"]) == 5
    assert "1 rows without a label: 'e'" in cli("inspect", path, *options).out


def test_the_folds_are_those_that_training_makes(trained):
    found = rl.inspect(trained("discourse").config["data"]["path"], data={"folds": 3, "holdout": 0.1})
    assert found["task"] == "discourse"
    assert {fold["fold"]: fold["rows"] for fold in found["folds"]} == trained("discourse").folds[
        "fold"
    ].value_counts().to_dict()


def test_unplaced_spans_are_named_beside_the_rest(cli, tmp_path):
    table = tiny.rated_spans()
    table.loc[3, "discourse_text"] = "Quite another sentence."
    table.to_csv(tmp_path / "x.csv", index=False)
    out = cli("inspect", tmp_path / "x.csv").out
    assert f"1 rows where the span is not in its essay: '{table['discourse_id'][3]}'" in out
    assert all(text in out for text in ("Training would stop here", "Ineffective", "Evidence", "a document:"))


def test_a_terminal_without_a_letter_gets_its_escape(tmp_path, monkeypatch):
    (tmp_path / "x.csv").write_text("text,target,école\na,1,x\nb,2,y\n", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(shown := io.BytesIO(), "ascii", write_through=True))
    assert main(["inspect", str(tmp_path / "x.csv")]) == 0
    assert rb"\xe9cole" in shown.getvalue()
