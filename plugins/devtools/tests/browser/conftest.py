import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def chromium():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(chromium, background):
    """Opens `mcp-host inspect`. A script error, or a request to anywhere else, fails the test."""
    context = chromium.new_context(color_scheme="light")
    faults = []

    def open_page(*words):
        open_page.process, url = background("inspect", "--no-browser", *words)
        origin = url.partition("#")[0]
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda r: r.url.startswith((origin, "data:")) or faults.append(r.url))
        page.goto(url)
        expect(page.get_by_role("heading", name="The tool list")).to_be_visible()
        return page

    yield open_page
    context.close()
    assert not faults
