import asyncio
import datetime
import enum
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Literal

import pytest
from mcp.types import CallToolResult, ImageContent, TextContent
from pydantic import BaseModel, Field

from mcp_host import Brief, Context, Tool, ToolError, hookimpl
from mcp_host.schema.json_schema import lint


class Filter(BaseModel):
    column: str
    operator: Literal["=", "contains"] = "="
    value: str | float | list[str] | None = None


class Colour(enum.Enum):
    RED = "red"


class Tree(BaseModel):
    children: list["Tree"] = []


@dataclass
class Total:
    amount: Decimal
    note: str | None


def search(
    path: str,
    limit: Annotated[int, Field(ge=1)] = 10,
    filters: list[Filter] | None = None,
    exact: bool = False,
    schema: str | None = None,
    one: Annotated[Filter | None, Brief("Like a filter.")] = None,
) -> dict[str, Any]:
    """Find rows
    in a file.

    Args:
        path: The file,
            by name.
    """
    return {"path": path, "limit": limit, "filters": filters, "exact": exact}


@pytest.fixture
def serve_tools(serve):
    def start(*tools, **options):
        class Sample:
            @hookimpl
            def mcp_tools(self):
                return (t if isinstance(t, Tool) else Tool(t, read_only=True) for t in tools)

        return serve(Sample, **options)

    return start


def test_description_and_schema_come_from_the_function(serve_tools):
    tool = serve_tools(search).tools()["search"]
    properties = tool["inputSchema"]["properties"]
    assert tool["description"] == "Find rows in a file."
    assert tool["inputSchema"]["required"] == ["path"]
    assert properties["path"] == {"type": "string", "description": "The file, by name."}
    assert properties["limit"] == {"type": "integer", "minimum": 1, "default": 10}
    assert properties["filters"]["items"]["properties"]["value"]["type"] == [
        "string",
        "number",
        "array",
    ]
    assert properties["one"] == {"type": "object", "description": "Like a filter."}


def test_awkward_types_still_give_a_schema_that_clients_accept(serve_tools):
    def odd(anything, tree: Tree, colour: Colour | None, pair: tuple[int, int], day: datetime.date):
        return f"{tree.children[0].children} {colour} {pair} {day:%d}"

    session = serve_tools(odd)
    assert list(lint(session.tools()["odd"]["inputSchema"])) == []
    given = {"tree": {"children": [{}]}, "colour": "red", "pair": [1, 2], "day": "2024-03-05"}
    assert session.call("odd", anything=None, **given) == "[] Colour.RED (1, 2) 05"


def test_json_text_is_decoded_only_where_no_string_is_wanted(serve_tools):
    result = serve_tools(search).call(
        "search", path="12", limit="5", exact="true", filters='[{"column": "a", "value": "007"}]'
    )
    assert result == {
        "path": "12",
        "limit": 5,
        "exact": True,
        "filters": [{"column": "a", "operator": "=", "value": "007"}],
    }


def test_null_means_not_given_and_a_whole_float_is_an_integer(serve_tools):
    session = serve_tools(search)
    assert session.call("search", path="a", limit=None)["limit"] == 10
    assert session.call("search", path="a", limit=3.0)["limit"] == 3


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"pth": "a"}, 'Unknown argument "pth". Did you mean "path"?'),
        ({}, 'Missing argument "path"'),
        ({"path": 5}, '"path" must be of type string, not 5'),
        ({"path": "a", "limit": "many"}, '"limit" must be of type integer, not "many"'),
        ({"path": "a", "limit": True}, '"limit" must be of type integer, not true'),
        ({"path": "a", "limit": 1.5}, '"limit" must be of type integer'),
        ({"path": "a", "limit": 0}, '"limit": Input should be greater than or equal to 1'),
        ({"path": "a", "filters": [{"colum": "x"}]}, '"filters[0].colum". Did you mean "column"?'),
        ({"path": "a", "one": {"column": "x", "operator": "contain"}}, 'Did you mean "contains"?'),
    ],
)
def test_a_wrong_argument_is_named(serve_tools, given, message):
    with pytest.raises(ToolError) as raised:
        serve_tools(search).call("search", **given)
    assert message in str(raised.value)


def test_a_generated_tool_is_checked_against_its_own_schema(serve_tools):
    schema = {"type": "object", "properties": {"n": {"type": "integer", "maximum": 9}}}
    session = serve_tools(Tool(lambda **given: given, name="made", input_schema=schema))
    assert session.tools()["made"]["inputSchema"] == schema
    assert session.call("made", n="7") == {"n": 7}
    with pytest.raises(ToolError, match='"n": 10 is greater than the maximum'):
        session.call("made", n=10)
    with pytest.raises(ToolError, match='Unknown argument "m"'):
        session.call("made", m=1)


def test_each_kind_of_result_has_its_form(serve_tools):
    def record() -> Total:
        return Total(Decimal("1.10"), None)

    def names() -> list[str]:
        return ["a"]

    def picture() -> list[ImageContent | str]:
        return ["A dot:", ImageContent(data="AA==", mime_type="image/png")]

    async def later() -> dict[str, float]:
        await asyncio.sleep(0)
        return {"x": float("nan")}

    session = serve_tools(record, names, picture, later)
    assert session.call("record") == {"amount": "1.10", "note": None}
    assert session.call("names") == {"result": ["a"]}
    assert [block["type"] for block in session.call("picture")] == ["text", "image"]
    assert session.call("later") == {"x": "NaN"}
    assert session.tools()["record"]["outputSchema"]["properties"]["note"] == {
        "type": ["string", "null"]
    }


def test_progress_keeps_rising_through_stages(serve_tools):
    def twice(context: Context) -> None:
        for done, total in ((10, 10), (0, 4), (4, 4)):
            context.progress(done, total)

    session = serve_tools(twice)
    session.call("twice")
    assert session.progress == [(10, 10, None), (14, 14, None)]


def test_an_unknown_tool_gets_a_suggestion(serve_tools):
    with pytest.raises(ToolError, match='Did you mean "search"'):
        serve_tools(search).call("serch")


def test_read_only_hides_writers_and_refuses_writing_arguments(serve_tools):
    def export(output_file: str | None = None) -> str:
        return "read"

    tools = [Tool(search), Tool(export, read_only=True, writes_with={"output_file"})]
    listed = serve_tools(*tools).tools()
    assert listed["export"]["annotations"]["readOnlyHint"] is False
    assert listed["export"]["_meta"] == {"mcp-host/writes_with": ["output_file"]}

    session = serve_tools(*tools, settings={"host.read_only": True})
    assert session.tools()["export"]["annotations"] == {"readOnlyHint": True}
    assert session.call("export") == "read"
    with pytest.raises(ToolError, match=r'"output_file" is refused.*--read-only'):
        session.call("export", output_file="x.csv")
    with pytest.raises(ToolError, match=r"search is not available.*without --read-only"):
        session.call("search", path="a")


def test_tools_can_be_chosen_by_glob(serve_tools):
    tools = [Tool(search, name=name) for name in ("a_one", "a_two", "b_one")]
    session = serve_tools(*tools, settings={"host.tools": "a_*", "host.exclude_tools": "*_two"})
    assert list(session.tools()) == ["a_one"]


class Sure(BaseModel):
    sure: bool


def erase(context: Context) -> str:
    first = context.ask("Erase?", Sure)
    return f"{first} {first and context.ask('Really?', Sure)}"


async def erase_later(context: Context) -> str:
    return str(await context.ask_async("Erase?", Sure))


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_a_tool_can_ask_the_user(serve_tools, era):
    asked = []

    def answer(message, schema):
        asked.append(message)
        return {"sure": True} if message == "Erase?" else None

    session = serve_tools(erase, erase_later, era=era, answer=answer)
    assert session.call("erase") == "sure=True None"
    assert asked == ["Erase?", "Really?"]
    assert session.call("erase_later") == "sure=True"
    with pytest.raises(ToolError, match="cannot ask it: Erase"):
        serve_tools(erase, era=era).call("erase")


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_progress_arrives_in_order_without_a_flood(serve_tools, era):
    def count(context: Context) -> None:
        for step in range(1, 10_001):
            context.progress(step, 10_000, "Counting")

    session = serve_tools(count, era=era)
    session.call("count")
    assert session.progress[0] == (1, 10_000, "Counting")
    assert session.progress[-1] == (10_000, 10_000, "Counting")
    assert len(session.progress) < 1000


def test_an_answer_is_not_applied_to_a_question_that_has_changed(serve_tools):
    sizes, asked = iter([3, 300, 300]), []

    def delete(context: Context) -> str:
        return str(context.ask(f"Delete {next(sizes)} rows?", Sure))

    def answer(message, schema):
        asked.append(message)
        return {"sure": len(asked) == 1}

    assert serve_tools(delete, answer=answer).call("delete") == "sure=False"
    assert asked == ["Delete 3 rows?", "Delete 300 rows?"]


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = 9


class Dog(BaseModel):
    kind: Literal["dog"]
    weight: float = float("nan")


def test_wrong_names_are_found_inside_unions_and_recursive_types(serve_tools):
    def keep(pet: Cat | Dog | None = None, tree: Tree | None = None, size: int = 0) -> dict:
        return {"pets": [pet]}

    session = serve_tools(keep)
    assert session.call("keep", pet={"kind": "dog"}) == {"pets": [{"kind": "dog", "weight": "NaN"}]}
    with pytest.raises(ToolError, match=r'"pet.livs". Did you mean "lives"'):
        session.call("keep", pet={"kind": "cat", "livs": 3})
    with pytest.raises(ToolError, match='Did you mean "children"'):
        session.call("keep", tree={"children": [{"children": [{"childs": []}]}]})
    with pytest.raises(ToolError, match="would be rounded"):
        session.call("keep", size="9007199254740993.0")


def test_a_lazy_result_is_whole_or_an_error(serve_tools):
    def lazy(last: str) -> dict:
        return {"rows": map(int, ["1", last, "3"]), "names": iter(["a", "\udcff", "b"])}

    session = serve_tools(lazy)
    assert session.call("lazy", last="2") == {"rows": [1, 2, 3], "names": ["a", "\ufffd", "b"]}
    with pytest.raises(ToolError, match="invalid literal"):
        session.call("lazy", last="x")


def test_a_blank_line_between_arguments_loses_no_description(serve_tools):
    def add(a: int, b: int) -> int:
        """Add.

        Args:
            a: The first,
                on two lines.

            b (int): The second.

        Returns:
            The sum.
        """

    tool = serve_tools(add).tools()["add"]
    described = {name: p["description"] for name, p in tool["inputSchema"]["properties"].items()}
    assert described == {"a": "The first, on two lines.", "b": "The second."}
    assert tool["description"].split() == ["Add.", "Returns:", "The", "sum."]


@pytest.mark.parametrize("era", ["modern", "legacy"])
@pytest.mark.parametrize("schema", [{}, {"properties": {"x": True, "never": False}}])
def test_an_open_schema_takes_any_value(serve_tools, schema, era):
    echo = Tool(lambda **given: given, name="echo", input_schema={"type": "object", **schema})
    session = serve_tools(echo, era=era)
    for value in ([1, "2"], "3", None):
        assert session.call("echo", x=value) == {"x": value}


def test_an_argument_named_like_the_context_parameter_is_never_lost(serve_tools):
    def echo(context: Context, **given):
        return given

    schema = {"type": "object", "properties": {"context": {"type": "string"}}}
    listed = serve_tools(Tool(echo, input_schema=schema))
    assert "named like the Context parameter" in listed.status("sample")["error"]
    unlisted = serve_tools(Tool(echo, input_schema={"type": "object"}))
    with pytest.raises(ToolError, match='cannot take an argument named "context"'):
        unlisted.call("echo", context="text")


def test_the_sdks_own_result_keeps_its_data_and_its_error(serve_tools):
    def answer(fail: bool) -> CallToolResult:
        content = [TextContent(type="text", text="It went wrong." if fail else "Fine.")]
        return CallToolResult(content=content, structured_content={"n": 1}, is_error=fail)

    session = serve_tools(answer)
    assert "outputSchema" not in session.tools()["answer"]
    assert session.call("answer", fail=False) == {"n": 1}
    with pytest.raises(ToolError, match=r"^It went wrong\.$"):
        session.call("answer", fail=True)
