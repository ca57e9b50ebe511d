import io
import json
import sys
import textwrap
import zipfile

import numpy as np
import pandas as pd
import pytest
import tiny
from saved import FORMS

import readability_lightning as rl
from readability_lightning import UserError
from readability_lightning.data.labelled import read_labelled
from readability_lightning.data.prose import paragraph_breaks, sentences, unwrapped
from readability_lightning.data.tables import read_table
from readability_lightning.data.text import MAX_BYTES, MAX_CHARACTERS
from readability_lightning.tasks import get_task

CLEAN = 'id,text,target\n423112E2,"One, two.\nThree é",1.5\n007,NA,-2\n'


def read(tmp_path, content, name="x.csv", task="readability", **settings):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_labelled(get_task(task), get_task(task).data_settings(path=str(tmp_path / name), **settings))


def awkward(task):
    """Rows whose cells hold delimiters, quotation marks, line breaks and accents."""
    table, extra = tiny.TABLES[task](6, seed=1), ' "Café"; it’s 5 €,\n\nNA\tend'
    if task == "discourse":
        return table.assign(full_text=table["full_text"] + extra)
    return table.assign(excerpt=table["excerpt"] + extra, id=["007", "423112E2", "1,5", "NA", "1.0", "é"]).round(9)


@pytest.mark.parametrize("task", tiny.TABLES)
def test_every_saved_form_trains_and_scores_as_the_clean_one(task, trained, tmp_path):
    table, scorer = awkward(task), rl.load(trained(task))
    clean, scores = read(tmp_path, table.to_csv(index=False), task=task), scorer.predict(table)
    assert scores.iloc[:, 0].tolist() == table.iloc[:, 0].tolist() == clean.corpus.units["id"].tolist()
    assert 'Café"; it’s 5 €' in clean.corpus.written[0]
    for name, save in FORMS.items():
        data = read(tmp_path, save(table), name, task)
        assert [text.split() for text in data.corpus.texts] == [text.split() for text in clean.corpus.texts], name
        for column in ("id", "document", "always_train"):
            assert data.corpus.units[column].tolist() == clean.corpus.units[column].tolist(), name
        assert np.array_equal(data.true, clean.true), name
        assert (data.target, [kind.title() for kind in data.kinds]) == (clean.target, clean.kinds), name
        assert scorer.predict(tmp_path / name).equals(scores), name


@pytest.mark.parametrize("name", ["windows.csv", "second-sheet.xlsx"])
def test_a_saved_form_trains_the_same_model(name, fit, tmp_path):
    table = tiny.rated_texts().round(9).rename(columns={"target": "BT_easiness", "standard_error": "s.e."})
    (tmp_path / name).write_bytes(FORMS[name](table))
    expected = fit("--trainer.max_steps=3", out="clean").oof
    actual = fit("--trainer.max_steps=3", "--data.path", tmp_path / name).oof
    pd.testing.assert_frame_equal(actual, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (b"Hello, cat.\nGoodbye, dog.\n", ["Hello, cat.\nGoodbye, dog.\n"]),
        (b'"Cat," he said', ['"Cat," he said']),
        (b"text\ncat, dog\nsun; hat\n", ["cat, dog", "sun; hat"]),
        *((FORMS[name](pd.DataFrame({"id": ["a", "b"], "text": ["cat", "dög"]})), ["cat", "dög"]) for name in FORMS),
    ],
    ids=range(3 + len(FORMS)),
)
def test_standard_input_is_a_table_or_one_text(content, texts, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert read_table("-", {"id", "text"}).find("text").tolist() == texts


def test_a_piped_table_with_other_names_is_not_taken_for_prose(trained, cli, recipe, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"name,body\na,cat dog\n")))
    assert "'name', 'body'" in cli("score", trained().path, "-", status=2).err
    assert "Save it first" in cli("fit", *recipe(), "--data.path=-", "--out", tmp_path / "run", status=2).err


def test_a_folder_of_texts_in_any_encoding(tmp_path, caplog):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        (tmp_path / f"{encoding}.txt").write_bytes("Text\n\tIt’s a café.".encode(encoding))
    (tmp_path / "draft.rtf").touch()
    assert set(read_table(tmp_path).cells["text"]) == {"Text\n\tIt’s a café."}
    assert "cp1252.txt is not UTF-8" in caplog.text
    assert "skipped 1 files that are not .txt, .md, .docx, .odt, .pdf or .html: 'draft.rtf'" in caplog.text
    assert len(read_table(tmp_path / "utf-16.txt", {"text"}).cells) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-be"])
def test_a_first_accent_far_into_a_file_decides_its_encoding(encoding, tmp_path):
    rows = [
        "\ufeff" * (encoding == "utf-16-be") + "text",
        *["a" * 999] * 1100,
        *[("€°é" if encoding == "cp1252" else "€😊😊") * 333] * 1100,
    ]
    (tmp_path / "x.csv").write_bytes("\n".join(rows).encode(encoding))
    assert read_table(tmp_path / "x.csv").cells["text"].tolist() == rows[1:]


def test_numbers_as_ids_stay_as_written(tmp_path):
    lines = '{"id": 12345678901234567890, "text": "a", "target": 1}\n{"target": 2.5, "id": 1.10, "text": "b"}'
    assert read(tmp_path, lines, "x.jsonl").corpus.units["id"].tolist() == ["12345678901234567890", "1.10"]
    book = FORMS["plain.xlsx"](pd.DataFrame({"id": [411, 412], "text": ["a", "b"], "target": [1, 2]}))
    assert read(tmp_path, book, "x.xlsx").corpus.units["id"].tolist() == ["411", "412"]


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("x.tsv", 'id\ttext\n1\t"Open\n2\t"Hi," I said\n3\tshut"\n', ['"Open', '"Hi," I said', 'shut"']),
        ("x.tsv", 'id\ttext\n1\t"A ""b""\nc"\n2\td\n', ['A "b"\nc', "d"]),
        ("x.tsv", 'id\ttext\n1\t"A ""b"""\n', ['A "b"']),
        ("x.csv", "Essays,Spring,\nname,text,grade\na,b,1\n", ["b"]),
        ("x.csv", "Text,Chapter 3\nid,text\na,Hello\n", ["Hello"]),
        ("x.csv", "My essays\ntext\na\n", ["a"]),
        ("x.txt", "1.\tOpen it.\n2.\tShut it.", ["1.\tOpen it.\n2.\tShut it."]),
        ("x.txt", "ANNA:\tHello\nBOB:\tHi", ["ANNA:\tHello\nBOB:\tHi"]),
    ],
)
def test_layouts_that_could_be_read_in_two_ways(name, content, texts, tmp_path):
    (tmp_path / name).write_text(content)
    assert read_table(tmp_path / name, {"id", "text"}).find("text").tolist() == texts


@pytest.mark.parametrize(
    "content", ["text,topic\ncat,pets\nText,ID\n", ",text,a,b\n0,Hi,c,d\n1,Bye,text,id\n2,e,f,g\n"]
)
def test_data_that_looks_like_a_header_drops_no_row(content, tmp_path):
    (tmp_path / "x.csv").write_text(content)
    with pytest.raises(UserError, match="line 1 and line 3"):
        read_table(tmp_path / "x.csv", {"id", "text"})


def test_nested_json_is_no_text(tmp_path):
    with pytest.raises(UserError, match="an object for each row"):
        read(tmp_path, tiny.rated_texts().to_json(), "x.json")
    with pytest.raises(UserError, match=r"text \(nested\)"):
        read(tmp_path, '{"text": ["a", "b"], "target": 1}', "x.jsonl")


def test_three_decimals_follow_the_delimiter(tmp_path):
    assert read(tmp_path, "text;target\na;3,667\nb;4\n").true.tolist() == [[3.667], [4]]
    assert read(tmp_path, "text,target\na,3.667\nb,−4\n").true.tolist() == [[3.667], [-4]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\x1f\x8b\x08\0\0", "NUL bytes"),
        (b"%PDF-1.4", "is a PDF"),
        (b"PK\3\4 cut short", "not a workbook"),
        (b"PAR1 cut short", "not readable Parquet"),
        ('text,target\na,"1,200"\nb,"1,300"\n', "line 2: '1,200'.*thousands separator"),
        ("text;target\na;950\nb;1.200\n", "line 3: '1.200'.*thousands separator"),
        ("name,body\na,b\n", "Its columns are 'name', 'body'.\nChoose one with --data.text_column"),
        ("", "column names and at least one row"),
        (CLEAN + "8,a,b,1\n", "line 5: 4 cells"),
        (CLEAN + '8,"open,1\n', "line 5.*quotation marks"),
        (CLEAN + "8,a,hard\n", "line 5: 'hard' in column 'target' is not a number"),
        (CLEAN + "8,a,inf\n", "not a number"),
        (CLEAN + "007,a,1\n", "repeats the id '007'"),
        ("text,Text,target\na,b,1\n", "2 columns named 'text'"),
        ("text,target\na,1\nb,1\n", "nothing to learn"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content)


def test_an_empty_cell_in_a_single_column_keeps_its_row(tmp_path):
    (tmp_path / "x.csv").write_text('text\nA\n""\n\nB\n\n')
    assert read_table(tmp_path / "x.csv").cells["text"].tolist() == ["A", "", "", "B"]


def test_rows_without_a_label_or_a_text_are_left_out_and_named(tmp_path, caplog):
    data = read(tmp_path, CLEAN + "later,a,\nabsent,b,NA\nblank, ,3\n")
    assert (len(data.corpus), data.unlabelled, data.textless) == (2, ["later", "absent"], ["blank"])
    assert "2 rows without a label: 'later', 'absent'" in caplog.text
    assert "1 rows without a text: 'blank'" in caplog.text


def test_input_past_a_limit_is_refused(tmp_path):
    long = "a " * (MAX_CHARACTERS // 2 + 1)
    files = {"x.txt": long, "x.csv": f"text\n{long}", "x.jsonl": json.dumps({"text": long})}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    for source in [[long], *(tmp_path / name for name in files)]:
        with pytest.raises(UserError, match="over 5,000,000 characters"):
            read_table(source)
    with (tmp_path / "x.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)  # sparse
    with zipfile.ZipFile(tmp_path / "x.xlsx", "w") as archive:
        archive.writestr("sheet.xml", "")
        archive.infolist()[0].file_size = 3 * 10**9
    for name in ("x.csv", "x.xlsx"):
        with pytest.raises(UserError, match="GB, which is the limit"):
            read_table(tmp_path / name)


PARAGRAPHS = [
    "The well-known cat--a big red one--sat in the sun with a hat, and the half-asleep dog did run to its mom. Okay.",
    "Notwithstanding the jurisdiction, a self-evident paradigm -- heretofore thermodynamic -- proves the research.",
]


@pytest.mark.parametrize("task", tiny.TABLES)
def test_a_score_does_not_depend_on_layout(task, trained):
    essays = ["\n\n".join(PARAGRAPHS), "\r\n".join("\t" + paragraph for paragraph in PARAGRAPHS)]
    essays += [
        "\r\n\r\n".join(textwrap.indent(textwrap.fill(p, width), "  ") for p in PARAGRAPHS) for width in range(18, 40)
    ]
    essays += ["\n".join(textwrap.fill(paragraph, 70) for paragraph in PARAGRAPHS)]
    table = pd.DataFrame({"excerpt": essays, "essay": essays, "discourse_text": "sat in the sun", "type": "Claim"})
    scores = rl.load(trained(task)).predict(table.assign(essay_id=table.index)).iloc[:, 1]
    assert np.ptp(scores) < 1e-6
    assert len({unwrapped(essay) for essay in essays}) == 1


def test_wrapping_one_paragraph_makes_no_more():
    assert paragraph_breaks(textwrap.fill(" ".join(PARAGRAPHS), 60)) == set()


def test_sentences():
    text = 'A title\n\nDr. J. Smith paid 3.50 for it. "Why?" she asked. So did I. "Go!" Then,\nhe went. 好。对'
    assert [text[start:end] for start, end in sentences(text)] == [
        *("A title", "Dr. J. Smith paid 3.50 for it.", '"Why?" she asked.', "So did I.", '"Go!"'),
        *("Then,\nhe went.", "好。", "对"),
    ]
