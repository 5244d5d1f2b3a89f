import csv
import json

import pytest

from mcp_host import Paging, Resource, Tool, ToolError, hookimpl

LIMIT = 6000
ROWS = [{"n": n, "text": 'é"\n' * 5} for n in range(500)]


@pytest.fixture
def answer(serve):
    def call(result, paging=None, **arguments):
        class Source:
            @hookimpl
            def mcp_tools(self):
                return [Tool(lambda offset=0: result, name="get", paging=paging)]

            @hookimpl
            def mcp_resources(self):
                return [Resource(lambda: result, name="it", uri="it://it")]

        call.session = serve(Source, settings={"host.max_result_bytes": LIMIT})
        found = call.session.call("get", **arguments)
        assert 2 * len(json.dumps(found, ensure_ascii=False, separators=",:").encode()) < LIMIT * (
            1 + isinstance(found, str)
        )
        return found

    return call


def test_a_page_is_cut_at_a_row_and_its_counts_stay_true(answer):
    paging = Paging("rows", count="count", more="more", offset="offset")
    page = answer({"rows": ROWS, "count": 500, "more": False}, paging, offset=7)
    kept = len(page["rows"])
    assert kept > 30
    assert (page["rows"], page["count"], page["more"]) == (ROWS[:kept], kept, True)
    assert page["truncation"]["next_offset"] == 7 + kept
    assert f"offset={7 + kept}" in page["truncation"]["message"]


def test_rows_without_paging_are_saved_where_every_plugin_may_read_them(answer):
    file = answer({"columns": ["n", "text"], "rows": [list(row.values()) for row in ROWS]})[
        "truncation"
    ]["file"]
    workspace = answer.session.host.workspace
    with workspace.file(file).open(encoding="utf-8", newline="") as saved:
        assert list(csv.DictReader(saved)) == [row | {"n": str(row["n"])} for row in ROWS]
    for use in (workspace.folder, workspace.destination):
        with pytest.raises(ToolError, match="outside"):
            use(workspace.file(file).parent)
    assert list(answer.session.root.iterdir()) == []


def test_a_saved_result_that_a_limit_had_cut_already_is_not_called_whole(answer):
    note = answer({"rows": ROWS, "more": True}, Paging("rows", more="more"))["truncation"]
    assert "A limit left out more; only the 500 are in" in note["message"]


def test_one_enormous_cell_is_marked_as_cut_and_saved_whole(answer):
    result = {"rows": [{"cell": "x" * 200_000}, {"cell": "y"}], "more": False, "truncation": False}
    page = answer(result, Paging("rows", more="more", offset="offset"))
    assert page["rows"][0]["cell"].endswith("[cut: 200,000 characters in all]")
    assert (page["more"], page["truncation"]["next_offset"]) == (True, 1)
    assert (
        json.loads(answer.session.host.workspace.file(page["truncation"]["file"]).read_text())
        == result
    )


def test_text_is_cut_at_a_line_and_a_resource_stays_json(answer):
    assert "a line\n[Cut to fit" in answer("a line\n" * 9000)
    answer({"rows": ROWS})
    assert answer.session.read("it://it")["truncation"]["omitted"] > 0
