"""What a reader cannot see is removed, and nothing else."""

import hashlib
import html
import json
import subprocess
import sys
import textwrap
import unicodedata

import pandas as pd
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st

import readability_lightning as rl
from readability_lightning.core.corpus import text_hash
from readability_lightning.data.cleaning import Cleaned, clean
from readability_lightning.data.prose import paragraph_breaks, unwrapped
from readability_lightning.data.tables import read_table
from readability_lightning.tasks import get_task

FIRST = """The café's first floor was difficult to find. "It's a well-known place," I told Mr. Brown."""
SECOND = "Salt & pepper stood on the office table, where 2 < 3 was written."
PLAIN = f"{FIRST}\n\n{SECOND}"
CURLY = PLAIN.replace("'", "’").replace('"It', "“It").replace('"', "”")
PARAGRAPHS = "".join(f'<p style="font: &quot;A&quot;">{html.escape(text)}</p>' for text in (FIRST, SECOND))
FORMS = {
    "curly quotes": CURLY,
    "mojibake": CURLY.encode().decode("latin-1"),
    "mojibake from a Mac": CURLY.encode().decode("mac_roman"),
    "Windows-1252 read as Latin-1": CURLY.encode("cp1252").decode("latin-1"),
    "decomposed": unicodedata.normalize("NFD", PLAIN),
    "ligatures": PLAIN.replace("ffi", "ﬃ").replace("fi", "ﬁ").replace("fl", "ﬂ"),
    "full width": PLAIN.replace("floor", "ｆｌｏｏｒ").replace(",", "，"),
    "invisible": "\ufeff" + PLAIN.replace("ff", "f\xadf").replace(" t", " \u200bt").replace("a", "a\u200d\u2060\x02"),
    "non-breaking": PLAIN.replace("-", "\u2011").replace(". ", ".\xa0"),
    "spreadsheet": PLAIN.replace("\n", "_x000D_\n"),
    "entities": html.escape(CURLY).encode("ascii", "xmlcharrefreplace").decode().replace(". ", ".&nbsp;"),
    "entities twice": html.escape(html.escape(PLAIN)),
    "paragraphs": PARAGRAPHS,
    "escaped paragraphs": html.escape(PARAGRAPHS),
    "line breaks": PLAIN.replace("\n\n", "<br>\n<BR/>").replace("place", "<o:p>pl<i>a</i>ce</o:p>"),
    "page": f"<!DOCTYPE html><head><title>A</title><style>p {{}}</style></head><!-- <p>B</p> -->{PARAGRAPHS}"
    "<div hidden><div>C</div>D</div><script>if (a<b) go()</script><img src='a.png' alt='a > b'>",
    "emphasis": PLAIN.replace("first floor", "***first** floor*").replace("find", "_find_").replace("Salt", "`Salt`"),
    "links": PLAIN.replace("floor", '[**floor**](a_(b).md "C")![D](e.png)').replace("Salt", "[Salt][1]")
    + "\n\n[1]: /f",
    "broken link": PLAIN.replace("place,", "place](https://example.org/a),").replace("Salt", "[Salt"),
    "blocks": f"## {FIRST} ##\n\n---\n\n> {SECOND}\r\n",
    "fence": f"{FIRST}\n=====\n\n```text\n{SECOND}\n```",
    "cut words": PLAIN.replace("office", "off-\nice").replace("well-", "well-\n").replace("diffi", "diffi-\r\n "),
    "soft cuts": PLAIN.replace("office", "off\xad\nice"),
    "capitals": PLAIN.upper(),
}


def paragraphs(text):
    cuts = [0, *sorted(paragraph_breaks(text)), len(text)]
    return [unwrapped(text[cuts[i] : cuts[i + 1]]) for i in range(len(cuts) - 1)]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_cleans_to_the_plain_text_and_maps_back(form):
    cleaned = Cleaned(written := FORMS[form])
    assert paragraphs(cleaned.text) == paragraphs(clean(written)) == [FIRST, SECOND]
    place = (at := cleaned.text.index("pepper"), at + 6)
    own = (at := written.replace("PEPPER", "pepper").index("pepper"), at + 6)
    assert (cleaned.to_written([place]), cleaned.from_written([own])) == ([own], [place])


@pytest.mark.parametrize(
    "text",
    [
        "If a < b and b > c, or a <b and c> d, then x<y. I <3 the <p> tag.",
        "2 * 3 * 4 is 2*3*4, and (a+b)*c*d is not x**2 + y**2. Oh s**t, f**k. A note.* Another.**",
        "snake_case_name, PROPER_NAME and @PERSON1 met <@NUM1</PERSON> at ____ o'clock.",
        "It`s what she didn`t say, and it´s teh end. R&D; AT&T &c. &nothing",
        "Reasons:\n1. one\n2) two\n- three\n* four\n\n    An *indented paragraph.\n\tAnd x\n> 5 [sic] in C:\\*.txt",
        "#1 is ½ of 3 m² — at 20 °C, «bien sûr», in São Paulo.\xa0See <https://example.org/a>.",
        "a well-\nknown, old-\nfashioned, day-to-\nday, pre-\nand post-war Anglo-\nSaxon e-\nbike",
        "[Mum]: Hi!\n\n[Me]: Hello.\n\n[Chorus]:\nHallelujah\nwe sing [1].\n\n[1]: Smith",
        "~~~ My Summer ~~~\nHe [the president](Obama) said f[x](y) = 3.\n\n~~~The End~~~",
        "<Summary>\nIf a<b and c>d, write to <address>\n<Body>",
        "|a|*|b|*|c| is 5!*(3)!*(2) or x^*, y^* ^_^ hi ^_^ https://example.org/__init__.py",
        "> 50% agree.\n\n# of pupils is 30.",
        "NASA and the USA said STOP IT RIGHT NOW, PLEASE.",
        "@CAPS1 @CAPS2 @CAPS3 @CAPS4 " * 9,
        "你好，世界！ می\u200cخواهم 👨\u200d👩\u200d👧 ❤\ufe0f Привет",
    ],
)
def test_plain_text_stays_as_written(text):
    assert clean(text) == text


def test_tables_and_lists_keep_their_words_apart():
    assert clean("<ul><li>a<li>b</ul><table><tr><td>c</td><td>d</td></tr></table>") == "a\n\nb\n\nc d"
    assert clean("|a|b|\n|-|:-:|\n|*c*|d|").split() == ["a", "b", "c", "d"]


def test_a_tag_that_never_closes_hides_nothing():
    assert clean("<b>Note</b>: a <script> runs, and <!-- starts a comment.") == (
        "Note: a <script> runs, and <!-- starts a comment."
    )


def test_a_comparison_amid_html_stays():
    assert clean("<p>If a<b and c>d, <b>stop</b>.</p>") == "If a<b and c>d, stop."


def test_the_writers_own_spelling_decides_a_hyphen():
    assert clean("We co-operate, so co-\noperate.") == "We co-operate, so co-\noperate."
    assert clean("Zorbly met Zorb-\nly.") == "Zorbly met Zorbly."
    assert unwrapped(clean("Il est peut-\nêtre dans la mai-\nson avec elle.")).split()[2::3] == ["peut-être", "maison"]


def test_joining_words_keeps_the_paragraphs_of_a_wrapped_text():
    texts = ["The people of the town went to the river and back again. " * 3 + end for end in ("Yes.", "No.")]
    wrapped = "\n".join(textwrap.fill(text, 50) for text in texts).replace("back\nagain", "back ag-\nain")
    assert "-" in wrapped
    assert paragraphs(clean(wrapped)) == texts


def test_a_long_passage_in_capitals_is_recased_amid_other_text():
    passage = "On Monday I went to the river with my dog. We sat there all day and saw nothing but ducks and boats."
    assert clean(f"The BBC said so. {passage.upper()} That is all, {SECOND}") == (
        f"The BBC said so. {passage} That is all, {SECOND}"
    )
    assert clean("КОШКА СИДЕЛА НА ОКНЕ. ОНА СПАЛА.") == "Кошка сидела на окне. Она спала."


def test_names_in_a_text_in_capitals_keep_their_capitals():
    text = "The U.S. sent McKinley to NASA with John. Arthur's dog Zorbly bit Dr. Green, and I'm glad Zorbly did."
    assert clean(text.upper()) == text


def test_a_text_longer_than_the_parsers_take_at_once():
    cleaned = Cleaned(written := "The **ﬁrst** [café](a.md)&#39;s door. " * 1200)
    assert cleaned.text == "The first café's door. " * 1200
    assert cleaned.to_written([(len(cleaned.text) - 6, len(cleaned.text))]) == [(len(written) - 6, len(written))]


PIECES = ["<p>", "</p>", "<", ">", "<!--", "-->", "&amp;", "*", "**", "_", "`", "[", "]", "](a)", "![", "\\", "#", "|"]
PIECES += ["-", "---", "~~", "\n", "\r", "\r\n", " ", "ab", "ﬁ", "\xad", "\u200b", "Ã©", "\ud800", "_x000D_", "<a:b>"]


@given(st.lists(st.sampled_from(PIECES), max_size=25), st.lists(st.sampled_from(PIECES), max_size=25))
def test_a_word_amid_any_markup_is_whole_or_gone_and_keeps_its_offsets(before, after):
    cleaned = Cleaned(written := "".join([*before, " QZ7 ", *after]))
    assert cleaned.text == clean(written)
    assert len({character in cleaned.text for character in "QZ7"}) == 1
    if (at := cleaned.text.find("QZ7")) >= 0:
        assert cleaned.to_written([(at, at + 3)]) == [(written.index("QZ7"), written.index("QZ7") + 3)]


def test_plain_text_imports_no_parser():
    code = (
        "import sys; from readability_lightning.data.cleaning import clean; clean('A caf\\xe9 \\u2019 a_b\\nx < y.'); "
        "print([name for name in ('ftfy', 'markdown_it', 'wordfreq', 'spylls') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "[]"


def table_of(task, texts):
    if task == "readability":
        return pd.DataFrame({"text": texts})
    return pd.DataFrame({"essay": texts, "text": "Salt & pepper stood on the office table", "type": "Claim"})


@pytest.mark.parametrize("task", tiny.TABLES)
def test_every_form_scores_and_pretrains_as_the_plain_text(task, trained):
    table = table_of(task, [PLAIN, *FORMS.values()])
    scored = rl.load(trained(task)).predict(table).select_dtypes("number")
    assert scored.notna().all(axis=None)
    assert (scored - scored.iloc[0]).abs().max(axis=None) < 1e-4
    texts = get_task(task).read_texts(read_table(table), get_task(task).data_settings())
    assert {unwrapped(text) for text, _ in texts} == {f"{FIRST} {SECOND}"}


def test_a_text_of_markup_alone_has_no_text(trained):
    scored = rl.load(trained()).predict(["<p>&nbsp;</p>", "\xad_x000D_", "![A cat](cat.png)"])
    assert scored["problem"].tolist() == ["the text is empty"] * 3


@pytest.mark.parametrize(
    ("task", "text", "row"),
    [
        ("readability", "<p>It’s <b>so</b>.</p>", ["", "", False, "", "1", 0]),
        ("discourse", "<p>It’s\n<b>so</b>.</p>", ["Claim", "", False, "", "1", 0, 11, 13]),
    ],
)
def test_hashes_are_of_the_text_as_written_as_stored_runs_have_them(task, text, row):
    table = pd.DataFrame({"essay": ["<p>It’s\n<b>so</b>.</p>"], "text": "so", "type": "Claim"})
    table = table if task == "discourse" else pd.DataFrame({"text": table["essay"]})
    corpus = get_task(task).read(read_table(table), get_task(task).data_settings(), labelled=False)
    assert corpus.texts[0].split() == ["It's", "so."]
    assert corpus.text_hashes.tolist() == [hashlib.sha256(b"<p>its<b>so<b><p>").hexdigest()[:16]]
    assert corpus.fingerprint() == hashlib.sha256(json.dumps([[text], [row], [[]]]).encode()).hexdigest()


@given(st.text())
def test_a_hash_is_as_the_run_format_defines_it(text):
    folded = unicodedata.normalize("NFKC", text).casefold()
    kept = "".join(character for character in folded if unicodedata.category(character)[0] not in "PZC")
    assert text_hash(text) == hashlib.sha256((kept or folded).encode()).hexdigest()[:16]
