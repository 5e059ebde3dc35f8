"""The built site in Chromium, straight from its folder. `nox -s browser` runs this."""

import shutil
import subprocess
import sys

import pytest

from tests.docs.blocks import ROOT

playwright = pytest.importorskip("playwright.sync_api")

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def test_navigation_and_search_work_offline(tmp_path):
    build = [sys.executable, "-m", "mkdocs", "build", "--no-strict", "--site-dir", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    assert chromium, "Install Chromium, and put it on the PATH."
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": 1400, "height": 900}, offline=True)
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))

        page.goto((tmp_path / "index.html").as_uri())
        page.locator(".md-tabs").get_by_role("link", name="Spec").click()
        page.locator(".md-sidebar--primary").get_by_role("link", name="STACK").click()
        playwright.expect(page.locator("h1")).to_contain_text("frame stacks")
        playwright.expect(page.locator(".diagram svg")).to_be_visible()

        page.get_by_role("textbox", name="Search").press_sequentially("HER-kept-goal")
        best = page.locator(".md-search-result__item").first
        best.get_by_role("heading", name="HER-kept-goal").click()
        playwright.expect(page.locator("#HER-kept-goal")).to_be_in_viewport()

        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert errors == []
    assert [url for url in requests if not url.startswith(("file:", "data:"))] == []
