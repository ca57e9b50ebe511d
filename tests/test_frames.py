"""Tables and texts in memory, for scoring and for training."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pytest
import tiny
import yaml

import readability_lightning as rl
from readability_lightning.data.tables import read_table

TEXTS = ["cat dog", "paradigm"]


def test_texts_and_records_score_as_a_dataframe(trained):
    scorer, records = rl.load(trained()), [{"text": text} for text in TEXTS]
    expected = scorer.predict(pd.DataFrame(records))["score"].tolist()
    series, array = pd.Series(TEXTS, ["x", "y"]), np.array(TEXTS)
    for source in (
        records,
        iter(records),
        series,
        array,
        array[:, None],
        {"text": TEXTS},
        pyarrow.table({"text": TEXTS}),
    ):
        assert scorer.predict(source)["score"].tolist() == expected
    one = scorer.predict({"id": 7, "text": TEXTS[0], "tags": ["a", "b"]})
    assert (one["id"].tolist(), one["score"].tolist()) == (["7"], pytest.approx(expected[:1], abs=1e-5))


def test_records_keep_their_values():
    records = [{"id": 2**60 + 1, "target": np.float64(1.5)}, {"text": "cat", "target": None}]
    assert read_table(records).cells.to_numpy().tolist() == [[str(2**60 + 1), "1.5", ""], ["", "", "cat"]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([("a", "cat")], "Item 0 of the input is of type tuple"),
        (["cat", {"text": "dog"}], "Item 1 of the input is of type dict"),
        ([Path("a.txt")], "Path, not a text"),
        (np.array([TEXTS, TEXTS]), "of type ndarray"),
        (set(TEXTS), "of type set"),
        (b"cat", "of type bytes"),
        (None, "of type NoneType"),
        ({"id": [1], "text": TEXTS}, "all of one length"),
        (pd.Series({"id": "a", "text": "cat"}), "one row of a table"),
        (pd.DataFrame({"text": [["cat", "dog"]]}), r"text \(nested\)"),
    ],
)
def test_no_object_is_scored_as_its_repr(source, message):
    with pytest.raises(rl.UserError, match=message):
        rl.inspect(source)


def test_a_dataframe_trains_as_its_file_does(recipe, probed, tmp_path):
    def train(frame, **overrides):
        return rl.probe(recipe()[1], frame, out=tmp_path / "run", overrides={"data.holdout": 0.1} | overrides)

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("[!.]*") if path.is_file()}

    frame = tiny.rated_texts().set_index("id")
    with pytest.raises(rl.UserError, match="no column 'target'"):
        train(frame.drop(columns="target"))
    run = train(frame)
    pd.testing.assert_frame_equal(run.oof, probed().oof)
    before = files()
    assert train(frame.copy()).finished
    with pytest.raises(rl.UserError, match="holds a run on another table"):
        train(frame[:-1])
    assert files() == before
    assert rl.stack(run, out=tmp_path / "stack").finished


def test_a_dataframe_is_not_saved_among_other_files(recipe, tmp_path):
    (tmp_path / "mine.txt").touch()
    with pytest.raises(rl.UserError, match="holds files that are not a run"):
        rl.fit(recipe()[1], tiny.rated_texts(), out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_a_pipeline_takes_dataframes(recipe, tmp_path, in_process):
    solution = {"recipe": recipe()[1], "members": [{"name": "one", "fold": 0, "pretrain": "tokens"}]}
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(solution))
    options = {"out": tmp_path / "out", "pool": TEXTS, "overrides": {"trainer.max_steps": 1}}
    for seed in (1, 2):
        rl.pipeline(tmp_path / "mine.yaml", tiny.rated_texts(), test=(test := tiny.rated_texts(3, seed)), **options)
        assert pd.read_csv(tmp_path / "out/submission.csv", dtype=str)["id"].tolist() == test["id"].tolist()
    with pytest.raises(rl.UserError, match="another table than this `data`"):
        rl.pipeline(tmp_path / "mine.yaml", tiny.rated_texts(seed=1), **options)
