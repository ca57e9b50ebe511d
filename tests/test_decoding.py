"""Bytes to text."""

import pytest

from readability_lightning import UserError
from readability_lightning.data.tables import read_table
from readability_lightning.data.text import read_text

STORY = (
    "“It’s late,” said the miller’s wife. “We’ll finish the sacks tomorrow – the light won’t last.” She didn’t wait."
)
SHORT = ["It’s", "a café", "two children—both small", "“Hi”", "20°C", "£5", "señor", "naïve", "wait…", "a\xa0b"]
LOOK_ALIKES = ["BM", "OTTO", "GIF89a", "+/v8", "~{a~}", '<meta charset="iso-8859-1">', '<meta charset="utf-16">']


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        (
            "utf-8",
            [
                *SHORT,
                STORY,
                STORY + "\0",
                "Ã©",
                "好",
                *(f"{start} {end}" for start in LOOK_ALIKES for end in ("plain", "é")),
            ],
        ),
        ("cp1252", [*SHORT, STORY]),
        ("mac-roman", [STORY, "Après la fête, le garçon est allé où était sa mère.", "a" * 30_000 + " " + STORY]),
        ("utf-16-le", ["A plain text, with no byte-order mark."]),
        ("cp1251", ["Дети рано утром пошли в школу, а вечером читали книги."]),
        ("gb18030", ["孩子们一大早就去上学了，下午才回家。"]),
    ],
)
def test_text_is_read_as_it_was_written(encoding, texts, tmp_path):
    for text in texts:
        (tmp_path / "x.txt").write_bytes(text.encode(encoding))
        assert read_text(tmp_path / "x.txt") == text


@pytest.mark.parametrize("byte", [0x81, 0x8D, 0x9D])
def test_a_byte_that_windows_does_not_define_loses_no_row(byte, tmp_path):
    rows = [f"The miller’s wife counted {count} sacks." for count in range(9)]
    (tmp_path / "x.csv").write_bytes("\n".join(["text", *rows]).encode("cp1252") + bytes([byte]))
    assert read_table(tmp_path / "x.csv").cells["text"].tolist() == [*rows[:-1], rows[-1] + chr(byte)]


def test_a_change_of_encoding_far_into_a_file_is_named_by_its_line(tmp_path):
    (tmp_path / "x.csv").write_bytes(("text\n" + ("é" * 999 + "\n") * 1100).encode() + b"it\x92s\n")
    with pytest.raises(UserError, match="line 1102: these bytes are not utf-8"):
        read_table(tmp_path / "x.csv")


def test_a_small_file_of_two_encodings_is_announced_and_loses_no_byte(tmp_path, caplog):
    (tmp_path / "x.txt").write_bytes(content := STORY.encode() + b" It\x92s dark.")
    assert len(read_text(tmp_path / "x.txt")) == len(content)
    assert "is not UTF-8" in caplog.text
