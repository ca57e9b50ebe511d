import base64

import numpy as np
import pytest
import tiny
from pages import MARKUP, open_page, tables
from sklearn.metrics import log_loss, root_mean_squared_error

import readability_lightning as rl


def drawn(page, title):
    return base64.b64decode(page.find("img", alt=title)["src"].partition(",")[2]).decode()


def test_the_figures_of_several_runs(trained, probed, cli, tmp_path):
    mix = rl.blend([trained(), probed()], out=tmp_path / "mix")
    cli("report", trained().path, probed().path, mix.path, "--out", tmp_path / "report.html")
    found = tables(page := open_page(tmp_path / "report.html"))
    scores = [root_mean_squared_error(run.oof["target"], run.oof["score"]) for run in (trained(), probed(), mix)]
    for row, score in zip(found["Out-of-fold scores: readability"], scores, strict=True):
        low, high = map(float, row["95% interval"].split(" to "))
        assert low < float(row["rmse"]) == round(score, 4) < high
    gains = [float(row["gain"]) for row in found["Paired differences"]]
    assert gains == pytest.approx([scores[0] - scores[1], scores[0] - scores[2], scores[1] - scores[2]], abs=1e-4)
    assert [float(row["weight"]) for row in found["Blend weights"]] == pytest.approx(
        mix.manifest.details["weights"], abs=1e-4
    )

    rows = trained().oof.merge(tiny.rated_texts()[["id", "excerpt"]])
    worst = rows.loc[(rows["score"] - rows["target"]).abs().idxmax()]
    assert found["The worst rows"][0]["id"] == worst["id"]
    assert worst["excerpt"].startswith(found["The worst rows"][0]["text"].removesuffix(" …"))
    for row in found["By length"]:
        part = rows[rows["excerpt"].str.split().str.len().between(*map(int, row["words"].split(" to ")))]
        assert float(row["rmse"]) == round(root_mean_squared_error(part["target"], part["score"]), 4)
    assert all(f"fold {fold}" in drawn(page, title) for fold in range(3) for title in ("Training loss", "Validation"))
    assert "predicted" in drawn(page, "Predicted against true")


def test_a_discourse_stack_with_markup_in_its_data_and_then_without_the_data(recipe, cli, tmp_path):
    table = tiny.rated_spans().replace({"Claim": MARKUP, "Adequate": MARKUP})
    table.assign(discourse_id=table["discourse_id"] + MARKUP).to_csv(tmp_path / "train.csv", index=False)
    run = rl.stack(rl.probe(recipe("discourse")[1], tmp_path / "train.csv", out=tmp_path / "probe"), out=tmp_path / "s")
    found = tables(page := open_page(rl.report([run], out=tmp_path / "report.html")))
    classes, marked = sorted(set(table["discourse_effectiveness"])), (table["discourse_type"] == MARKUP).to_numpy()
    expected = log_loss(table["discourse_effectiveness"][marked], run.oof[classes][marked], labels=classes)
    assert {row["type"]: float(row["log_loss"]) for row in found["By type"]}[MARKUP] == pytest.approx(
        expected, abs=1e-4
    )
    assert np.all(np.diff([float(row["share_of_gain"]) for row in found["Feature importances"]]) <= 0)
    assert all("Ineffective" in drawn(page, title) for title in ("Confusion", "Calibration"))
    assert found["The worst rows"][0]["text"] in set(table["discourse_text"])

    (tmp_path / "train.csv").unlink()
    assert "will lack the texts" in cli("report", run.path, "--out", tmp_path / "report.html").err
    assert "text" not in tables(open_page(tmp_path / "report.html"))["The worst rows"][0]


def test_runs_of_two_tasks_and_one_without_a_score(trained, probed, fit, cli, tmp_path):
    runs = [fit("--data.fold=all", "--trainer.max_steps=1"), probed(), probed("discourse")]
    page = open_page(rl.report(runs, out=tmp_path / "report.html"))
    assert {"Out-of-fold scores: readability", "Out-of-fold scores: discourse"} < tables(page).keys()
    assert "validated no rows" in page.text
    assert "never changed" in cli("report", runs[0].path, "--out", runs[0].path / "report.html", status=2).err
