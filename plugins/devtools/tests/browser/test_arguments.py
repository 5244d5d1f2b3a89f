"""What the inspector sends is what it shows."""

import json

import pytest
from playwright.sync_api import expect

from .steps import choose, field, press, result


@pytest.fixture
def page(visit, tmp_path):
    (tmp_path / "t.csv").write_text("team,year,n\na,2023,1\nb,2024,2\n")
    return visit("--plugins=csv", f"--root={tmp_path}", "--set=host.tool_list=full")


def as_json(page):
    page.locator("form.card").get_by_role("button", name="JSON").click()
    return page.get_by_label("Arguments as JSON")


def run(page):
    """The arguments that left the page."""
    with page.expect_request("**/api/request") as request:
        press(page, "Run")
    return request.value.post_data_json["arguments"]


def test_typed_json_survives_a_reload_and_clearing_it_leads_back(page):
    choose(page, "append_rows")
    given = {"path": "t.csv", "rows": [{"team": None, "n": "1"}], "dry_run": "true"}
    source = as_json(page)
    source.fill(json.dumps(given))
    page.reload()
    expect(source).to_have_value(json.dumps(given))
    assert run(page) == given

    for wrong in ('{"rows": [[1e999]]}', '{"rows": [[0.12345678901234567890123]]}'):
        source.fill(wrong)
        press(page, "Run")
        assert "would arrive as" in source.evaluate("(box) => box.validationMessage")
    source.clear()
    press(page, "Form")
    expect(field(page, "path")).to_have_value("")


def test_every_row_of_the_form_is_sent_or_stops_the_call(page):
    choose(page, "validate_csv")
    field(page, "path").fill("t.csv")
    for _ in range(2):
        press(page, "Add to schema")
    first, second = field(page, "schema key").all()
    first.fill("missing")
    for key in ("", "missing"):
        second.fill(key)
        press(page, "Run")
        expect(second).to_be_focused()
    second.fill("n")
    assert run(page) == {"path": "t.csv", "schema": {"missing": {}, "n": {}}}


def test_a_held_enter_writes_once_and_a_pivot_keeps_its_order(page, tmp_path):
    choose(page, "append_rows")
    row = {"team": "c", "year": 2024, "n": 3}
    given = {"path": "t.csv", "rows": [row], "output_file": "t.csv", "overwrite": True}
    as_json(page).fill(json.dumps(given))
    page.get_by_role("button", name="Run").focus()
    calls = []
    page.on("request", lambda request: request.url.endswith("/request") and calls.append(request))
    for _repeat in range(3):
        page.keyboard.down("Enter")
        expect(result(page)).to_contain_text("Done")
    page.keyboard.up("Enter")
    assert len(calls) == 1 == (tmp_path / "t.csv").read_text().count("c,")

    choose(page, "summarize_csv")
    sums = [{"function": "sum", "column": "n"}]
    given = {"path": "t.csv", "group_by": ["team"], "pivot": "year", "aggregations": sums}
    as_json(page).fill(json.dumps(given))
    press(page, "Run")
    expect(page.get_by_role("columnheader")).to_have_text(["team", "2023", "2024"])
