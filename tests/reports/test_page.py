"""report.html in a real browser."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from support import CHINESE, HOSTILE, WORKED, from_matrix

import holdgate

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(BROWSER is None, reason="needs Chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def opened(browser):
    """Opens a result's page at a phone's width. The page must make no request, error or dialog."""
    page, events = browser.new_page(viewport={"width": 375, "height": 667}), []
    for event in ("pageerror", "dialog", "console"):
        page.on(event, lambda what: events.append(what))
    page.on("request", lambda request: request.url.startswith("file:") or events.append(request))

    def show(result):
        result.save("out")
        page.goto(Path("out/report.html").resolve().as_uri())
        return page

    yield show
    assert events == []


def first_column(page):
    return page.locator("#classes tbody td:first-child").all_inner_texts()


def test_the_verdict_and_its_reason_are_on_the_first_screen(opened):
    page = opened(holdgate.check(**from_matrix(WORKED, CHINESE), gates={"recall": {"min": 0.7}}))
    assert page.inner_text("#verdict") == "FAIL"
    assert "recall of 鸟 is 0.680" in page.inner_text(".reason")
    box = page.locator(".gate.fail").bounding_box()
    assert box["y"] + box["height"] < 667
    dot, threshold = (page.locator(f".gate.fail .bar {part}").bounding_box() for part in "is")
    assert dot["x"] + dot["width"] / 2 < threshold["x"] + threshold["width"]


def test_the_class_table_sorts_by_number_with_undefined_values_last(opened):
    page = opened(holdgate.check(**from_matrix([[1000, 0, 0], [50, 150, 0], [9, 0, 0]])))
    for column, order in [
        ("Rows", "cba"),
        ("Rows", "abc"),
        ("Precision", "abc"),
        ("Precision", "bac"),
        ("Class", "abc"),
    ]:
        page.locator("#classes").get_by_role("button", name=column).click()
        assert first_column(page) == list(order)


def test_hostile_labels_are_text_and_do_not_widen_the_page(opened):
    names = [*HOSTILE, '"><img src=x onerror=alert(1)>', "W" * 60]
    page = opened(holdgate.check(names[::-1], labels=names, gates={"recall": {"min": 0.7}}))
    assert sorted(first_column(page)) == sorted(names)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
