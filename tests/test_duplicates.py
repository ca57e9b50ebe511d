"""Near-duplicates: found, kept in one fold, and left out of pools and measurements."""

import numpy as np
import pandas as pd
import pytest
from recipes import parsed

import readability_lightning as rl
from readability_lightning.data.duplicates import find_near_duplicates
from readability_lightning.data.minhash import signatures, trigrams
from readability_lightning.data.pool import clean_pool
from readability_lightning.kinds.backbone import training as pretraining

WORDS = ["".join(letters) for letters in np.random.default_rng(0).choice(list("abcdefghij"), (5000, 5))]


def prose(count, words, seed=0):
    return [" ".join(row) for row in np.random.default_rng(seed).choice(WORDS, (count, words))]


def edited(text, changes, seed=0):
    words = text.split()
    for place in np.random.default_rng(seed).choice(len(words), changes, replace=False):
        words[place] += "x"
    return " ".join(words)


def sets(texts):
    return find_near_duplicates(texts, np.arange(len(texts)).astype(str))[0]


def test_bands_agree_as_often_as_the_jaccard_similarity_squared():
    def shingles(words):
        return set(zip(words, words[1:], words[2:], strict=False))

    (text,) = prose(1, 300)
    for changes in (0, 10, 40, 150):
        other = edited(text, changes)
        a, b = shingles(text.split()), shingles(other.split())
        _, (first, second) = signatures(list(trigrams([text, other.upper().replace(" ", ",\n")])), bands=2000)
        assert (first == second).mean() == pytest.approx((len(a & b) / len(a | b)) ** 2, abs=0.035)


def test_signatures_stay_those_that_runs_have_stored():
    assert signatures(list(trigrams(["The café was shut, so we left."])), bands=2)[1].tolist() == [
        [3680125616, 4250861897]
    ]


@pytest.mark.parametrize(
    ("words", "draft"),
    [
        (9, lambda text: edited(text, 1)),
        (60, lambda text: f"By a pupil of class 7.\n{text}\nRead more online."),
        (150, lambda text: edited(text, 12)),
        (150, lambda text: text + " " + text[::-1][:600]),
        (150, lambda text: text[450:] + " " + text[:450]),
    ],
    ids=["a typo in a sentence", "added lines", "a second draft", "a longer draft", "moved paragraphs"],
)
def test_a_draft_joins_its_text_and_no_other(words, draft):
    texts = prose(60, words)
    assert sets(texts + list(map(draft, texts))).tolist() == list(range(60)) * 2


def test_a_language_without_spaces():
    texts = ["".join(map(chr, row)) for row in np.random.default_rng(0).integers(0x4E00, 0x5000, (20, 80))]
    assert sets(texts + [text[:30] + "我们" + text[40:] for text in texts]).tolist() == list(range(20)) * 2


@pytest.mark.parametrize("count", [8, 300])
@pytest.mark.parametrize("own_words", [15, 150])
def test_essays_that_quote_one_prompt_are_not_duplicates_but_their_drafts_are(count, own_words):
    (prompt,), answers = prose(1, 200, seed=1), prose(count, own_words)
    essays = [f"{prompt} {answer}" for answer in [*answers, answers[0] + " And that is why I think so, in the end."]]
    assert sets(essays).tolist() == [*range(count), 0]


def test_many_copies_of_one_text_do_not_pass_for_a_prompt():
    *others, text = prose(30, 100)
    texts = [edited(text, 2, seed) for seed in range(50)] + others
    numbers, index = find_near_duplicates(texts, np.arange(len(texts)).astype(str))
    assert numbers.tolist() == [0] * 50 + list(range(1, 30))
    assert index.matches([edited(text, 5), others[0], "", "two words"], {"0"}).tolist() == [True, False, False, False]


@pytest.fixture(scope="module")
def drafts(recipe, tmp_path_factory):
    """Three drafts of each text, with a random label that only memorising can predict."""
    folder, texts = tmp_path_factory.mktemp("drafts"), prose(45, 30)
    labels = np.random.default_rng(0).normal(size=45)
    table = pd.DataFrame({"text": [edited(text, 1, seed) for seed in range(3) for text in texts]})
    table.assign(target=np.tile(labels, 3)).to_csv(folder / "train.csv", index=False)
    return rl.probe(recipe()[1], folder / "train.csv", out=folder / "run"), texts


def test_drafts_share_a_fold_and_inspect_counts_them(drafts):
    run, _ = drafts
    assert (np.ptp(run.folds["fold"].to_numpy().reshape(3, 45), axis=0) == 0).all()
    assert run.metrics["rmse"] > 0.9 * run.metrics["baseline"]
    found = rl.inspect(run.config["data"]["path"])
    assert found["duplicates"] == [[str(row + 45 * draft) for draft in range(3)] for row in range(1, 46)]


def test_evaluate_leaves_out_drafts_of_training_texts_through_every_later_stage(drafts, tmp_path):
    run, texts = drafts
    table = pd.DataFrame({"text": [text + " Read more online." for text in texts[:7]] + prose(5, 30, seed=2)})
    stack = rl.stack(run, out=tmp_path / "stack")
    for model in (run, stack, rl.export(run, out=tmp_path / "export")):
        result = rl.evaluate(model, table.assign(target=range(12)))
        assert (result["rows"], result["left_out"]["trained_on"]) == (5, 7)


def test_pretraining_leaves_out_drafts_of_a_hold_out(drafts, recipe, tmp_path):
    (run, texts), fresh = drafts, prose(4, 30, seed=2)
    held = rl.probe(recipe()[1], run.config["data"]["path"], out=tmp_path / "held", overrides={"data.holdout": 0.2})
    pd.DataFrame({"text": texts + fresh}).to_csv(tmp_path / "pool.csv", index=False)
    options = [f"--data.path={tmp_path / 'pool.csv'}", f"--data.folds_file={held.path / 'folds.csv'}"]
    kept = pretraining.read(parsed(*recipe(), *options), "tokens")
    assert kept == [text for text, fold in zip(texts, held.folds["fold"], strict=False) if fold != -2] + fresh


def test_a_pool_loses_drafts_of_labelled_texts(drafts):
    (run, texts), fresh = drafts, prose(4, 30, seed=2)
    scorer = rl.load(run)
    pool = scorer.read([*(text + " Read more online." for text in texts[:3]), *fresh], {})
    kept, counts = clean_pool(pool, scorer.read_given({}))
    assert (kept.unit_texts(), counts.overlapping_documents) == (fresh, 3)
