"""The metric of Kaggle's Feedback Prize of 2021, on sets of words, from two tables in the layout of a submission."""

import re

import pandas as pd


def f1_by_class(true, predicted):
    def spans(table, name):
        rows = table[table["class"] == name]
        by_essay = {}
        for number, (essay, words) in enumerate(zip(rows["id"], rows["predictionstring"], strict=True)):
            by_essay.setdefault(essay, []).append((number, set(words.split())))
        return by_essay, len(rows)

    scores = {}
    for name in {*true["class"], *predicted["class"]}:
        (truths, true_count), (guesses, guess_count), used = spans(true, name), spans(predicted, name), []
        for essay, own in truths.items():
            for _, words in own:
                shares = {n: (len(words & w) / len(words), len(words & w) / len(w)) for n, w in guesses.get(essay, [])}
                matching = [number for number, both in shares.items() if min(both) >= 0.5]
                if matching:
                    used.append(max(matching, key=lambda number: max(shares[number])))
        missed, false = true_count - len(used), guess_count - len(set(used))
        scores[name] = len(used) / (len(used) + (missed + false) / 2)
    return scores


def in_words(essay, start, end):
    return " ".join(
        str(n) for n, word in enumerate(re.finditer(r"\S+", essay)) if word.end() > start and word.start() < end
    )


def as_submission(table):
    """From spans that stand in their `full_text` in the table's order."""
    rows, ends = [], {}
    for row in table.itertuples():
        start = row.full_text.index(row.discourse_text, ends.get(row.essay_id, 0))
        ends[row.essay_id] = start + len(row.discourse_text)
        rows.append([row.essay_id, row.discourse_type, in_words(row.full_text, start, ends[row.essay_id])])
    return pd.DataFrame(rows, columns=["id", "class", "predictionstring"])
