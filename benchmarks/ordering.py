"""How well models, and Flesch reading ease, order texts from outside their domain by level."""

import argparse

import pandas as pd

import readability_lightning as rl
from readability_lightning.data.formulas import readability_formulas

LEVELS = ["ele", "int", "adv"]
"""Easiest first."""


def flesch(texts):
    return readability_formulas(texts.tolist())["flesch"].set_axis(texts.index)


def in_order(table, ease):
    """For each article, whether every version is rated easier than the next."""
    by_level = table.assign(ease=ease).pivot(index="article", columns="level", values="ease")[LEVELS]
    return (by_level.diff(axis=1).iloc[:, 1:] < 0).all(axis=1)


def halves(articles, passages):
    """Every second article by name, and passage by id. The first halves chose how `auto` reads long texts."""
    names, passages = sorted(articles["article"].unique()), passages.sort_values("id")
    return [(articles[articles["article"].isin(names[half::2])], passages[half::2]) for half in (0, 1)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.ordering", description=__doc__)
    parser.add_argument("articles", help="A CSV file with the columns article, level (ele, int, adv) and excerpt.")
    parser.add_argument("passages", help="A Parquet file with the columns id, text and cefr.")
    parser.add_argument("models", nargs="+", help="Runs or exports, whose higher scores are easier.")
    options = parser.parse_args()
    articles, passages = halves(pd.read_csv(options.articles), pd.read_parquet(options.passages))[1]
    for name in [*options.models, "Flesch reading ease"]:
        by_article, by_passage = (
            rl.load(name).predict(texts)["score"] if name in options.models else flesch(texts)
            for texts in (articles["excerpt"], passages["text"])
        )
        right, spearman = in_order(articles, by_article), -by_passage.corr(passages["cefr"].rank(), "spearman")
        print(f"{name}: {right.sum()} of {len(right)} articles in order; Spearman {spearman:.3f} with the CEFR level")
