"""HTML tags and entities. A `<` that starts no tag is text."""

import re
from collections.abc import Iterator
from html import unescape
from html.entities import html5
from html.parser import HTMLParser

from readability_lightning.data.cleaning.edits import Edit

_BLOCKS = {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr"),
    *("html", "li", "main", "nav", "ol", "p", "pre", "section", "summary", "table", "tbody", "tfoot", "thead", "tr"),
    "ul",
}
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_UNSEEN = {"script", "style", "svg", "template", "title", "xml"}
_INLINE = {"a", "b", "code", "em", "font", "i", "mark", "s", "small", "span", "strong", "sub", "sup", "u"}
_KNOWN = _BLOCKS | _VOID | _UNSEEN | _INLINE | {"head", "td", "th"}

_TAG = re.compile(r"""<(/?)([a-zA-Z][\w-]*+(?::[\w-]++)?)(?=[\s/>])((?:[^<>"']++|"[^"]*+"|'[^']*+')*+)>""")
_DECLARATION = re.compile(r"<(?:(?:!doctype|\?xml)[^<>]*|!\[(?:if [^<>\]]*|endif)\])>", re.IGNORECASE)
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:amp;){0,3}(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|[a-zA-Z][a-zA-Z0-9]{1,31};)")


def entities(text: str) -> Iterator[Edit]:
    """Also those that were escaped twice. A browser would also take `&not` in `&nothing`, but prose may hold that."""
    for entity in _ENTITY.finditer(text) if "&" in text else ():
        if entity[1].startswith("#") or entity[1] in html5:
            yield Edit(*entity.span(), unescape(f"&{entity[1]}"))
        elif entity.start(1) > entity.start() + 1:
            yield Edit(entity.start(), entity.start(1), "&")


def html_tags(text: str) -> list[Edit]:
    if "<" not in text or not (names := _tag_names(text)):
        return []
    return _Page(_only_tags(text, names)).edits


def _tag_names(text: str) -> set[str]:
    """Those that are markup in this text: none in prose that has `a <b and c> d`, or speaks of the <p> tag."""
    opened, closed, is_html = set[str](), set[str](), "<!--" in text and "-->" in text
    for tag in _TAG.finditer(text):
        name, following = tag[2].lower(), text[tag.end() : tag.end() + 2]
        (closed if tag[1] else opened).add(name)
        if tag[3].endswith("/") or (name in _KNOWN and (tag[1] or '="' in tag[3])):
            opened.add(name)
            closed.add(name)
        mentioned = following[:1] in (",", ".") or (following[:1] == " " and following.islower())
        is_html = is_html or name in ("br", "wbr") or (name in ("p", "li", "div") and not tag[3] and not mentioned)
    # A <script> that never closes would hide the rest of the text.
    return (_KNOWN - _UNSEEN) | (opened & closed) if is_html or opened & closed else set()


def _only_tags(text: str, names: set[str]) -> str:
    """The text on one line, with its offsets, and without any other `<` or `&`.

    The parser would swallow the prose after a stray `<`, and takes quadratic time on tags that never close.
    """
    last_comment_end = text.rfind("-->")

    def mask(bracket: re.Match[str]) -> str:
        at = bracket.start()
        if tag := _TAG.match(text, at):
            comparison = tag[2].lower() in _INLINE and re.fullmatch(r"(?:\s+\w+){2,}\s*", tag[3])  # a<b and c>d
            return "<" if tag[2].lower() in names and not comparison else "."
        comment = text.startswith("<!--", at) and at + 4 <= last_comment_end
        return "<" if comment or _DECLARATION.match(text, at) else "."

    return re.sub("<", mask, text).replace("&", ".").replace("\n", " ")


class _Page(HTMLParser):
    """Whatever lies between two stretches of visible text becomes an edit."""

    def __init__(self, source: str) -> None:
        super().__init__(convert_charrefs=False)
        self.edits: list[Edit] = []
        self._shown_to, self._separator = 0, ""
        self._hidden_in, self._hidden_depth = "", 0
        self.feed(source)
        self.close()
        if self._shown_to < len(source):
            self.edits.append(Edit(self._shown_to, len(source)))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._hidden_depth:
            self._hidden_depth += tag == self._hidden_in
            return
        given = dict(attrs)
        if tag not in _VOID and (tag in _UNSEEN or "hidden" in given or _HIDDEN.search(given.get("style") or "")):
            self._hidden_in, self._hidden_depth = tag, 1
        elif tag == "br":
            self._separator = (self._separator.strip(" ") + "\n")[:2]
        else:
            self._separate(tag)

    def handle_endtag(self, tag: str) -> None:
        if self._hidden_depth:
            self._hidden_depth -= tag == self._hidden_in
        else:
            self._separate(tag)

    def _separate(self, tag: str) -> None:
        if tag in _BLOCKS:
            self._separator = "\n\n"
        elif tag in ("td", "th"):
            self._separator = self._separator or " "

    def handle_data(self, data: str) -> None:
        end = self.getpos()[1] + len(data)
        shown = data.lstrip(" \t\r") if self._separator else data
        if self._hidden_depth or not shown:
            return
        if end - len(shown) > self._shown_to:
            self.edits.append(Edit(self._shown_to, end - len(shown), self._separator if self._shown_to else ""))
        self._shown_to, self._separator = end, ""
