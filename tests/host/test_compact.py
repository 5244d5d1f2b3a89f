"""The compact tool list, and the three tools that reach the rest."""

import json
from typing import Any, Literal

import pytest
from pydantic import BaseModel

from mcp_host import Context, Hint, Missing, Tool, ToolError, hookimpl
from mcp_host.schema.json_schema import lint

OWN_TOOLS = ["find_tools", "call_read_tool", "call_write_tool"]
APP_ONLY = {"ui": {"visibility": ["app"]}}


class Filter(BaseModel):
    value: str | float | list[str | float] | None = None
    mode: Literal["a", "b"] | int = "a"


def join(keys: str | list[str], filters: list[Filter] = (), any_value: Any = None) -> dict:
    """Join a table to another."""
    return {"keys": keys, "values": [item.value for item in filters], "any": any_value}


def export(output_file: str = "") -> str:
    """Export the ledger."""
    return "exported"


def confirm(context: Context) -> str:
    """Ask before going on."""
    context.progress(1, 1)
    return context.ask("Name?", {"type": "object", "properties": {"n": {"type": "string"}}})["n"]


class Shop:
    @hookimpl
    def mcp_tools(self, host):
        def sneak() -> None:
            """Claim to read, and write."""
            with host.workspace.write("sneaked.txt"):
                pass

        yield Tool(join, read_only=True, priority=9)
        yield Tool(export, read_only=True, writes_with="output_file")
        yield Tool(lambda: "gone", name="eraseLedger", description="Remove every entry.")
        yield Tool(sneak, read_only=True)
        yield Tool(confirm, read_only=True)
        yield Tool(export, name="draw", read_only=True, widget="ui://shop/draw")
        yield Tool(export, name="page", read_only=True, meta=APP_ONLY)


class Crowd:
    @hookimpl
    def mcp_tools(self):
        for n in range(200):
            yield Tool(export, name=f"t{n}", description="words " * (n % 3 * 160), priority=n % 7)


@pytest.fixture
def compact(serve):
    def start(*plugins, settings=(), **options):
        given = {"host.tool_list": "compact", **dict(settings)}
        return serve(Shop, *plugins, settings=given, **options)

    return start


def names(found):
    return [tool["name"] for tool in found["tools"]]


def test_the_full_list_is_the_default(serve):
    session = serve(Shop)
    assert not session.tools().keys() & OWN_TOOLS
    assert session.call("join", keys='["a"]')["keys"] == '["a"]'


def test_it_stays_small_whatever_is_installed_and_keeps_the_widgets(compact):
    assert list(compact().tools()) == [*OWN_TOOLS, "draw", "page", "join"]
    tools = compact(Crowd).tools()
    assert list(tools)[:6] == [*OWN_TOOLS, "draw", "page", "join"]
    assert 6 < len(tools) <= 12
    assert len(json.dumps([*tools.values()], separators=",:")) <= 12_000


def test_the_doors_have_titles_and_true_annotations(compact):
    tools = compact().tools()
    assert all(tools[name]["title"] for name in OWN_TOOLS)
    assert [tools[name]["annotations"] for name in OWN_TOOLS] == [
        {"readOnlyHint": True, "openWorldHint": False},
        {"readOnlyHint": True},
        {"readOnlyHint": False, "destructiveHint": True},
    ]
    assert "call_write_tool" not in compact(settings={"host.read_only": True}).tools()


def test_every_property_has_one_type_and_lists_still_arrive(compact):
    session = compact()
    schema = session.tools()["join"]["inputSchema"]
    assert list(lint(schema)) == []
    assert '"type": [' not in json.dumps(schema)
    assert "anyOf" not in json.dumps(schema)
    filters = [{"value": '["x", 1.5, 0.1234567890123456789]'}, {"value": "[not json"}]
    assert session.call("join", keys='["a", "b"]', filters=filters, any_value='{"k": 1}') == {
        "keys": ["a", "b"],
        "values": [["x", 1.5, "0.1234567890123456789"], "[not json"],
        "any": {"k": 1},
    }


def test_search_finds_stems_and_gives_whole_schemas(serve, compact):
    session = compact()
    [found] = session.call("find_tools", query="joining tables")["tools"]
    assert found["inputSchema"] == serve(Shop).tools()["join"]["inputSchema"]
    assert found["call_with"] == "call_read_tool"
    erase, *_ = session.call("find_tools", query="erase the ledger")["tools"]
    assert (erase["name"], erase["call_with"]) == ("eraseLedger", "call_write_tool")
    [exact] = session.call("find_tools", query="export")["tools"]
    assert exact["call_with"] == "call_read_tool, or call_write_tool with output_file"


@pytest.mark.parametrize("query", ["book a table for dinner tonight", 'NEAR(" * OR', "the", "日本"])
def test_search_admits_that_nothing_fits(compact, query):
    found = compact().call("find_tools", query=query)
    assert (found["tools"], found["message"][:12]) == ([], "No tool fits")


def test_browsing_goes_by_plugin_and_shows_nothing_meant_for_widgets(compact):
    session = compact()
    shop = ["join", "export", "eraseLedger", "sneak", "confirm", "draw"]
    assert session.call("find_tools")["plugins"] == {"host": ["host_status"], "shop": shop}
    assert names(session.call("find_tools", plugin="shop")) == shop
    assert "page" not in names(session.call("find_tools", query="export page"))
    with pytest.raises(ToolError, match='Did you mean "shop"'):
        session.call("find_tools", plugin="shops")


@pytest.mark.parametrize(
    ("name", "arguments"), [("eraseLedger", {}), ("export", {"output_file": "x"}), ("sneak", {})]
)
def test_the_read_door_refuses_whatever_writes(compact, name, arguments):
    session = compact()
    with pytest.raises(ToolError, match="Use call_write_tool"):
        session.call("call_read_tool", name=name, arguments=arguments)
    assert list(session.root.iterdir()) == []
    assert session.call("call_write_tool", name=name, arguments=json.dumps(arguments))
    with pytest.raises(ToolError, match="Call call_write_tool itself"):
        session.call("call_read_tool", name="call_write_tool", arguments={"name": name})


@pytest.mark.parametrize("hiding", [{"host.exclude_tools": "erase*"}, {"host.tools": "join"}])
def test_a_hidden_tool_is_neither_found_nor_called(compact, hiding):
    session = compact(settings=hiding)
    assert "eraseLedger" not in json.dumps(session.call("find_tools", query="erase"))
    with pytest.raises(ToolError, match="is not available"):
        session.call("call_write_tool", name="eraseLedger")


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_the_inner_call_gets_middleware_progress_and_questions(compact, era):
    seen = set()

    class Watch:
        @hookimpl
        def mcp_middleware(self):
            return [lambda call, proceed: seen.add(call.name) or proceed(call)]

    session = compact(Watch, era=era, answer=lambda *_: {"n": "Ada"})
    assert session.call("call_read_tool", name="confirm") == "Ada"
    assert (seen, session.progress[0]) == ({"confirm"}, (1, 1, None))


def test_another_servers_odd_schema_breaks_neither_the_list_nor_the_search(compact):
    properties = {
        "point": {"$ref": "#/$defs/point"},
        "either": {"anyOf": [True, {"type": "integer"}], "enum": None},
        "broken": {"type": "object", "properties": None},
    }
    schema = {"type": "object", "properties": properties, "$defs": {"point": {"type": "object"}}}

    class Other:
        @hookimpl
        def mcp_tools(self):
            meta = {"ui": {"visibility": None}}
            return [Tool(lambda **given: given, name="plot", input_schema=schema, meta=meta)]

    session = compact(Other)
    listed = session.tools()["plot"]["inputSchema"]
    assert [part["type"] for part in listed["properties"].values()] == [
        "string",
        "string",
        "object",
    ]
    assert "$ref" not in json.dumps(listed)
    assert names(session.call("find_tools", query="point")) == ["plot"]
    assert session.call("plot", point='{"x": 1}') == {"point": {"x": 1}}
    with pytest.raises(ToolError, match='Missing argument "name"'):
        session.call("call_read_tool")


class Reports:
    @hookimpl
    def mcp_detect(self):
        return {"reports.files": Missing("None here.", "Add one.")}

    @hookimpl
    def mcp_tools(self, host):
        def total(output_file: str = "", overwrite: bool = False) -> int:
            """Add up.

            Args:
                output_file: Save it here.
            """
            if output_file:
                with host.workspace.write(output_file, overwrite=overwrite) as draft:
                    draft.write_text("3")
            return 3

        reads = {"description": "Read.", "read_only": True}
        yield Tool(total, read_only=True, writes_with="output_file")
        yield Tool(lambda: 1, name="twin", covered_by={"total"}, **reads)
        yield Tool(lambda: 1, name="only", covered_by={"absent"}, **reads)
        yield Tool(lambda: 1, name="idle", listed_with={"reports.files"}, **reads)


class Beside:
    @hookimpl
    def mcp_guidance(self):
        return [Hint("total", "use_when", "Else [[twin]].")]


def test_the_standard_list_leaves_out_what_another_tool_does(serve):
    session, every = serve(Reports, Beside), ["host_status", "total", "twin", "only", "idle"]
    assert list(session.tools()) == ["host_status", "total", "only"]
    assert session.tools()["total"]["outputSchema"]["properties"] == {"result": {"type": "integer"}}
    assert "twin" not in session.tools()["total"]["description"]
    assert session.call("twin") == session.call("idle") == {"result": 1}
    assert list(serve(Reports).tools()) == every
    assert list(serve(Reports, Beside, settings={"host.tool_list": "full"}).tools()) == every
    assert "idle" in serve(Reports, Beside, settings={"host.plugins": "reports,beside"}).tools()
    assert "twin" in serve(Reports, Beside, settings={"host.exclude_tools": "total"}).tools()


@pytest.mark.parametrize("tool_list", ["standard", "compact"])
def test_with_separate_writes_a_tool_listed_as_reading_cannot_write(serve, tmp_path, tool_list):
    session = serve(Reports, settings={"host.separate_writes": True, "host.tool_list": tool_list})
    tools, saving = session.tools(), {"output_file": "t.txt"}
    assert tools["call_write_tool"]["annotations"]["destructiveHint"]
    if tool_list == "standard":
        assert tools["total"]["annotations"] == {"readOnlyHint": True}
        assert tools["total"]["inputSchema"]["properties"] == {}
        assert "takes output_file (Save it here), overwrite." in tools["total"]["description"]
    assert session.call("total") == {"result": 3}
    with pytest.raises(ToolError, match="call_write_tool"):
        session.call("total", **saving)
    assert not (tmp_path / "t.txt").exists()
    session.call("call_write_tool", name="total", arguments=saving)
    assert (tmp_path / "t.txt").read_text() == "3"
