"""A Word file's body as HTML, without notes, pictures and hidden text."""

import io
import re
import zipfile

import mammoth
from lxml import etree

_W = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_UNREAD = (
    "//w:r[w:rPr/w:vanish[not(@w:val = '0' or @w:val = 'false' or @w:val = 'off')]]",
    "//w:footnoteReference",
    "//w:endnoteReference",
)


def word_html(file: io.BytesIO) -> str:
    with zipfile.ZipFile(file) as archive, zipfile.ZipFile(edited := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            content = archive.read(name)
            copy.writestr(name, _as_shown(content) if re.fullmatch(r"word/document\d*\.xml", name) else content)
    html: str = mammoth.convert_to_html(edited, convert_image=lambda image: []).value
    return html


def _as_shown(xml: bytes) -> bytes:
    """mammoth reads hidden text, and skips the text of simple fields, such as cross-references."""
    body = etree.fromstring(xml)
    etree.strip_tags(body, f"{{{_W}}}fldSimple")
    for element in body.xpath(" | ".join(_UNREAD), namespaces={"w": _W}):
        element.getparent().remove(element)
    return bytes(etree.tostring(body))
