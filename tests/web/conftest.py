import shutil
from urllib.parse import urlsplit

import pytest

from tests.web.patience import PATIENCE

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-gpu"]


class Tab:
    """A page in a browser profile of its own. Making one costs more than most tests, so they share it."""

    def __init__(self, browser):
        # Without motion, a page that waits costs nothing.
        self.page = page = browser.new_page(reduced_motion="reduce")
        page.set_default_timeout(1000 * PATIENCE)
        page.problems, self._server = [], None
        page.route(lambda asked: urlsplit(asked)[:2] != self._server, self._refuse)
        page.on("console", lambda message: message.type == "error" and page.problems.append(message.text))
        page.on("pageerror", lambda error: page.problems.append(str(error)))

    def open(self, url, width):
        self._server = urlsplit(url)[:2]
        self.page.set_viewport_size({"width": width, "height": 800})
        self.page.goto(url)
        return self.page

    def leave(self):
        """Gives the problems since it was opened."""
        self.page.goto("about:blank")
        problems, self.page.problems = self.page.problems, []
        return problems

    def _refuse(self, route):
        self.page.problems.append(f"asked for {route.request.url}")
        route.abort()


@pytest.fixture(scope="session")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    sync_api.expect.set_options(timeout=1000 * PATIENCE)
    with sync_api.sync_playwright() as playwright:
        program = shutil.which("chromium")
        chromium = playwright.chromium.launch(executable_path=program, args=QUIET, timeout=1000 * PATIENCE)
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def tabs():
    return {}


@pytest.fixture
def open_page(browser, tabs):
    """`open_page(url)` gives a page. Another `profile` gives a second one, which shares nothing with the first.

    The test fails if the page logs an error, or asks anything of a server other than that of `url`. Such a request
    is never sent. A test that provokes an error takes it out of `page.problems`, and one that stops its server sends
    the page to about:blank first.
    """
    used = set()

    def open_(url, width=1280, profile=0):
        if profile not in tabs:
            tabs[profile] = Tab(browser)
        used.add(tabs[profile])
        return tabs[profile].open(url, width)

    yield open_
    assert [problem for tab in used for problem in tab.leave()] == []
