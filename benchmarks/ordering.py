"""How often a model, and Flesch reading ease, put the versions of a OneStopEnglish article in their order."""

import argparse
import re

import pandas as pd

import readability_lightning as rl
from readability_lightning.data.prose import sentences

LEVELS = ["ele", "int", "adv"]
"""Easiest first."""


def syllables(word):
    """Groups of vowels, less a silent ending."""
    return max(1, len(re.findall("[aeiouy]+", re.sub(r"(?<![^aeiouy]l)e$|(?<![td])ed$|(?<![scxzgh])es$", "", word))))


def flesch(text):
    words = re.findall("[a-z]+", text.lower())
    return 206.835 - 1.015 * len(words) / len(sentences(text)) - 84.6 * sum(map(syllables, words)) / len(words)


def in_order(table, ease):
    """For each article, whether every version is rated easier than the next."""
    by_level = table.assign(ease=ease).pivot(index="article", columns="level", values="ease")[LEVELS]
    return (by_level.diff(axis=1).iloc[:, 1:] < 0).all(axis=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.ordering", description=__doc__)
    parser.add_argument("model", help="A run or an export, whose higher scores are easier.")
    parser.add_argument("articles", help="A CSV file with the columns article, level (ele, int, adv) and excerpt.")
    options = parser.parse_args()
    articles = pd.read_csv(options.articles)
    ours = in_order(articles, rl.load(options.model).predict(articles)["score"])
    formula = in_order(articles, articles["excerpt"].map(flesch))
    # Some versions lost their ligatures, as in "nancial gures".
    intact = articles["excerpt"].str.contains("fi").groupby(articles["article"]).all()
    for name, right in {options.model: ours, "Flesch reading ease": formula}.items():
        print(f"{name}: {right.sum()} of {len(right)} articles; {right[intact].sum()} of {intact.sum()} intact ones")
