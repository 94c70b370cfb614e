"""The system's Chromium, driven by Playwright against a real server."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")  # its event loop would be in the way of other tests
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "these tests need chromium on PATH; on Debian: apt-get install chromium"
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Give `visit(server, path)`, which opens a signed-in page.

    A script error, a breach of the content security policy or a request to another host fails.
    """
    contexts, faults = [], []

    def signed_in(server, path="/", **options):
        contexts.append(context := browser.new_context(**options))
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.on("request", lambda r: r.url.startswith(server.address) or faults.append(r.url))
        page.goto(server.link)
        page.wait_for_url(f"{server.address}/")
        page.goto(server.address + path)
        return page

    yield signed_in
    for context in contexts:
        context.close()
    assert not faults
