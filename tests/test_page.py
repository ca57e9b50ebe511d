"""The writers' page in a real browser, at a phone's width. These tests need Chromium or Chrome on the PATH."""

import shutil
from contextlib import contextmanager

import pytest
import tiny
from pages import MARKUP
from playwright.sync_api import expect, sync_playwright
from servers import serving
from test_documents import write_word

import readability_lightning as rl

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not BROWSER, reason="needs chromium or google-chrome")
expect.set_options(timeout=60_000)


@contextmanager
def opened(scorer):
    """The page must raise no error, call no other host, parse no markup and fit the screen."""
    faults, requests = [], []
    with serving(scorer) as port, sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=BROWSER).new_page(viewport={"width": 360, "height": 700})
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := f"http://127.0.0.1:{port}/")
        yield page
        assert page.locator("body script, body img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert faults == []
    assert all(url.startswith(address) for url in requests)


def test_a_writer_scores_by_keyboard_edits_and_drops_a_document(probed, tmp_path):
    scorer, (easy, hard) = rl.load(probed()), (" ".join(words) + "." for words in (tiny.EASY, tiny.HARD))
    write_word(tmp_path / "draft.docx")
    (first,) = rl.score(probed(), [tmp_path / "draft.docx"])["score"]
    second, third = scorer.predict([hard, f"{easy} {MARKUP}"])["score"]
    with opened(scorer) as page:
        summary = page.get_by_role("status")
        page.set_input_files("#file", tmp_path / "draft.docx")
        expect(summary).to_contain_text(f"Score {first:.2f}")
        page.fill("#text", hard)
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(summary).to_contain_text(f"Score {second:.2f}▼ Down")
        page.fill("#text", f"{easy} {MARKUP}")
        page.keyboard.press("Control+Enter")
        expect(summary).to_contain_text(f"Score {third:.2f}▲ Up")
        expect(page.locator("#details")).to_contain_text("onerror=alert(1)>")
        page.set_input_files("#file", {"name": MARKUP, "mimeType": "text/plain", "buffer": b"\xff"})
        expect(summary).to_contain_text(f"{MARKUP} is neither")


def test_a_chains_types_and_classes_are_shown_as_text(recipe, tmp_path):
    table = tiny.marked_essays(20).replace({"Lead": f"Lead {MARKUP}", "Effective": f"Good {MARKUP}"})
    parts = [rl.probe(recipe(task)[1], table, out=tmp_path / task) for task in ("segmentation", "discourse")]
    with opened(rl.load(rl.chain(*parts, out=tmp_path / "chain"))) as page:
        page.fill("#text", "Start sun red research proves.\n\nStart cat dog dunno stuff.")
        page.keyboard.press("Control+Enter")
        expect(page.locator(".label").first).to_have_text(f"Lead {MARKUP}, Good {MARKUP}")
