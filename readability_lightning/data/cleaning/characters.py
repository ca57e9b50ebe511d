"""Mojibake, Unicode forms, invisible characters, quotation marks and spreadsheet escapes."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from readability_lightning.data.cleaning.edits import Edit, pieces

_PLAIN = bytes(range(32, 127)) + b"\t\n\r"
_QUOTES = dict.fromkeys("‘’‚‛ʼ", "'") | dict.fromkeys("“”„‟", '"')
_TYPOGRAPHY = {*_QUOTES, *"–—\xa0•"}
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_MAYBE_MOJIBAKE = re.compile(r"[^\0-\x7f]{2}|[ÃÂ] |[\x80-\x9f]")
_SPECIAL = {"\u2010": "-", "\u2011": "-", "\u2028": "\n", "\u2029": "\n"}
_SPECIAL |= dict.fromkeys("\u034f\u115f\u1160\u3164\uffa0\ufffc\ufffe\uffff", "")  # invisible, but of no such category
_VISIBLE_FORMS = ("<fraction>", "<super>", "<sub>", "<circle>", "<square>")
_JOINERS = "\u200c\u200d\ufe0e\ufe0f"
_IDLE_JOINERS = re.compile(f"(?<![\u0590-\u1dff\u203c-\U0010ffff])[{_JOINERS}]+")
"""They shape Arabic and Indic letters and emoji, and do nothing elsewhere."""
_IDLE_SOFT_HYPHEN = re.compile(r"\xad(?![ \t]*[\r\n])")
"""One at a line's end is left for the step that joins the word."""
_EAST_ASIAN = re.compile("[\u3001-\u9fff\uac00-\ud7af]")


def unusual(text: str) -> str:
    """The characters other than printable ASCII, tabs and line ends. Several times quicker than a pattern."""
    return text.encode(errors="surrogatepass").translate(None, _PLAIN).decode(errors="surrogatepass")


def straight_quotes(text: str) -> str:
    """Keeps every offset."""
    if not text.isascii():
        for curly, straight in _QUOTES.items():
            text = text.replace(curly, straight)
    return text


def spreadsheet_escapes(text: str) -> Iterator[Edit]:
    """Excel stores a character that XML cannot hold by its number, a carriage return as _x000D_."""
    for escape in _ESCAPE.finditer(text) if "_" in text else ():
        character = chr(int(escape[1], 16))
        doubled = character == "\r" and text.startswith(("\r", "\n"), escape.end())
        yield Edit(*escape.span(), "" if doubled else character)


def repairs(text: str) -> Iterator[Edit]:
    found = set(unusual(text)) - _TYPOGRAPHY
    if not found:
        return
    east_asian = any(map(_EAST_ASIAN.match, found))
    for start, end in pieces(text, 2000):
        if (new := _repaired(old := text[start:end], east_asian)) != old:
            yield Edit(start, end, new, rewritten=True)


def _repaired(text: str, east_asian: bool) -> str:
    if _may_be_mojibake(text):
        import ftfy

        text = ftfy.fixes.fix_surrogates(ftfy.fixes.fix_c1_controls(ftfy.fix_encoding(text)))
        east_asian = east_asian or bool(_EAST_ASIAN.search(text))
    found = set(unusual(text))
    for character in found:
        # Full-width punctuation is the ordinary punctuation of Chinese and Japanese.
        ordinary = east_asian and "\uff01" <= character <= "\uff60" and not character.isalnum()
        if not ordinary and (new := _plain_form(character)) != character:
            text = text.replace(character, new)
    if not found.isdisjoint(_JOINERS):
        text = _IDLE_JOINERS.sub("", text)
    if "\xad" in found:
        text = _IDLE_SOFT_HYPHEN.sub("", text)
    return unicodedata.normalize("NFC", text)


def _may_be_mojibake(text: str) -> bool:
    """ftfy's own test takes ten times as long as all of the cleaning of a plain text."""
    return not set(unusual(text)) <= {*_TYPOGRAPHY, "…"} and bool(_MAYBE_MOJIBAKE.search(text))


@cache
def _plain_form(character: str) -> str:
    """Nothing for an invisible character, and letters for a ligature or a styled letter. ½ and ² stay."""
    if character in _SPECIAL:
        return _SPECIAL[character]
    if character.isspace() or character in f"\xad{_JOINERS}":
        return character
    if unicodedata.category(character) in ("Cc", "Cf", "Cs") or "VARIATION SELECTOR" in unicodedata.name(character, ""):
        return ""
    form = unicodedata.normalize("NFKC", character)
    # NFKC would also turn an accent that is typed as an apostrophe into a space and a combining mark.
    return character if unicodedata.decomposition(character).startswith(_VISIBLE_FORMS) or " " in form else form
