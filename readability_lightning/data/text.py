"""Users' files as text, and the limits on their size."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from readability_lightning.core.errors import UserError, require

log = logging.getLogger(__name__)

MAX_CHARACTERS = 5_000_000
"""In one text. A long novel has about a million."""
MAX_BYTES = 20 * 10**9
"""In one file."""
TOO_LONG = f"a text has over {MAX_CHARACTERS:,} characters, which is the limit. Cut it into parts."

_BLOCK = 2**20
_BEYOND_ASCII = re.compile(rb"[\0\x80-\xff]")
_STRAY = re.compile(rb"(?<![\x80-\xff])[\x81\x8d\x8f\x90\x9d](?![\x80-\xff])")
"""Bytes that Windows-1252 leaves undefined. Windows files have them all the same, mostly from a broken ”."""
_WESTERN = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "latin-1")
_RARER = (
    "mac-roman",
    *(f"cp{page}" for page in (874, 932, 949, 1250, 1251, 1253, 1254, 1255, 1256)),
    "gb18030",
    "big5",
)
"""What Excel and Notepad write on a Mac, and on Windows in other languages."""
_announced: set[Path] = set()


def check_size(path: Path | str, size: int, limit: int = MAX_BYTES) -> None:
    require(size <= limit, f"{path} holds over {limit / 1e9:g} GB, which is the limit. Cut it into several files.")


@contextmanager
def readable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None


def _sample(path: Path) -> bytes:
    """From a little before the first byte that is not plain ASCII, since a table need not fit in memory."""
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            if (not block.isascii() or b"\0" in block) and (first := _BEYOND_ASCII.search(block)):
                return block[max(0, first.start() - 1000) :] + file.read(_BLOCK)
    return b""


def _encoding(path: Path) -> str:
    if not (sample := _sample(path)):
        return "utf-8"
    import chardet

    sample = _STRAY.sub("”".encode("cp1252"), sample)  # or one such byte would rule out Windows-1252
    # On an accent or two, chardet's choice among the rarer encodings is a guess, and mostly a wrong one.
    candidates = _WESTERN + _RARER if len(sample.translate(None, bytes(range(128)))) > 2 else _WESTERN
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=candidates, compat_names=False)
    encoding = found["encoding"]
    require(
        encoding or b"\0" not in sample, f"{path} is not text: it holds NUL bytes. Save it as UTF-8 text, CSV or .xlsx."
    )
    if not encoding or encoding.startswith("utf"):
        return encoding or "utf-8"
    western = encoding in ("cp1252", "iso8859-1")
    if (place := path.absolute().parent) not in _announced:
        _announced.add(place)
        name = "Windows-1252" if western else encoding
        log.warning("%s is not UTF-8, so it is read as %s (said once a folder).", path, name)
    if not western:
        return encoding
    import ftfy.bad_codecs  # noqa: F401 (it registers the codec)

    return "sloppy-windows-1252"  # as browsers read both: Python's own codec refuses five of the bytes


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    with readable(path), path.open(encoding=_encoding(path), newline="") as file:
        try:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file
        except UnicodeError:
            with path.open(encoding=file.encoding, errors="replace") as again:
                line = next((number for number, text in enumerate(again, 1) if "\ufffd" in text), 1)
            raise UserError(
                f"{path}, line {line}: these bytes are not {file.encoding}, as the rest of the file is. "
                "Correct that line, and save the file as UTF-8."
            ) from None


def lines(file: TextIO, path: Path) -> Iterator[str]:
    """Each line, without ever holding one that is far past the limit."""
    while line := file.readline(8 * MAX_CHARACTERS):
        require(len(line) < 8 * MAX_CHARACTERS, f"{path}: {TOO_LONG}")
        yield line


def read_text(path: Path) -> str:
    with readable(path):
        require(path.stat().st_size <= 4 * MAX_CHARACTERS, f"{path}: {TOO_LONG}")
    with open_text(path) as file:
        text = file.read()
    require(len(text) <= MAX_CHARACTERS, f"{path}: {TOO_LONG}")
    return text
