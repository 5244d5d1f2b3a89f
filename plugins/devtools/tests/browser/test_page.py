import json
import re

import psutil
import pytest
from playwright.sync_api import expect

from .steps import choose, field, press, result

MARKUP = "<img src=x onerror=\"document.title='run'\"><b>bold</b>"


@pytest.fixture
def page(visit, sample):
    return visit("--plugins=sample")


def test_the_overview_shows_plugins_obstacles_and_cost(page):
    plugin = page.get_by_role("region", name="Plugin sample")
    for text in ("ready", "print_out", "No paper.", "Buy some.", "sample.ink", "blue"):
        expect(plugin).to_contain_text(text)
    cost = page.get_by_role("region", name="Size of the tool list")
    expect(cost).to_contain_text(re.compile(r"\d\.\d kB for 8 tools"))
    plugin.get_by_role("link", name="print_out").click()
    expect(page.get_by_role("article")).to_contain_text("Buy some.")


def test_the_keyboard_alone_finds_runs_and_shows_the_log(page):
    page.keyboard.press("/")
    page.keyboard.type("e")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".hints")).to_have_text("CAUTIONIt is very polite.")
    page.keyboard.type("Ada 1")
    page.keyboard.press("Enter")
    expect(result(page)).to_contain_text("Hello, Ada 1!")
    page.keyboard.type("2")
    page.keyboard.press("Control+Enter")
    expect(result(page)).to_contain_text("Hello, Ada 12!")

    page.keyboard.press("Escape")
    page.keyboard.press("5")
    entries = page.locator(".log details", has_text="tools/call greet")
    expect(entries).to_have_count(2)
    entry = entries.first
    expect(entry).to_contain_text(re.compile(r"ok[\d.]+ m?s"))
    entry.click()
    expect(entry).to_contain_text("Hello, Ada 12!")
    page.keyboard.press("2")
    expect(field(page, "name")).to_have_value("Ada 12")


def test_the_form_sends_exactly_what_was_typed(page):
    choose(page, "echo")
    field(page, "text").fill("007\n two")
    page.get_by_text("Optional: count, loud").click()
    field(page, "count").fill("1,5")
    press(page, "Run")
    expect(page.locator('[name="count"]:invalid')).to_be_focused()
    expect(result(page)).to_be_hidden()

    field(page, "count").fill(str(2**53 + 1))
    field(page, "loud").select_option("false")
    field(page, "code").fill("1e3")
    press(page, "Add to extra")
    field(page, "extra key").fill("a")
    field(page, "extra value").fill("0")
    for column in ("gone", "kept"):
        press(page, "Add to order")
        page.keyboard.type(column)
    page.get_by_role("button", name="Remove from order").first.click()
    press(page, "Run")
    result(page).get_by_role("button", name="JSON").click()
    assert json.loads(result(page).locator("pre").inner_text())["structuredContent"] == {
        "text": "007\n two",
        "count": 2**53 + 1,
        "loud": False,
        "unit": "cm",
        "code": "1e3",
        "order": [{"column": "kept"}],
        "extra": {"a": 0},
    }

    page.locator("form.card").get_by_role("button", name="JSON").click()
    page.get_by_label("Arguments as JSON").fill('{"text": "a", "unit": "mile"}')
    press(page, "Run")
    expect(result(page)).to_contain_text(re.compile("Failed.*inch"))


def test_results_are_tables_and_images_and_markup_stays_text(page):
    choose(page, "rows")
    press(page, "Run")
    expect(page.get_by_role("columnheader")).to_have_text(["name", "2024", "note"])
    expect(page.get_by_role("cell")).to_have_text([MARKUP, "9007199254740993", "null"])
    expect(result(page).locator(".note")).to_contain_text(MARKUP)
    expect(page.locator("main img, main b")).to_have_count(0)
    field(page, "count").fill("2000")
    press(page, "Run")
    expect(result(page)).to_contain_text("Cut to fit")

    choose(page, "interview")
    expect(page.get_by_role("article")).to_contain_text(MARKUP)
    choose(page, "picture")
    press(page, "Run")
    expect(result(page).get_by_role("img")).to_have_js_property("naturalWidth", 1)
    expect(page).to_have_title("mcp-host · Inspector")


def test_progress_shows_and_cancel_reaches_the_tool(page, tmp_path):
    choose(page, "wait_for")
    field(page, "file").fill(str(tmp_path / "never"))
    press(page, "Run")
    expect(page.locator("form.card")).to_contain_text("Waiting · 25%")
    page.keyboard.press("Escape")
    expect(result(page)).to_contain_text("Cancelled")
    page.get_by_role("link", name="Log").click()
    expect(page.locator(".log details", has_text="wait_for")).to_contain_text("cancelled")

    choose(page, "wait_for")
    field(page, "file").fill(str(tmp_path / "never.cancelled"))
    press(page, "Run")
    expect(result(page)).to_contain_text("Hello")


def test_resources_prompts_and_questions(page):
    choose(page, "sample://greeting/{name}", "Resources")
    field(page, "name").fill("Zoë & co")
    press(page, "Read")
    expect(result(page)).to_contain_text("Hello, Zoë & co!")

    choose(page, "welcome", "Prompts")
    field(page, "name").fill("Gr")
    expect(page.locator("datalist option")).to_have_count(1)
    expect(page.locator("datalist option")).to_have_attribute("value", "Grace")
    press(page, "Get")
    expect(result(page)).to_contain_text("userHello, Gr!")

    choose(page, "interview")
    press(page, "Run")
    expect(page.get_by_role("dialog")).to_contain_text("Who is there?")
    page.keyboard.type("Ada\n")
    expect(result(page)).to_contain_text("Hello, Ada!")
    press(page, "Run")
    press(page, "Decline")
    expect(result(page)).to_contain_text("Nobody")


def test_it_goes_dark_and_fits_a_phone(page):
    light, dark = "rgb(246, 247, 246)", "rgb(17, 21, 20)"
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    press(page, "Switch between light and dark")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)

    page.set_viewport_size({"width": 360, "height": 700})
    overflowing = """() => [...document.querySelectorAll("body, nav, .page, .detail")]
        .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.outerHTML)"""
    expect(page.get_by_role("region", name="Plugin sample")).to_be_visible()
    assert page.evaluate(overflowing) == []
    choose(page, "rows")
    press(page, "Run")
    expect(page.get_by_role("table")).to_be_visible()
    assert page.evaluate(overflowing) == []
    page.get_by_role("link", name="All tools").click()
    expect(page.get_by_role("link", name="greet")).to_be_visible()


def test_another_tab_has_the_token_and_another_browser_sees_nothing(page):
    assert "token" not in page.url
    tab = page.context.new_page()
    tab.goto(f"{page.url}#tools/greet")
    expect(tab.get_by_role("heading", name="greet")).to_be_visible()
    other = page.context.browser.new_page()
    other.goto(page.url)
    expect(other.get_by_role("alert")).to_contain_text("Open the whole address")
    expect(other.locator("main")).to_be_empty()


def test_another_server_with_its_stderr_and_its_crash(visit, other_server):
    page = visit("--", *other_server)
    choose(page, "mirror")
    for name, text in {"x": "1", "y": "2", "label": "it"}.items():
        field(page, name).fill(text)
    press(page, "Run")
    expect(result(page)).to_contain_text("x2y1")
    choose(page, "crash")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("has ended")
    press(page, "Reconnect")
    expect(page.get_by_role("alert")).to_be_hidden()
    page.get_by_role("link", name="Log").click()
    expect(page.locator(".log")).to_contain_text("stderr Mirroring it")


def test_with_reload_the_page_follows_an_edit(visit, sample):
    page = visit("--reload", "--plugins=sample")
    page.get_by_role("link", name="Log").click()
    expect(page.locator(".log")).to_contain_text("Watching")
    choose(page, "greet")
    field(page, "name").fill("Ada")
    source = sample.read_text()
    sample.write_text(f"{source}(")
    expect(page.get_by_role("alert")).to_contain_text("SyntaxError")
    sample.write_text(source.replace("hello to", "howdy to").replace("Hello", "Howdy"))
    expect(page.get_by_role("article")).to_contain_text("Say howdy to someone.")
    expect(page.get_by_role("alert")).to_be_hidden()
    press(page, "Run")
    expect(result(page)).to_contain_text("Howdy, Ada!")


def sent(page):
    result(page).get_by_role("button", name="JSON").click()
    return json.loads(result(page).locator("pre").inner_text())["structuredContent"]


def test_the_form_and_the_json_are_one_state_that_survives_a_reload(page):
    choose(page, "echo")
    editor, source = page.locator("form.card"), page.get_by_label("Arguments as JSON")
    given = {"text": "", "count": 2**53 + 1, "loud": True, "unit": "inch", "extra": {"a": 1}}
    given["order"] = [{"column": "a", "descending": False}]
    editor.get_by_role("button", name="JSON").click()
    source.fill(json.dumps(given | {"unknown": 1}))
    press(page, "Form")
    expect(source).to_be_visible()
    source.fill(json.dumps(given))
    press(page, "Form")
    expect(field(page, "loud")).to_have_value("true")
    page.reload()
    press(page, "Run")
    assert sent(page) == given


def test_nothing_is_sent_by_accident_and_the_log_holds_what_was(page):
    choose(page, "greet")
    press(page, "Run")
    expect(page.locator('[name="name"]:invalid')).to_be_focused()
    field(page, "name").fill("Ada")
    page.get_by_role("button", name="Run").dblclick(delay=150)
    expect(result(page)).to_contain_text("Hello, Ada!")
    page.get_by_role("link", name="Log").click()
    expect(page.locator(".log details:visible", has_text="tools/")).to_have_count(1)
    page.get_by_label("Filter the log").fill("ada")
    expect(page.locator(".log details:visible")).to_have_count(1)
    press(page, "Clear")
    expect(page.locator(".log details")).to_have_count(0)
    page.reload()
    page.get_by_label("The page's own requests").check()
    expect(page.locator(".log")).to_contain_text("tools/list")
    expect(page.locator(".log")).not_to_contain_text("greet")


def test_an_unknown_tool_an_empty_result_an_error_and_the_focus_after_cancel(page, tmp_path):
    page.goto(f"{page.url}#tools/gone")
    expect(page.locator(".detail")).to_contain_text('no "gone" among its tools')
    choose(page, "rows")
    field(page, "count").fill("0")
    press(page, "Run")
    expect(result(page)).to_contain_text("No rows.")
    choose(page, "fail")
    press(page, "Run")
    expect(result(page).locator("pre")).to_have_css("font-family", re.compile("monospace"))
    choose(page, "wait_for")
    field(page, "file").fill(str(tmp_path / "never"))
    press(page, "Run")
    press(page, "Cancel")
    expect(page.get_by_role("button", name="Run")).to_be_focused()


def test_the_end_of_the_server_and_of_the_inspector_are_told_apart(page, visit):
    plugin = page.get_by_role("region", name="Plugin sample")
    [server] = psutil.Process(visit.process.pid).children()
    server.kill()
    expect(page.get_by_role("alert")).to_contain_text("Press Reconnect")
    expect(plugin).not_to_contain_text("ready")
    press(page, "Reconnect")
    expect(plugin).to_contain_text("ready")
    page.get_by_role("link", name="Log").click()
    expect(page.locator(".log")).to_contain_text("its process ended")
    visit.process.terminate()
    visit.process.wait()
    press(page, "Reconnect")
    expect(page.get_by_role("alert")).to_contain_text("Start it again")
