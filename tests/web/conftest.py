import shutil
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="session")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    with sync_api.sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser):
    """`open_page(url)` gives a page in a browser profile of its own, with Playwright's options for a context.

    The test fails if the page logs an error, or asks anything of a server other than that of `url`. Such a request
    is never sent. A test that provokes an error takes it out of `page.problems`.
    """
    pages = []

    def open_(url, **options):
        context = contexts.enter_context(browser.new_context(**options))
        page = context.new_page()
        page.problems = []
        pages.append(page)

        def refuse(route):
            page.problems.append(f"asked for {route.request.url}")
            route.abort()

        context.route(lambda asked: urlsplit(asked)[:2] != urlsplit(url)[:2], refuse)
        page.on("console", lambda message: message.type == "error" and page.problems.append(message.text))
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.goto(url)
        return page

    with ExitStack() as contexts:
        yield open_
        assert [problem for page in pages for problem in page.problems] == []
