import math

import pandas as pd
import pytest

import readability_lightning as rl
from readability_lightning.data.formulas import NAMES, readability_formulas, syllables

COUNTS = {
    1: "the made walked takes eye league James's 1,000",
    2: "table wanted boxes lately being quiet didn't well-known prism",
    3: "radio easier actual remembered",
}


@pytest.mark.parametrize(("count", "words"), COUNTS.items())
def test_syllables_are_the_dictionarys(count, words):
    assert {word: syllables(word) for word in words.split()} == dict.fromkeys(words.split(), count)


def test_the_formulas_give_their_worked_examples():
    """The first is the usual example, with a reading ease of 116. The second's counts are written out below."""
    table = readability_formulas(
        ["The cat sat on the mat.", "A heading\n\nDr. Lee remembered an important big red book.", "…"]
    )
    assert round(table["flesch"][0]) == 116
    words, sentences, beats, long, letters = 10, 2, 15, 2, 44
    assert table.iloc[1].tolist() == pytest.approx(
        [
            206.835 - 1.015 * words / sentences - 84.6 * beats / words,
            0.39 * words / sentences + 11.8 * beats / words - 15.59,
            1.043 * math.sqrt(long * 30 / sentences) + 3.1291,
            0.4 * (words / sentences + 100 * long / words),
            0.0588 * (100 * letters / words) - 0.296 * (100 * sentences / words) - 15.8,
            4.71 * letters / words + 0.5 * words / sentences - 21.43,
        ]
    )
    assert table.iloc[2].isna().all()


def test_score_adds_them_for_the_cleaned_text(probed, tmp_path):
    texts = ["The cat sat on the mat.", "<p>The <b>cat</b> sat on the mat.</p>", ""]
    pd.DataFrame({"id": list("abc"), "text": texts}).to_csv(tmp_path / "new.csv", index=False)
    table = rl.score(probed(), [tmp_path / "new.csv"], formulas=True)
    assert list(table)[-8:] == [*NAMES, "problem", "warning"]
    assert table["flesch"].round().fillna(0).tolist() == [116, 116, 0]


def test_a_run_says_which_way_its_scale_runs(probed, on_rubric):
    assert "In training, higher scores went with shorter words." in probed().target.notes()
    assert [scale.higher for scale in on_rubric().target.scales] == ["longer texts", "longer words and longer texts"]
