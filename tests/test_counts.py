"""The `features` kind of run, and the counts and n-grams that it reads."""

import threading

import numpy as np
import pandas as pd
import pytest
import tiny
import wordfreq
from processes import finish, start
from safetensors.numpy import load_file
from sklearn.feature_extraction.text import TfidfVectorizer

import readability_lightning as rl
from readability_lightning.data.counts import count
from readability_lightning.data.words import Tokens, find_language, frequencies
from readability_lightning.kinds.features import model, ridges
from readability_lightning.kinds.features.model import Model
from readability_lightning.kinds.features.ngrams import Vocabulary, hashed
from readability_lightning.learners import perceptron, trees

LANGUAGES = {
    "en": "The children went to the park, and it was a good day for all of them.",
    "de": "Die Kinder sind in den Park gegangen, und es war ein guter Tag für sie.",
    "ru": "Дети пошли в парк, и это был хороший день для них, но не для нас.",
    "hi": "बच्चे पार्क में गए और यह उनके लिए एक अच्छा दिन है, पर हम घर में हैं।",
    None: "Zxqv blorf grmpl tzzk wubba.",
}


@pytest.fixture(scope="module")
def counted(recipe, tmp_path_factory):
    """For each task, a run on the folds of `trained`."""
    home = tmp_path_factory.mktemp("features")
    return {
        task: rl.features(recipe(task)[1], out=home / task, overrides={"data.holdout": 0.1}) for task in tiny.TABLES
    }


def test_counts_equal_those_made_by_hand():
    texts = ["The cat sat, and the cat ran. i don't know!", "", "Jurisdiction 42"]
    first, empty, last = count(texts, Tokens.of(texts), frequencies("en")).to_dict("records")
    words = ["the", "cat", "sat", "and", "the", "cat", "ran", "i", "don't", "know"]
    expected = {
        "log words": np.log(11),
        "log sentences": np.log(3),
        "log distinct words": np.log(9),
        "letters a word": 3.1,
        "commas a word": 0.1,
        "share of lower-case i": 0.1,
        "share of lower-case sentence starts": 0.5,
        "share of fresh words": 0.8,
        "word frequency": np.mean([wordfreq.zipf_frequency(word, "en") for word in words]),
        "Flesch reading ease": 206.835 - 1.015 * 5 - 84.6,
    }
    assert {name: first[name] for name in expected} == pytest.approx(expected, abs=0.005)
    assert np.isfinite(list(empty.values())).all()
    assert (last["syllables a word"], last["share of numbers"]) == (2.5, 0.5)


def test_ngrams_are_weighted_as_scikit_learn_does():
    texts = [text.replace(".", " ") for text in tiny.rated_texts()["excerpt"]]
    counts = hashed(Tokens.of(texts), len(texts))
    ours = Vocabulary.learn(counts, np.arange(len(texts))).weigh(counts)
    theirs = TfidfVectorizer(ngram_range=(1, 2), min_df=3, sublinear_tf=True, token_pattern=r"\w+").fit_transform(texts)
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_language_is_found(language):
    assert find_language([LANGUAGES[language]]) == language


def test_words_keep_their_vowel_signs_and_unspaced_scripts_are_split():
    assert Tokens.of(["बच्चे गए, 孩子们ok"]).distinct == ["बच्चे", "गए", ",", "孩", "子", "们", "ok"]


@pytest.mark.parametrize("task", tiny.TABLES)
def test_it_learns_and_each_row_is_predicted_by_the_fold_that_left_it_out(task, counted, trained):
    run, table = counted[task], tiny.TABLES[task]()
    scorer, result = rl.load(run), rl.evaluate(run, table)
    assert result[run.target.metric] < 0.5 * result["baseline"]
    assert run.folds.equals(trained(task).folds)
    rows = (run.folds["fold"] == 1).to_numpy()
    expected = run.oof.query("fold == 1")[run.target.columns]
    np.testing.assert_allclose(scorer.values(scorer.read(table[rows], {}), 1), expected, atol=1e-5)


@pytest.mark.parametrize("task", tiny.TABLES)
def test_no_label_of_a_fold_or_of_the_hold_out_reaches_its_predictions(task, counted, recipe, tmp_path):
    run, table = counted[task], tiny.TABLES[task]()
    label, hidden = "target" if "target" in table else "discourse_effectiveness", run.folds["fold"].isin([1, -2])
    table.loc[hidden, label] = table[label][hidden].to_numpy()[::-1]
    other = rl.features(recipe(task)[1], table, out=tmp_path, overrides={"data.folds_file": run.path / "folds.csv"})
    before, after = (each.oof.query("fold == 1")[run.target.columns] for each in (run, other))
    pd.testing.assert_frame_equal(before, after)


def test_a_perceptron_on_spans_learns_without_a_leak_and_is_saved_and_exported(recipe, tmp_path, monkeypatch):
    monkeypatch.setattr(perceptron, "LEAST_ROWS", 0)
    monkeypatch.setattr(perceptron, "BATCHES", [16] * 6)
    monkeypatch.setattr(trees, "MOST_ROUNDS", 1)
    monkeypatch.setattr(model, "_start_inputs", lambda _, outputs: 0 * outputs[0])  # so the rest can learn nothing
    table, columns = tiny.rated_spans(), list(tiny.CLASSES)
    run = rl.features(recipe("discourse")[1], table, out=tmp_path / "run")
    assert run.metrics["log_loss"] < 0.5 * run.metrics["baseline"]
    rows, scorer = (run.folds["fold"] == 1).to_numpy(), rl.load(run)
    expected = run.oof.query("fold == 1")[columns]
    np.testing.assert_allclose(scorer.values(scorer.read(table[rows], {}), 1), expected, atol=1e-5)
    export = rl.export(run, out=tmp_path / "export")
    np.testing.assert_allclose(rl.load(export).predict(table)[columns], scorer.predict(table)[columns], atol=1e-6)

    table.loc[rows, "discourse_effectiveness"] = table["discourse_effectiveness"][rows].to_numpy()[::-1]
    same_folds = {"data.folds_file": run.path / "folds.csv"}
    other = rl.features(recipe("discourse")[1], table, out=tmp_path / "other", overrides=same_folds)
    pd.testing.assert_frame_equal(other.oof.query("fold == 1")[columns], expected)

    for damaged in (run, export):
        (damaged.path / "fold-1/perceptron.safetensors").unlink()
        with pytest.raises(rl.UserError, match=r"perceptron\.safetensors is missing"):
            rl.load(damaged.path).predict(table)


def test_a_score_depends_on_neither_wrapping_nor_the_order_of_rows(counted):
    scorer, table = rl.load(counted["discourse"]), tiny.rated_spans(4, seed=1)
    expected = scorer.predict(table)[list(tiny.CLASSES)]
    spaced = table.assign(full_text=table["full_text"].str.replace(" ", "  "))
    for variant in (table.sample(frac=1, random_state=0), spaced):
        pd.testing.assert_frame_equal(scorer.predict(variant)[list(tiny.CLASSES)].sort_index(), expected, atol=1e-6)
    assert "no span type" in scorer.predict(table.assign(discourse_type="Joke"))["problem"][0]


def test_what_only_one_author_wrote_is_not_kept(recipe, tmp_path):
    table = tiny.rated_texts().assign(author=lambda table: table.index // 10)
    for name, secret in {"with": " Quillfeather lives here", "without": ""}.items():
        texts = table["excerpt"].mask(table["author"] == 2, table["excerpt"] + secret)
        rl.features(
            recipe()[1], table.assign(excerpt=texts), out=tmp_path / name, overrides={"data.group_column": "author"}
        )
    kept, expected = (load_file(tmp_path / name / "vocabulary.safetensors")["0.hashes"] for name in ("with", "without"))
    assert kept.tolist() == expected.tolist()
    export = rl.export(tmp_path / "with", out=tmp_path / "export")
    assert [path.name for path in export.path.rglob("*.*") if b"quillf" in path.read_bytes().lower()] == []


def test_it_learns_texts_without_spaces_or_shared_words(tmp_path):
    random = np.random.default_rng(0)
    shares = random.random(80)
    texts = ["".join(random.choice([*"龘靐齉爨人大小山"], 40, p=np.repeat([s, 1 - s], 4) / 4)) for s in shares]
    run = rl.features("readability/cpu", pd.DataFrame({"text": texts, "target": shares}), out=tmp_path / "han")
    assert run.metrics["rmse"] < 0.5 * run.metrics["baseline"]
    unique = pd.DataFrame({"text": [f"a{'b' * size}" for size in range(1, 31)], "target": range(30)})
    run = rl.features("readability/cpu", unique, out=tmp_path / "unique")
    assert run.metrics["rmse"] < 0.5 * run.metrics["baseline"]


@pytest.mark.parametrize("task", tiny.TABLES)
def test_it_blends_stacks_exports_and_reports(task, counted, probed, tmp_path):
    new, columns = tiny.TABLES[task](6, seed=1), counted[task].target.columns
    blend = rl.blend([counted[task], probed(task)], weights="equal", out=tmp_path / "blend")
    stack = rl.stack(blend, out=tmp_path / "stack")
    assert stack.metrics[stack.target.metric] < 0.5 * stack.metrics["baseline"]
    for run in (counted[task], blend):
        export = rl.export(run, out=tmp_path / f"{run.kind}-export")
        np.testing.assert_allclose(*(rl.load(model).predict(new)[columns] for model in (run, export)), atol=1e-4)
    assert "Feature importances" in rl.report([counted[task]], out=tmp_path / "report.html").read_text()


def test_it_explains_sentences_and_spans(counted):
    easy, hard = (" ".join(words).capitalize() + "." for words in (tiny.EASY, tiny.HARD))
    (explanation,) = rl.load(counted["readability"]).explain([f"{easy} {hard} {easy}"], weak="low")
    assert explanation.quote(*explanation.parts[0][:2]) == hard
    scorer = rl.load(counted["discourse"])
    assert len(scorer.explain(tiny.rated_spans(2, seed=1))) == 2


@pytest.mark.parametrize("task", tiny.TABLES)
def test_folds_side_by_side_equal_those_in_turn(task, counted, recipe, tmp_path, monkeypatch):
    together, fit = threading.Barrier(3, timeout=60), Model.fit
    monkeypatch.setattr(Model, "fit", lambda *args: (together.wait(), fit(*args))[1])
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert rl.features(recipe(task)[1], out=tmp_path, overrides={"data.holdout": 0.1}).oof.equals(counted[task].oof)


def test_a_stopped_run_fits_only_what_is_left(counted, cli, recipe, tmp_path, monkeypatch):
    calls, fit = [], Model.fit

    def stopping(*args):
        calls.append(args)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return fit(*args)

    monkeypatch.setattr(Model, "fit", stopping)
    args = ["features", *recipe(), "--data.holdout=0.1", "--out", tmp_path]
    cli(*args, status=130)
    before = rl.Run(tmp_path).manifest.seconds
    assert "Out-of-fold rmse" in cli(*args).out
    assert len(calls) == 4
    assert rl.Run(tmp_path).oof.equals(counted["readability"].oof)
    assert rl.Run(tmp_path).manifest.seconds > before > 0


def test_a_class_that_one_fold_lacks_does_not_make_the_baseline_easy_to_beat(recipe, tmp_path):
    table = tiny.rated_spans()
    table["discourse_effectiveness"] = np.where(table["essay_id"] == "e3", "Effective", "Adequate")
    share = (table["essay_id"] == "e3").mean()
    run = rl.features(recipe("discourse")[1], table, out=tmp_path)
    assert run.metrics["baseline"] < 1.1 * share * np.log(2 * len(table)) + share
    assert "learnt nothing" in run.learnt_nothing


def test_it_teaches_a_student_only_with_a_recipe(counted, cli, tmp_path):
    args = ["pseudo-label", counted["readability"].path, "--pool=sample:readability/new.csv", "--out", tmp_path]
    assert "Name one with --config" in cli(*args, status=2).err


def test_training_and_scoring_import_no_torch(tmp_path):
    script = "import sys; from readability_lightning.cli.main import main\n"
    script += "assert not main(['features', '--config=discourse/demo', '--out', sys.argv[1]])\n"
    script += "assert not main(['score', sys.argv[1], 'sample:discourse/new.csv', '--explain'])\n"
    ((out, _),) = finish(start("-c", script + "print({'torch', 'transformers'} & set(sys.modules))", tmp_path))
    assert out.endswith("set()\n")


@pytest.mark.parametrize("task", ["readability", "discourse"])
def test_a_large_table_trains_its_trees_on_some_rows_and_still_learns(task, recipe, tmp_path, monkeypatch):
    sizes, fit = [], model.Trees.fit
    monkeypatch.setattr(ridges, "ENOUGH_ROWS", 30)
    monkeypatch.setattr(model.Trees, "fit", lambda *args: sizes.append(len(args[1])) or fit(*args))
    run = rl.features(recipe(task)[1], tiny.TABLES[task](300), out=tmp_path)
    assert max(sizes) < 0.2 * len(run.folds)
    assert run.metrics[run.target.metric] < 0.5 * run.metrics["baseline"]
