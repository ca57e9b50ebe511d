"""Which rows, columns and files are the data."""

import pandas as pd
import pytest
import tiny
import xlsxwriter

import readability_lightning as rl
from readability_lightning.data.labelled import read_labelled
from readability_lightning.data.tables import read_table
from readability_lightning.scoring.inputs import read_like
from readability_lightning.scoring.outputs import check_output
from readability_lightning.tasks import get_task

KNOWN = {"id", "text", "target"}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return folder


def cells(tmp_path, content):
    return read_table(write(tmp_path, {"x.csv": content}) / "x.csv", KNOWN).cells


@pytest.mark.parametrize(
    ("above", "below", "note"),
    [
        ('Id,Say more,How easy?\n"{""ImportId"":""_id""}",,\n', "", "skipped line 2 and line 3 below the column names"),
        ("ID,Text,How easy?\n", "", "skipped line 2 below"),
        (",Open-Ended Response,Response\n", "", "skipped line 2 below"),
        (",-,(points)\n", "", "skipped line 2 below"),
        ("", "Total,,3\nAverage,,1.5\n", "skipped line 4 and line 5 as totals"),
    ],
)
def test_further_headers_and_totals_are_skipped_with_a_note(above, below, note, tmp_path, caplog):
    table = cells(tmp_path, f"id,text,target\n{above}a,the cat,1\nb,the dog,2\n{below}")
    assert table.to_numpy().tolist() == [["a", "the cat", "1"], ["b", "the dog", "2"]]
    assert caplog.text.count(note) == 1


@pytest.mark.parametrize("body", ["a,text,1\nb,the dog,2", ",the cat,1\n,total,2", "a,the cat,1\nmean,,2\nb,dog,3"])
def test_data_that_resembles_them_is_kept(body, tmp_path):
    assert len(cells(tmp_path, f"id,text,target\n{body}")) == body.count("\n") + 1


@pytest.mark.parametrize(
    "content",
    [
        'id,text,target\na,Fine,1\nb,"Open here,2\nc,Lost,3\nd,Shut here",4\n',
        'text;target\r\nFine;1\r\n"Open, here;2,5\r\nShut here";4\r\n',
        'id,text\na,Fine\nb,"Open here\nc,Lost\nd,Shut here"\n',
    ],
)
def test_a_stray_quote_that_swallows_rows_is_named(content, tmp_path):
    with pytest.raises(rl.UserError, match="line 3: a quotation mark opens a cell"):
        cells(tmp_path, content)


@pytest.mark.parametrize("text", ["Dear Sir\nYes, I do", "Why?\nNo,never", "It cost\n\n5,000 dollars", "(Lee,1)\n"])
def test_a_text_of_several_lines_is_no_stray_quote(text, tmp_path):
    for row in ({"id": "e1", "text": text}, {"text": text, "target": 3}):
        assert cells(tmp_path, pd.DataFrame([row]).to_csv(index=False))["text"].tolist() == [text]


def test_a_merged_cell_belongs_to_each_row_that_it_covers(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "x.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("C2:E3", "Text")
        sheet.merge_range("C4:C5", "id")
        sheet.merge_range("D4:D5", "text")
        sheet.write_column("E4", ["About", "target"])
        sheet.merge_range("E6:E8", 1)
        sheet.merge_range("C10:C11", "e")  # a tall row
        sheet.write_column("C6", list("abcd"))
        sheet.write_column("D6", ["cat", "dog", "sun", "hat", "mom"])
        sheet.write_row("C12", ["f", "run", 2])
    table = read_table(tmp_path / "x.xlsx", KNOWN).cells
    assert list(table) == ["id", "text", "target"]
    assert table["id"].tolist() == list("abcdef")
    assert table["target"].tolist() == ["1", "1", "1", "", "", "2"]


def test_two_candidate_columns_need_a_choice():
    table = pd.DataFrame({"excerpt": ["The cat..."], "text": ["The cat sat"], "target": 1})
    with pytest.raises(rl.UserError, match=r"'excerpt', 'text', which differ.*\nChoose one with --data.text_column"):
        rl.inspect(table)
    assert rl.inspect(table, data={"text_column": "text"})["words_a_row"]["most"] == 3
    assert rl.inspect(table.assign(excerpt="The cat  sat"))["rows"] == rl.inspect(table.assign(text=""))["rows"] == 1
    assert "--data.target_column" in rl.inspect(table.assign(text="", BT_easiness=2))["cannot_train"]


def test_a_specific_name_comes_before_a_general_one():
    columns = rl.inspect(tiny.rated_spans().assign(text="other", essay=7, label=1))["columns"]
    assert {"discourse_text", "full_text", "discourse_effectiveness"} <= set(columns.values())


def test_a_folder_is_read_with_its_subfolders(tmp_path):
    names = ["a.md", "a.txt", "b.md", "week 2/a.txt", "week 2/late/c.TXT"]
    write(tmp_path, {name: name for name in [*names, ".git/d.txt"]})
    (tmp_path / "week 2/back").symlink_to(tmp_path)
    table = read_table(tmp_path).cells
    assert table["text"].tolist() == names
    assert table["id"].tolist() == ["a.md", "a", "b", "week 2/a", "week 2/late/c"]
    for name in ("b.md", "week 2/a.txt", "week 2/scores.txt"):
        with pytest.raises(rl.UserError, match="is an input"):
            check_output(tmp_path / name, [], [tmp_path])


def test_a_data_sets_folder_is_trained_on_but_not_scored(trained, cli, tmp_path, caplog):
    table, task = "id,text,target\na,cat,1\nb,dog,2\n", get_task("readability")
    write(tmp_path, {"train.csv": table, "test.csv": table, "train/e.txt": "essay", "README.md": "About"})
    assert "'test.csv', 'train', 'train.csv'" in cli("score", trained().path, tmp_path, status=2).err
    with pytest.raises(rl.UserError, match="Name the table or subfolder"):
        rl.load(trained()).predict(tmp_path)
    assert read_like(task, trained().data_settings(task), tmp_path, {}, False, "pool_data").texts == ["cat", "dog"]
    assert "its train.csv is read" in caplog.text
    assert rl.evaluate(trained(), tmp_path)["rows"] == rl.inspect(tmp_path)["rows"] == 2
    write(tmp_path, {"notes.txt": "cat"})
    assert read_labelled(task, task.data_settings(path=str(tmp_path))).corpus.texts == ["cat", "dog"]
