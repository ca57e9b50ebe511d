import gc

import joblib
import numpy as np
import pytest
import tiny
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import readability_lightning as rl


@pytest.fixture
def estimator(tmp_path, in_process):
    (listed := tmp_path / "list.yaml").write_text("candidates: [{method: features}]")
    return rl.Estimator(time="1m", overrides={"candidates": str(listed), "data.folds": 2})


def test_it_learns_in_a_cross_validated_pipeline(estimator):
    table = tiny.rated_texts(80)
    pipeline = make_pipeline(FunctionTransformer(lambda rows: rows[["excerpt"]]), clone(estimator))
    assert cross_val_score(pipeline, table, table["target"], cv=2, error_score="raise").min() > 0.7
    with pytest.raises(NotFittedError):
        estimator.predict(["A text."])


def test_a_saved_one_outlives_its_folder_and_holds_no_text(estimator, tmp_path):
    table, new = tiny.rated_essays(), tiny.rated_essays(30, seed=1).set_axis(range(50, 80))
    fitted = clone(estimator).set_params(levels=tiny.LEVELS)
    fitted.fit(table["text"], table[["Ideas", "Style"]], groups=table.index // 2)
    assert fitted.run_.folds["group"].nunique() == 45
    predicted, folder = fitted.predict(new["text"]), fitted.run_.path
    rated, style = new["Style"].notna(), new["Style"].map({"low": 1, "mid": 2, "high": 3})
    expected = np.mean([r2_score(new["Ideas"], predicted[:, 0]), r2_score(style[rated], predicted[rated, 1])])
    assert fitted.score(new["text"], new[["Ideas", "Style"]]) == pytest.approx(expected) and expected > 0.7
    joblib.dump(fitted, file := tmp_path / "model.joblib")
    del fitted
    gc.collect()
    assert not folder.exists() and table["text"][0].encode() not in file.read_bytes()
    loaded = joblib.load(file)
    np.testing.assert_array_equal(loaded.predict(new["text"].tolist()), predicted)
    assert loaded.predict_table(new["text"])["Style_rating"].index.equals(new.index)
