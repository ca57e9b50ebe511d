"""Tables of results, read back by other libraries."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from readability_lightning import UserError
from readability_lightning.data.output import table_writer

READERS = {
    ".csv": lambda file: pd.read_csv(file, dtype=str),
    ".tsv": lambda file: pd.read_csv(file, dtype=str, sep="\t"),
    ".jsonl": lambda file: pd.DataFrame(map(json.loads, file)),
    ".parquet": pd.read_parquet,
    ".xlsx": lambda file: pd.read_excel(file, engine="calamine", dtype={"id": str}),
}


def written(table, suffix):
    table_writer(Path("x" + suffix), len(table))([table[:1], table[1:]], file := io.BytesIO())
    return READERS[suffix](io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("suffix", READERS)
def test_no_digit_or_character_is_lost(suffix):
    ids = ["12345678901234567891", "a" * 32_767, "a\rb", "<r><t>a</t></r>", "a_x0041_", "é\u2028😊"]
    table = pd.DataFrame({"id": ids, "score": [0.1 + 0.2, 1.2345678901234567e-20, np.nan, -1e300, 1 / 3, 2]})
    actual = written(table, suffix)
    assert actual["id"].tolist() == ids
    np.testing.assert_array_equal(list(map(float, actual["score"])), table["score"])


@pytest.mark.parametrize("cell", ["a" * 32_768, "😊" * 16_384], ids=["letters", "emoji"])
def test_a_cell_too_long_for_a_workbook_is_refused(cell):
    table = pd.DataFrame({"id": ["a", "b"], "explanation": ["", cell]})
    with pytest.raises(UserError, match="row 2, the column 'explanation' has over 32,767"):
        written(table, ".xlsx")
    assert written(table, ".csv")["explanation"][1] == cell
