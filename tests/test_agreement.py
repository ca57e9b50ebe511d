"""The figures of `evaluate` and `report` for a researcher."""

import json

import numpy as np
import pandas as pd
import pytest
import tiny
from pages import MARKUP, open_page, tables
from sklearn.metrics import cohen_kappa_score, confusion_matrix

import readability_lightning as rl
from readability_lightning.core.corpus import Corpus
from readability_lightning.core.table import Table
from readability_lightning.core.targets import Continuous
from readability_lightning.scoring.evidence import assess
from readability_lightning.scoring.raters import Breakdown

FIRST = np.array([1, 2, 2, 3, 3, 3, 4, 4, 5, 1, 2, 3, 3, 4, 4, 5, 5, 2, 3, 4], dtype=float)
SECOND = ["2", "2", "", "3", "4", "2", "4", "", "5", "1", "3", "3", "", "2", "4", "4", "5", "2", "", "5"]
SCORES = np.array([1.6, 2.2, 2.9, 3.1, 2.7, 3.4, 3.8, 3.3, 4.4, 1.2, 2.6, 3.6, 3.2, 2.4, 4.3, 4.7, 4.1, 2.4, 3.7, 4.6])
RSMTOOL = {
    "model": {
        "qwk": 0.738955823,
        "exact": 0.5,
        "adjacent": 0.95,
        "rmse": 0.621288983,
        "pearson": 0.857963286,
        "smd": 0.048946878,
        "prmse": 0.928815512,
    },
    "raters": {"qwk": 0.803439803, "exact": 0.5625, "adjacent": 0.9375, "pearson": 0.804061357, "smd": 0.0},
    "a": {
        "qwk": 0.75,
        "exact": 0.555555556,
        "adjacent": 1.0,
        "rmse": 0.512076383,
        "pearson": 0.931925084,
        "smd": 0.036256947,
        "dsm": -0.047545712,
        "prmse": 0.841031486,
    },
    "b": {
        "qwk": 0.725761773,
        "exact": 0.454545455,
        "adjacent": 0.909090909,
        "rmse": 0.69804923,
        "pearson": 0.821040106,
        "smd": 0.059329549,
        "dsm": 0.038901037,
        "prmse": 0.999545952,
    },
}
"""RSMTool 12.0's figures for those rows. The first nine are subgroup a. A subgroup's SMD is the `johnson` one."""


def assessed(true=FIRST, scores=SCORES, levels=range(1, 6), groups=None, **asked):
    kept = pd.DataFrame({"first": FIRST.astype(str), "second": SECOND, "group": ["a"] * 8 + ["A "] + ["b"] * 11})
    corpus = Corpus.of(Table(kept), [""] * 20, [kept["first"].rename("t")], id=range(20), document=range(20))
    target, predicted = Continuous(list(map(float, levels))), scores[:, None]
    groups = np.arange(20) if groups is None else groups
    corpus = Corpus(**vars(corpus) | {"kept": kept})
    return assess(target, corpus, true[:, None], predicted, target.ratings(predicted), groups, Breakdown(**asked))


def test_the_figures_equal_rsmtools():
    result = assessed(by=["group"], second_rater=["second"])
    found = {"model": result, "raters": result["human"], **result["by"]["group"]}
    assert len(RSMTOOL) == 4
    for rows, figures in RSMTOOL.items():
        assert {name: found[rows][name] for name in figures} == pytest.approx(figures, abs=1e-8)
    assert result["targets"]["t"]["confusion"]["counts"] == confusion_matrix(FIRST, SCORES.round()).tolist()


def test_an_interval_is_that_of_a_plain_bootstrap_over_groups():
    random, kappas = np.random.default_rng(1), []
    for _ in range(400):
        rows = (2 * random.integers(10, size=10)[:, None] + [0, 1]).ravel()
        kappas.append(cohen_kappa_score(FIRST[rows], SCORES[rows].round(), labels=range(1, 6), weights="quadratic"))
    assert assessed(groups=np.arange(20) // 2)["qwk_95"] == pytest.approx(np.quantile(kappas, [0.025, 0.975]), abs=0.06)


def test_flags_mark_a_biased_subgroup_and_a_model_below_the_raters():
    fair = assessed(scores=FIRST, by=["group"], second_rater=["second"])
    assert not fair["targets"]["t"]["flags"] and fair["by"]["group"]["a"]["small"]
    biased = assessed(scores=FIRST - 0.2 * (np.arange(20) < 9), by=["group"])
    assert [found["targets"]["t"]["flags"] for found in biased["by"]["group"].values()] == [["SMD beyond ±0.10"], []]
    assert (
        "QWK more than 0.10 below the raters'"
        in assessed(scores=SCORES[::-1], second_rater=["second"])["targets"]["t"]["flags"]
    )


def test_a_target_that_sums_two_raters_needs_both_named():
    summed = {
        "true": FIRST + pd.to_numeric(pd.Series(SECOND)).fillna(pd.Series(FIRST)).to_numpy(),
        "levels": range(2, 11),
    }
    with pytest.raises(rl.UserError, match="--first_rater"):
        assessed(**summed, scores=2 * SCORES, second_rater=["second"])
    both, plain = (
        assessed(**summed, scores=2 * SCORES, second_rater=["second"], first_rater=["first"]),
        assessed(second_rater=["second"]),
    )
    assert both["human"]["qwk"] == plain["human"]["qwk"] and both["prmse"] == pytest.approx(plain["prmse"])


def test_evaluate_gives_each_trait_subgroup_and_rater(on_rubric, cli, tmp_path):
    run, new = on_rubric(), tiny.rated_essays(60, seed=1)
    new.to_csv(file := tmp_path / "new.csv", index=False)
    asked = ["--by=school", "--second_rater=Ideas 2", "--second_rater", "Style 2"]
    result, scored = json.loads(cli("evaluate", run, file, *asked, "--json").out), rl.load(run).predict(new)
    rated = new["Style"].notna()

    def kappa(rows, other):
        return cohen_kappa_score(new["Style"][rows], other[rows], labels=tiny.LEVELS, weights="quadratic")

    assert result["targets"]["Style"]["qwk"] == pytest.approx(kappa(rated, scored["Style_rating"]))
    assert result["human"]["targets"]["Style"]["qwk"] == pytest.approx(kappa(rated, new["Style 2"]))
    south = result["by"]["school"]["South"]["targets"]["Style"]
    assert south["qwk"] == pytest.approx(kappa(rated & (new["school"] == "South"), scored["Style_rating"]))
    for name in ("rmse", "qwk"):
        assert result[name] == pytest.approx(np.mean([own[name] for own in result["targets"].values()]))
    training, length = tiny.rated_essays(), np.log1p(new["text"].str.len())
    line = np.polyfit(np.log1p(training["text"].str.len()), training["Ideas"], 1)
    error = np.sqrt(((np.polyval(line, length).clip(0, 10) - new["Ideas"]) ** 2).mean())
    assert result["length_only"]["targets"]["Ideas"]["rmse"] == pytest.approx(error)
    assert f"{south['qwk']:.3f}" in cli("evaluate", run, file, *asked).out
    assert list(rl.evaluate(run, file, second_rater="style=Style 2")["human"]["targets"]) == ["Style"]
    assert "for each target" in cli("evaluate", run, file, "--second_rater=Style 2", status=2).err
    alone = rl.evaluate(run, file, data={"target_column": "Style"})
    assert alone["rmse"] == pytest.approx(result["targets"]["Style"]["rmse"])


def test_classes_are_measured_by_subgroup_too(trained):
    run, new = trained("discourse"), tiny.rated_spans(seed=1)
    result = rl.evaluate(run, new, by="discourse_type")
    assert {name: own["log_loss"] for name, own in result["by"]["discourse_type"].items()} == pytest.approx(
        result["log_loss_by_type"]
    )


def test_a_report_names_its_data_and_includes_new_rows(on_rubric, cli, backbone, tmp_path):
    run, new = on_rubric("probe"), tiny.rated_essays(40, seed=1)
    new.replace({"school": {"South": MARKUP}}).to_excel(file := tmp_path / "new.xlsx", index=False)
    asked = ["--by=school", "--second_rater=Ideas 2", "--second_rater=Style 2"]
    cli("report", run, "--evaluate", file, *asked, "--out", tmp_path / "r.html")
    found = tables(page := open_page(tmp_path / "r.html"))
    facts = {row["what"]: row["is"] for row in found["The model"]}
    assert (
        facts["backbones"] == backbone().name
        and "Style (low, mid, high)" in facts["targets"]
        and "90 rows" in facts["data"]
    )
    result, first = rl.evaluate(run, file), found["Agreement with the human ratings"][0]
    assert first["QWK"].startswith(f"{result['targets']['Ideas']['qwk']:.3f}\n(")
    assert f"{MARKUP} *" in [row["subgroup"] for row in found["By school"]]
    assert sum(int(row[level]) for row in found["Confusion matrix: Style"] for level in tiny.LEVELS) == 32
    assert f"{run.metrics['targets']['Style']['qwk']:.3f}\n(" in page.text
