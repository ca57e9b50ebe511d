import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tiny
from pages import MARKUP, open_page

import readability_lightning as rl
from readability_lightning.data.tables import read_table
from readability_lightning.tasks import get_task


def sentence(words, random):
    return " ".join(random.choice(words, 5)).capitalize() + "."


def planted(length, place):
    """An easy text, and the one hard sentence in it."""
    random = np.random.default_rng([length, place])
    parts = [sentence(tiny.HARD if index == place else tiny.EASY, random) for index in range(length)]
    return " ".join(parts), parts[place]


@pytest.mark.parametrize(("length", "place"), [(2, 0), (5, 2), (8, 7), (40, 0), (40, 23)])
def test_a_hard_sentence_planted_in_an_easy_text_ranks_first(length, place, trained, probed):
    text, hard = planted(length, place)
    for run in (trained(), probed()):
        (explanation,) = rl.load(run).explain([text])
        first = explanation.parts[0]
        assert (text[first.start : first.end], len(explanation.parts)) == (hard, length)
        assert first.value < 0
    last = rl.load(trained()).explain([text], weak="high")[0].parts[-1]
    assert text[last.start : last.end] == hard


def test_effects_are_the_differences_that_leaving_a_sentence_out_makes(trained):
    scorer, (text, _) = rl.load(trained()), planted(4, 1)
    parts = scorer.explain([text])[0].parts
    without = scorer.predict([text[: part.start] + text[part.end :] for part in parts])["score"]
    np.testing.assert_allclose([part.value for part in parts], without.mean() - without, atol=1e-5)


def test_the_weak_end_of_a_scale_is_never_guessed(recipe, cli, tmp_path):
    table = tiny.rated_texts()  # now long words score high: the texts may be harder, or better
    table.assign(target=5 - table["target"]).to_csv(tmp_path / "grades.csv", index=False)
    run, (text, hard) = rl.probe(recipe()[1], tmp_path / "grades.csv", out=tmp_path / "run"), planted(5, 3)
    (explanation,) = rl.load(run).explain([text])
    values = [part.value for part in explanation.parts]
    assert (values, explanation.quote(*explanation.parts[-1][:2])) == (sorted(values), hard)
    assert rl.load(run).explain([text], weak="high")[0].notes == {0: hard}
    assert rl.load(run).explain([text], weak="low")[0].parts == explanation.parts

    (tmp_path / "draft.txt").write_text(text)
    shown = cli("score", run.path, tmp_path / "draft.txt", "--explain").out
    lowering, raising = shown.split("Raises the score:")
    assert ("Lowers the score:" in lowering, hard in lowering, hard in raising) == (True, False, True)
    assert not re.search("weak|hard|easi|strong", shown)


def test_parts_are_found_in_the_users_own_text(trained):
    text, hard = planted(4, 2)
    written = "<p class='a'>\ufeff" + text.replace(" ", "&nbsp;", 3).replace(hard, f"</p><p>[{hard}](a.md)") + "</p>"
    plain, marked_up = rl.load(trained()).explain([text, written])
    assert marked_up.text == written
    assert [marked_up.quote(*part[:2]).replace("&nbsp;", " ") for part in marked_up.parts] == [
        plain.quote(*part[:2]) for part in plain.parts
    ]
    assert [part.value for part in marked_up.parts] == pytest.approx([part.value for part in plain.parts], abs=1e-5)


SPANS = ["research proves cat dog research.", "big red\n\ndunno hat stuff dunno.", "okay maybe okay sun."]
ESSAY = pd.DataFrame({"essay_id": "e", "essay": f"{MARKUP} {' '.join(SPANS)}", "text": SPANS, "type": "Claim"})


def test_a_weak_span_ranks_first(trained, probed, tmp_path):
    mix = rl.blend([trained("discourse"), probed("discourse")], out=tmp_path, weights="equal")
    for run in (trained("discourse"), mix):
        (explanation,) = rl.load(run).explain(ESSAY)
        first = explanation.parts[0]
        assert explanation.text[first.start : first.end] == SPANS[1]
        assert first.value == pytest.approx(rl.load(run).predict(ESSAY)["Ineffective"][1])
        assert (first.caption, sorted(explanation.missing)) == ("Claim, Ineffective", ["Evidence", "Lead"])
    assert rl.load(mix).explain(ESSAY, weak="effective")[0].notes[0] == "1. most likely Effective"


def test_spans_are_found_in_the_users_own_essay(trained):
    essay = "<h1>&quot;Cat&quot;</h1>" + " ".join(SPANS).replace("dunno", "<b>dun\xadno</b>")
    (explanation,) = rl.load(trained("discourse")).explain(ESSAY.assign(essay=essay))
    first = explanation.parts[0]
    assert explanation.text == essay
    assert essay[first.start : first.end] == SPANS[1].replace("dunno", "<b>dun\xadno</b>")


def test_the_lowest_of_numbered_classes_is_not_called_weak():
    task, values = get_task("discourse"), np.array([[0.1, 0.9], [0.8, 0.2], [0.4, 0.6]])
    corpus = task.read(read_table(ESSAY), task.data_settings(), labelled=False)
    model = SimpleNamespace(target=SimpleNamespace(columns=["1", "2"]), usual_types=[])
    (neutral,), (named,) = (task.explain(corpus, values, model, weak) for weak in (None, "2"))
    listed = [(heading, [part.value for part in parts]) for heading, parts in neutral.highlights()]
    assert listed == [("likely 1", [0.8]), ("unlikely 1", [0.1, 0.4])]
    assert [(heading, len(parts)) for heading, parts in named.highlights()] == [("look at these first", 2)]


def test_the_terminal_and_a_table_give_the_gist(trained, cli, tmp_path):
    text, hard = planted(6, 4)
    pd.DataFrame({"id": ["a", "b"], "text": [text, ""]}).to_csv(tmp_path / "new.csv", index=False)
    lines = cli("score", trained().path, tmp_path / "new.csv", "--explain").out.splitlines()
    assert next(line for line in lines if line.strip().startswith("-")).endswith(hard)
    assert "  Not scored: the text is empty." in lines
    assert rl.score(trained(), [tmp_path / "new.csv"], explain=True)["explanation"].tolist() == [hard, ""]
    assert "low or high" in cli("score", trained().path, tmp_path / "new.csv", "--weak=hard", status=2).err


def test_the_page_holds_each_text_whole_and_colours_the_worst_part_most(trained, cli, tmp_path):
    text, hard = planted(6, 2)
    drafts = pd.DataFrame({"id": ["a", MARKUP], "text": [text.replace(". ", ".\n\n", 1), f"Cat {MARKUP}"]})
    for task, table, texts, worst in [
        ("readability", drafts, drafts["text"], hard),
        ("discourse", ESSAY, ESSAY["essay"][:1], SPANS[1]),
    ]:
        table.to_csv(tmp_path / "new.csv", index=False)
        cli("score", trained(task).path, tmp_path / "new.csv", "--explain", "--out", tmp_path / "page.html")
        shown = open_page(tmp_path / "page.html").select(".text")
        labels = [label.extract().text for label in shown[0].select(".label")]
        assert task == "readability" or labels[1] == "1 ▸ Claim, Ineffective "
        assert [paragraph.text for paragraph in shown] == texts.tolist()
        spans = shown[0].select(".lower") or shown[0].select(".span")[1:2]
        darkest = max(span["style"] for span in spans)
        assert "".join(span.text for span in spans if span["style"] == darkest) == worst
