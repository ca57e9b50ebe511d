import pytest

from readability_lightning import UserError
from readability_lightning.core.settings import DataSettings
from readability_lightning.data.labelled import read_labelled
from readability_lightning.data.tables import read_table
from readability_lightning.tasks import get_task

CLEAN = 'id,text,target\n423112E2,"One, two.\nThree é",1.5\n007,NA,-2\n'


def read(tmp_path, content):
    (tmp_path / "x.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_labelled(get_task("readability"), DataSettings(path=str(tmp_path / "x.csv")))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("id,text,target", " ID,Text ,TARGET"),
        "\n" + CLEAN + ",,\n\n",
        'id;text;target\n423112E2;"One, two.\nThree é";1.5\n007;NA;-2\n',
        "id\ttext\ttarget\n423112E2\tOne,  two. Three é\t1.5\n007\tNA\t -2\n",
    ],
)
def test_saved_forms_read_alike_and_ids_stay_text(tmp_path, content):
    data = read(tmp_path, content)
    assert data.corpus.units["id"].tolist() == ["423112E2", "007"]
    assert data.corpus.texts == ["One, two. Three é", "NA"]
    assert data.true.tolist() == [[1.5], [-2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
        ("", "column names and at least one row"),
        (CLEAN + "8,a,b,1\n", "line 5: 4 cells"),
        (CLEAN + '8,"open,1\n', "line 5.*quotation marks"),
        (CLEAN + "8,a,hard\n", "line 5: 'hard' in column 'target' is not a number"),
        (CLEAN + "8,a,inf\n", "not a number"),
        (CLEAN + "8, ,1\n", "line 5, id '8': the text is empty"),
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


def test_rows_without_a_label_are_left_out_and_named(tmp_path, caplog):
    data = read(tmp_path, CLEAN + "later,a,\n")
    assert (len(data.corpus), data.unlabelled) == (2, ["later"])
    assert "'later'" in caplog.text
