import zipfile

import pandas as pd
import pytest
import tiny
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

import readability_lightning as rl
from readability_lightning.data import documents
from readability_lightning.data.cleaning import clean
from readability_lightning.data.documents import read_file

FIRST = "The cat and the big red dog run to the office in the sun, notwithstanding the hat that mom has, & it is glad."
TEXT = f"{FIRST}\n\nThat is a paradigm <b> case."


def write_word(path):
    def run(text, tag="t"):
        return f'<w:r><w:{tag} xml:space="preserve">{text}</w:{tag}></w:r>'

    second = f"{run('That is ')}<w:del>{run('no ', 'delText')}</w:del><w:ins>{run('a ')}</w:ins>"
    second += f"<w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden </w:t></w:r><w:fldSimple>{run('paradigm')}</w:fldSimple>"
    body = f"<w:p>{run(FIRST.replace('&', '&amp;'))}</w:p><w:p/><w:p>{second}{run(' &lt;b&gt; case.')}</w:p>"
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f"<w:document {space}><w:body>{body}</w:body></w:document>")
        archive.writestr("word/header1.xml", f"<w:hdr {space}><w:p>{run('Draft')}</w:p></w:hdr>")


def write_open_document(path):
    from odfdo import Document, Frame, Link, Paragraph

    document = Document("text")
    document.body.clear()
    for paragraph in map(Paragraph, TEXT.removesuffix(".").split("\n\n")):
        document.body.append(paragraph)
    paragraph.insert_annotation(after="That", body="Too short.", creator="editor")
    paragraph.insert_note(after="case", note_id="1", citation="1", body="A footnote.")
    paragraph.append(Link("https://example.org/", text="."))
    paragraph.append(Frame.image_frame("Pictures/1.png", anchor_type="as-char"))
    document.save(path)


def write_pdf(path, pages):
    with PdfPages(path) as pdf:
        for number, lines in enumerate(pages, 1):
            figure = Figure(figsize=(8, 11))
            places = {0.95: "A running title", 0.04: f"- {number} -"} if lines else {}
            for height, line in (places | {0.8 - 0.016 * row: line for row, line in enumerate(lines)}).items():
                figure.text(0.1, height, line, family="monospace")
            pdf.savefig(figure)


@pytest.fixture
def folder(tmp_path):
    (home := tmp_path / "drafts").mkdir()
    (home / "plain.txt").write_text(TEXT)
    body = TEXT.replace("&", "&amp;").replace("<b>", "&lt;b&gt;").replace("\n\n", "<p><del>Gone.</del>")
    (home / "page.html").write_text(f"<title>Draft</title><nav>Home</nav><p>{body}<div title='footer'>Page 1</div>")
    write_word(home / "word.docx")
    write_open_document(home / "open.odt")
    first = ["The cat and the big red dog run to the off-", "ice in the sun, notwithstanding the hat that"]
    write_pdf(home / "print.pdf", [first, ["mom has, & it is glad.", "", "That is a paradigm <b> case."]])
    return home


def test_each_format_gives_the_body_with_its_paragraphs(folder):
    assert {file.name: clean(read_file(file)[0]) for file in folder.iterdir()} == dict.fromkeys(
        ["plain.txt", "page.html", "word.docx", "open.odt", "print.pdf"], TEXT
    )


def test_a_pdfs_body_is_read_whole_near_the_edge_and_inside_a_figure():
    lines = ["The number of new cases of COVID-", "19 at schools fell by a half during", "2021"]
    body = f"BT /F 12 Tf 14 TL 50 104 Td {' '.join(f'({line}) Tj T*' for line in lines)} ET"
    fonts = "/Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Courier >> >> >>"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /MediaBox [0 0 600 800] /Contents 4 0 R /Resources << /XObject << /X 5 0 R >> >> >>",
        "<< /Length 5 >>\nstream\n/X Do\nendstream",
        f"<< /Subtype /Form /BBox [0 0 600 800] {fonts} /Length {len(body)} >>\nstream\n{body}\nendstream",
    ]
    file = "".join(f"{number} 0 obj\n{own}\nendobj\n" for number, own in enumerate(objects, 1))
    file = f"%PDF-1.4\n{file}trailer\n<< /Root 1 0 R >>\n%%EOF"
    expected = "The number of new cases of COVID-19 at schools fell by a half during 2021"
    assert documents.read_binary(file.encode(), ".pdf", 10**6) == (expected, "")
    unknown_letters = file.replace("schools", "\x01" * 7).encode()
    assert "no readable text" in documents.read_binary(unknown_letters, ".pdf", 10**6)[1]


def test_a_file_that_cannot_be_read_gets_a_problem_and_the_others_a_score(folder, probed, monkeypatch):
    write_pdf(folder / "scan.pdf", [[]])
    (folder / "locked.docx").write_bytes(b"\xd0\xcf\x11\xe0 and so on")
    (folder / "cut.pdf").write_bytes((folder / "print.pdf").read_bytes()[:200])
    (folder / "~$word.docx").write_bytes(b"Word's note that the file is open")
    table = rl.score(probed(), [folder, folder / "word.docx"]).set_index("id")
    problems = table["problem"][table["problem"] != ""]
    assert all(
        word in problems[name] for name, word in {"scan": "scan", "locked": "password", "cut": "damaged"}.items()
    )
    assert sorted(problems.index) == ["cut", "locked", "scan"]
    assert table["score"].dropna().tolist() == pytest.approx([table["score"]["plain"]] * 6, abs=1e-5)
    assert rl.inspect(folder)["problems"][problems["scan"]] == ["scan"]
    monkeypatch.setattr(documents, "MOST_BYTES", (folder / "word.docx").stat().st_size)
    with zipfile.ZipFile(folder / "packed.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 10_000)
    assert "holds over" in read_file(folder / "packed.docx")[1]


def test_a_table_of_spans_finds_its_essays_among_documents(folder, probed):
    spans = pd.DataFrame({"essay_id": ["plain", "word"], "discourse_text": FIRST, "discourse_type": tiny.TYPES[0]})
    first, second = rl.load(probed("discourse")).predict(spans, essays=str(folder))["Effective"]
    assert first == pytest.approx(second, abs=1e-5)
