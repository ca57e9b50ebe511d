"""Users' files as text, and the limits on their size."""

import logging
import os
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
_SURELY_UTF8 = re.compile(rb"\xe2\x80[\x90-\xbf]|\xc3[\xa0-\xbf]")
"""Quotation marks, dashes and accents. Beside bytes that are not UTF-8, they mean a mixed file, which is refused."""
_announced: set[Path] = set()


def check_size(path: Path | str, size: int, limit: int = MAX_BYTES) -> None:
    require(size <= limit, f"{path} holds over {limit / 1e9:g} GB, which is the limit. Cut it into several files.")


@contextmanager
def readable(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise UserError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252, or mixes them. Save it as UTF-8."
        ) from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None


def _encoding(path: Path) -> str:
    """From the first block that is not plain ASCII, since a table need not fit in memory."""
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(_BLOCK), b"")
        sample = next((block for block in blocks if not block.isascii()), b"") + file.readline(_BLOCK)
    if not sample:
        return "utf-8"
    from bs4 import UnicodeDammit

    if b"\0" in sample:  # for UTF-16 the mark is enough, and the sample may end inside a character
        sample = sample[:2] + b"  "
    # It goes by the byte-order mark, then by these in order. Statistical detectors misread valid UTF-8.
    found = UnicodeDammit(sample, user_encodings=["utf-8", "windows-1252"]).original_encoding
    if found == "windows-1252" and not _SURELY_UTF8.search(sample):
        if (place := path.absolute().parent) not in _announced:
            _announced.add(place)
            log.warning("%s is not UTF-8, so it is read as Windows-1252 (said once a folder).", path)
        return found
    return found if found in ("utf-16le", "utf-16be") else "utf-8"


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    with readable(path), path.open(encoding=_encoding(path), newline="") as file:
        start = file.read(4096)
        require("\0" not in start, f"{path} is not text: it holds NUL bytes. Save it as UTF-8 text, CSV or .xlsx.")
        file.seek(0)
        file.read(start.startswith("\ufeff"))
        yield file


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


def visible_files(folder: Path) -> list[Path]:
    """Without hidden files, such as those that macOS adds to an archive."""
    with readable(folder):
        return sorted(Path(file) for file in os.scandir(folder) if file.is_file() and not file.name.startswith("."))


def text_files(folder: Path) -> list[Path]:
    return [path for path in visible_files(folder) if path.suffix.lower() == ".txt"]
