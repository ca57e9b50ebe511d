"""Markdown's marks. Those that plain prose also has stay: list markers, indentation, `2*3*4` and it`s."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from readability_lightning.data.cleaning.edits import Edit, Range, pieces

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

_SIGNS = {
    "*": re.compile(r"\*(?:\S| \* \*)"),
    "_": re.compile(r"_(?<![^\W_]_)"),
    "`": re.compile(r"`(?<!\w`)"),
    "~": re.compile("~~"),
    "]": re.compile(r"\][(:]"),
    "#": re.compile(r"#[ \t]"),
    ">": re.compile(r"^ {0,3}>", re.MULTILINE),
    "|": re.compile(r"\|[ :]*-|-[ :]*\|"),
    "=": re.compile("==="),
    "-": re.compile("---"),
}
"""A text without any of these needs no parser."""
_INLINE_SIGN = re.compile(r"[*_`~\[\\<]")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|[\r\n])|[^\r\n]+")
_QUOTE_MARK = re.compile(r"(?:[ \t]*>(?! ?[\d=]))+ ?")
_HEADING_MARK = re.compile(r"#+(?:[ \t]+|(?=[\r\n])|$)")
_ADDRESS = re.compile(r"^(?:\w+:\S|#)|/|\.[a-zA-Z]\w{1,4}(?:[?#]|$)")
_CLOSING_MARK = re.compile(r"[ \t]#+(?=\s*$)")
_CELL_WALL = re.compile(r"(?<!\\)\|")
_BRACKET = re.compile(r"\[|\](\((?:https?://|\.{0,2}/)[^\s()\[\]]*\))?")


def markup(text: str) -> list[Edit]:
    if not any(sign in text and pattern.search(text) for sign, pattern in _SIGNS.items()):
        return []
    edits: list[Edit] = []
    paragraphs: list[Range] = []
    references: dict[str, Any] = {}
    for start, end in pieces(text, 20_000):  # the parser is quadratic in a paragraph's length
        edits += _block_marks(text[start:end], start, references, paragraphs)
    ambiguous: list[Edit] = []
    for start, end in paragraphs:
        if _INLINE_SIGN.search(text, start, end):
            edits += _inline_marks(text[start:end], start, references, ambiguous)
    if "](" in text:
        edits += _broken_links(text)
    # Plain text has backslashes and <addresses> too, so they are markup only beside other markup.
    return list(_disjoint(sorted(edits + ambiguous, key=lambda edit: (edit.start, -edit.end)))) if edits else []


def _disjoint(edits: list[Edit]) -> Iterator[Edit]:
    cursor = 0
    for edit in edits:
        if edit.start >= cursor:
            yield edit
            cursor = edit.end


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt, rules_inline

    parser = MarkdownIt("commonmark", {"html": False, "inline_definitions": True}).enable(["table", "strikethrough"])
    # Without an address, "[Mum]: Hello." is no link's definition, and f[x](y) no link.
    parser.validateLink = lambda url: bool(_ADDRESS.search(url))  # type: ignore[method-assign]
    # Indentation is a paragraph's, and without the others a text token holds its characters exactly.
    parser.disable(["code", "entity", "newline"])
    for name, rule in (
        ("backticks", rules_inline.backtick),
        ("link", rules_inline.link),
        ("image", rules_inline.image),
        ("autolink", rules_inline.autolink),
        ("escape", rules_inline.escape),
    ):
        parser.inline.ruler.at(name, _with_end(rule))
    return parser


def _with_end(rule: Callable[[StateInline, bool], bool]) -> Callable[[StateInline, bool], bool]:
    """The parser gives no offsets within a paragraph, so the rule notes on its last token where it stopped."""

    def noting(state: StateInline, silent: bool) -> bool:
        if state.src[state.pos] == "`" and state.src[state.pos - 1 : state.pos].isalnum():
            return False  # an apostrophe
        count, matched = len(state.tokens), rule(state, silent)
        if matched and len(state.tokens) > count:
            state.tokens[-1].meta["end"] = state.pos
        return matched

    return noting


def _block_marks(text: str, offset: int, references: dict[str, Any], paragraphs: list[Range]) -> Iterator[Edit]:
    """Also collects the text's link definitions in `references`, and what may hold inline marks in `paragraphs`."""
    lines, parser = _LINE.findall(text), _parser()
    starts = list(accumulate(map(len, lines), initial=offset))

    def whole(first: int, end: int) -> Edit:
        return Edit(starts[first], starts[end], "\n")

    def found(line: int, mark: re.Match[str] | None, new: str = "") -> list[Edit]:
        return [Edit(starts[line] + mark.start(), starts[line] + mark.end(), new)] if mark else []

    tokens: list[Token] = []
    parser.block.parse("".join(line.rstrip("\r\n") + "\n" for line in lines), parser, references, tokens)
    for token in tokens:
        if not token.map:
            continue
        first, end = token.map[0], min(token.map[1], len(lines))
        if token.type in ("paragraph_open", "heading_open", "tr_open"):
            paragraphs.append((starts[first], starts[end]))
        match token.type:
            case "heading_open" if lines[first].lstrip().startswith("# of "):  # "number of"
                pass
            case "heading_open" if token.markup.startswith("#"):
                yield from found(first, _HEADING_MARK.search(lines[first]))
                yield from found(first, _CLOSING_MARK.search(lines[first]))
            case "heading_open" if len(lines[end - 1].strip()) >= 3:
                yield whole(end - 1, end)
            case "hr" | "definition":
                yield whole(first, end)
            case "fence":
                closed = end - 1 > first and lines[end - 1].strip().endswith(token.markup)
                if closed and len(token.info.split()) <= 1:
                    yield from (whole(first, first + 1), whole(end - 1, end))
                else:  # an ornament, as in ~~~ The End ~~~
                    paragraphs.append((starts[first], starts[end]))
            case "blockquote_open" if not _is_wrapped_comparison(lines, first):
                for line in range(first, end):
                    yield from found(line, _QUOTE_MARK.match(lines[line]))
            case "table_open":
                yield Edit(starts[first + 1], starts[first + 2])
            case "tr_open":
                for wall in _CELL_WALL.finditer(lines[first]):
                    yield from found(first, wall, " ")


def _is_wrapped_comparison(lines: list[str], line: int) -> bool:
    """As when "x > 5" is wrapped before the sign."""
    return line > 0 and lines[line - 1].rstrip()[-1:].isalnum() and not lines[line - 1].startswith("#")


def _inline_marks(text: str, offset: int, references: dict[str, Any], ambiguous: list[Edit]) -> Iterator[Edit]:
    """Escapes and the brackets of addresses go to `ambiguous`."""
    parser, at = _parser(), 0
    opened: list[Range] = []

    def marks(*ranges: Range) -> list[Edit]:
        return [Edit(offset + start, offset + end) for start, end in ranges]

    for token in parser.inline.parse(text, parser, references, []):
        start, size = at, len(token.markup)
        at = token.meta.get("end", start + (size or len(token.content)))
        match token.type:
            case "em_open" | "strong_open" | "s_open":
                opened.append((start, at))
            case "em_close" | "strong_close" | "s_close":
                if _is_emphasis(text, opening := opened.pop(), (start, at)):
                    yield from marks(opening, (start, at))
            case "code_inline" if not text[at : at + 1].isalnum():
                yield from marks((start, start + size), (at - size, at))
            case "link_open":
                at = start + 1
                opened.append((start, at))
            case "link_close" if token.markup == "autolink":
                ambiguous += marks(opened.pop(), (at - 1, at))
            case "link_close":
                yield from marks(opened.pop(), (start, at))
            case "image":
                yield from marks((start, at))
            case "text_special" | "hardbreak" if token.content != token.markup or token.type == "hardbreak":
                ambiguous += marks((start, start + 1))


def _is_emphasis(text: str, opening: Range, closing: Range) -> bool:
    """Not so the asterisks in 2*3*4, (a+b)*c*d, x**2 + y**2, |a|*|b|*|c|, an address or a masked word."""
    inside = text[opening[1] : closing[0]]
    before, after = text[max(0, opening[0] - 1) : opening[0]], text[closing[1] : closing[1] + 1]
    if before in ("^", "/", "~") or before == inside[:1] == "|":
        return False
    in_a_word = before.isalnum() or before in (")", "!") or after.isalnum()
    return not in_a_word or (opening[1] - opening[0] == 2 and len(inside) > 1 and inside.isalpha())


def _broken_links(text: str) -> list[Edit]:
    """Cutting or moving text leaves `](address)` without its `[`. Then a `[` that never closes is a link's too."""
    opened: list[int] = []
    tails = []
    for bracket in _BRACKET.finditer(text):
        if bracket[0] == "[":
            opened.append(bracket.start())
        elif opened:
            opened.pop()
        elif bracket[1]:
            tails.append(Edit(*bracket.span()))
    return [*tails, *(Edit(at, at + 1) for at in opened)] if tails else []
