"""An HTML page, as a parser sees it."""

from bs4 import BeautifulSoup

MARKUP = '<script>alert("x")</script><img src=x onerror=alert(1)>$^$'


def open_page(path):
    """It must be self-contained, and run nothing."""
    page = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser", preserve_whitespace_tags={"p"})
    assert not page.select("script, link, iframe, object, a, [onerror]")
    assert all(image["src"].startswith("data:image/svg+xml") for image in page.select("img"))
    return page


def tables(page):
    """By title, the first table under it as a list of rows."""
    found = {}
    for table in page.select("table"):
        names, *rows = ([cell.text for cell in row.select("th, td")] for row in table.select("tr:not(.flags)"))
        found.setdefault(table.find_previous("h3").text, [dict(zip(names, row, strict=True)) for row in rows])
    return found
