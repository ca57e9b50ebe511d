"""The text of a Word, OpenDocument, PDF or HTML file: its body as a reader sees it, with changes accepted."""

import io
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError, out_of_memory
from readability_lightning.core.table import Table
from readability_lightning.data.cleaning import tags
from readability_lightning.data.cleaning.edits import apply
from readability_lightning.data.prose import is_blank
from readability_lightning.data.text import MAX_CHARACTERS, read_text, readable

PLAIN_SUFFIXES = (".txt", ".md")
DOCUMENT_SUFFIXES = (".docx", ".odt", ".pdf", ".html", ".htm")
PROBLEM = "problem of the file"
"""The column in which a table of files says why one has no text."""
MOST_BYTES = 200 * 10**6
"""Of a document, also when unpacked."""
_AROUND_A_PAGE = (
    "//nav | //footer | //header[not(ancestor::article or ancestor::main)] | //del"
    " | //div[@title = 'header' or @title = 'footer']"  # as LibreOffice saves them
)
_ASIDE_IN_ODT = ("text:tracked-changes", "text:note", "office:annotation", "draw:image", "svg:title", "svg:desc")
LOCKED = "the file is locked with a password"


class Unreadable(Exception):
    """Its message is the file's `problem`."""


def is_document(file: Path) -> bool:
    return file.suffix.lower() in DOCUMENT_SUFFIXES


def read_file(file: Path) -> tuple[str, str]:
    """Its text, or else why it has none. One bad document must not stop a folder from being scored."""
    if not is_document(file):
        return read_text(file), ""
    with readable(file):
        if file.stat().st_size > MOST_BYTES:
            return "", _too_large(MOST_BYTES)
    if (suffix := file.suffix.lower()) not in _BINARY:
        return _text_or_problem(lambda: _page(file), suffix)
    try:
        return read_binary(file.read_bytes(), suffix, MOST_BYTES)
    except OSError as error:  # as on Windows, while Word has it open
        return "", f"the file cannot be opened: {error.strerror}"


def read_binary(content: bytes, suffix: str, most_unpacked: int) -> tuple[str, str]:
    """As `read_file`, for a .docx, .odt or .pdf file in memory."""

    def read() -> str:
        if suffix != ".pdf":
            _check_archive(content, most_unpacked)
        return _BINARY[suffix](io.BytesIO(content))

    return _text_or_problem(read, suffix)


def _text_or_problem(read: Callable[[], str], suffix: str) -> tuple[str, str]:
    try:
        text = read()
    except (Unreadable, UserError) as error:
        return "", str(error)
    except ImportError:
        raise
    except Exception as error:  # the libraries raise whatever their parsers do
        if out_of_memory(error):
            raise
        return "", f"the file is damaged, or is not in the format of a {suffix} file"
    if len(text) > MAX_CHARACTERS:
        return "", f"the text has over {MAX_CHARACTERS:,} characters"
    return text, "the PDF has no readable text; it may be a scan" if suffix == ".pdf" and is_blank(text) else ""


def with_file_problems(corpus: Corpus, table: Table) -> Corpus:
    """A task sees only that such a file's text is empty."""
    if PROBLEM not in table.cells:
        return corpus
    own = table.cells[PROBLEM].loc[corpus.units.index].to_numpy(object)
    return replace(corpus, units=corpus.units.assign(problem=corpus.units["problem"].mask(own != "", own)))


def _too_large(most_bytes: int) -> str:
    return f"the file holds over {most_bytes // 10**6} MB"


def _check_archive(content: bytes, most_unpacked: int) -> None:
    if content.startswith(b"\xd0\xcf\x11\xe0"):  # Word keeps a locked document in its older container
        raise Unreadable(f"{LOCKED}, or is in Word's older .doc format")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > most_unpacked:
            raise Unreadable(_too_large(most_unpacked))
        manifest = "META-INF/manifest.xml"
        if manifest in archive.namelist() and b"encryption-data" in archive.read(manifest):
            raise Unreadable(LOCKED)


def _visible(html: str) -> str:
    html = f"<html>{html}</html>"  # so that every tag counts as one
    text = apply(html, tags.html_tags(html))
    return apply(text, tags.entities(text)).strip()


def _page(file: Path) -> str:
    from lxml import html

    page = html.document_fromstring(
        f"{read_text(file)}<p></p>".encode(), html.HTMLParser(encoding="utf-8", huge_tree=True)
    )
    for aside in page.xpath(_AROUND_A_PAGE):
        aside.drop_tree()
    return _visible(html.tostring(page, encoding="unicode"))


def _word(file: io.BytesIO) -> str:
    from readability_lightning.data.documents.word import word_html

    return _visible(word_html(file))


def _open_document(file: io.BytesIO) -> str:
    from odfdo import Document

    body = Document(file).body
    for aside in body.get_elements(" | ".join(f".//{tag}" for tag in _ASIDE_IN_ODT)):
        aside.delete()
    for link in body.get_elements(".//text:a"):
        link.tag = "text:span"  # or it would be read with its address
    paragraphs = body.get_elements(".//text:p[not(ancestor::text:p)] | .//text:h[not(ancestor::text:p)]")
    return "\n\n".join(text for paragraph in paragraphs if (text := paragraph.inner_text.strip()))


def _pdf(file: io.BytesIO) -> str:
    from pdfminer.pdfdocument import PDFEncryptionError

    from readability_lightning.data.documents.pdf import pdf_text

    try:
        return pdf_text(file)
    except PDFEncryptionError:
        raise Unreadable(LOCKED) from None


_BINARY = {".docx": _word, ".odt": _open_document, ".pdf": _pdf}
