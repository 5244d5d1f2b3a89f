"""The inspector's page keeps up with its server."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

from .steps import choose, field, press, result

PLUGIN = r'''
import time
from mcp_host import Context, Tool, ToolError, hookimpl

@hookimpl
def mcp_tools(host):
    def save(first: bool, context: Context) -> str:
        """Write, and work until cancelled; or the other way round."""
        if first:
            with host.workspace.write("note.txt") as draft:
                draft.write_text("x")
        while True:
            context.progress(time.monotonic(), None, "Working")
            time.sleep(0.02)

    def point() -> str:
        """Point at a word."""
        raise ToolError("Look:\n" + "word " * 60 + "here\n" + " " * 300 + "^\nThat is all.")

    return [Tool(save), Tool(point, read_only=True)]
'''


def test_seven_tabs_work_and_follow_a_restart(visit, sample):
    page = visit("--plugins=sample")
    tabs = [page.context.new_page() for _ in range(6)]
    for tab in tabs:
        tab.goto(f"{page.url}#log")
    choose(page, "fail")
    press(page, "Run")
    for tab in tabs:
        expect(tab.locator(".log")).to_contain_text("tools/call fail")
    old = tabs.pop()
    for tab in tabs:
        tab.close()

    visit.process.terminate()
    visit.process.wait()
    new = visit("--plugins=sample", f"--port={urlsplit(page.url).port}")
    choose(new, "picture")
    press(new, "Run")
    expect(old.locator(".log")).to_contain_text("tools/call picture")
    expect(old.locator(".log")).not_to_contain_text("tools/call fail")
    expect(old.get_by_role("alert")).to_be_hidden()


def test_a_tool_that_is_not_listed_has_a_page_and_runs(visit, sample):
    page = visit("--plugins=sample", "--set=host.tool_list=compact")
    page.get_by_role("link", name="greet", exact=True).click()
    page.get_by_label("Arguments as JSON").fill('{"name": "Ada"}')
    press(page, "Run")
    expect(result(page)).to_contain_text("Hello, Ada!")


def test_cancelled_writes_progress_and_carets(visit, sample, tmp_path):
    sample.write_text(PLUGIN)
    page = visit("--plugins=sample", f"--root={tmp_path}")
    choose(page, "save")
    for first, outcome in (("false", "Nothing was written"), ("true", "It wrote note.txt")):
        field(page, "first").select_option(first)
        press(page, "Run")
        expect(page.locator("form.card")).to_contain_text("Working")
        press(page, "Cancel")
        expect(result(page)).to_contain_text(outcome)

    choose(page, "point")
    press(page, "Run")
    pointed = result(page).locator(".pointed")
    assert pointed.evaluate("(box) => box.scrollWidth > box.clientWidth")
    assert [len(line) for line in pointed.text_content().splitlines()] == [304, 301]

    page.get_by_role("link", name="Log").click()
    expect(page.locator(".log summary", has_text="progress")).to_have_count(0)
    page.locator(".log summary", has_text="tools/call save").first.click()
    expect(page.locator(".log")).to_contain_text('"notices"')
