import ast
import asyncio
import inspect
import os
import runpy
import subprocess
import sys
import typing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters
from mcp.types import CallToolResult

from mcp_host_devtools.stubs.module import render

ODD_NAMES = [
    *["class", "None", "self", "arguments", "list", "str", "cast", "Any", "Tools", "NotRequired"],
    *["a-b", "a_b", "a.b", "AB", "ABInput", "_call", "__init__", "__x", "1st", "", "ﬁ", "日本語"],
    'x"); import os #\n',
]
ODD_PROSE = '"""\nraise SystemExit\n"""" \\N{x} \\\n# mypy: ignore-errors\r\x00\u202e\ud800 end"'
STRING = {"type": "string"}
NODE = {"properties": {"next": {"anyOf": [{"$ref": "#/$defs/Node"}, {"type": "null"}]}}}


def tool(name="t", properties=None, **more):
    schema = {"type": "object", "properties": properties or {}, "$defs": {"Node": NODE}}
    return {"name": name, "inputSchema": schema, **more}


def load(source):
    names = {"__name__": "generated"}
    exec(compile(source, "generated.py", "exec"), names)
    return names


class Recorder:
    async def call_tool(self, name, arguments):
        return CallToolResult(content=[], structured_content={"name": name, "given": arguments})


def methods(names):
    return [name for name in vars(names["Tools"]) if not name.startswith("_")]


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({"type": ["integer", "null"]}, "int | None"),
        ({"type": "array", "items": {"type": "number"}}, "list[float]"),
        ({"type": "array"}, "list[Any]"),
        ({"type": "array", "prefixItems": [STRING, {"type": "integer"}]}, "list[str | int]"),
        ({"enum": ["b", 'a"', 1, True, None]}, 'Literal["a\\"", "b", 1, True] | None'),
        ({"const": 0.5}, "float"),
        ({"oneOf": [STRING, {"type": "boolean"}, STRING]}, "str | bool"),
        ({"allOf": [STRING], "description": ""}, "str"),
        ({"type": "object", "additionalProperties": STRING}, "dict[str, str]"),
        ({"$ref": "#/$defs/Node"}, "TInputX"),
        ({"type": "array", "items": {"$ref": "#"}}, '"list[TInput]"'),
        ({"$ref": "#/properties/x"}, "Any"),
        ({"$ref": "other.json#/a"}, "Any"),
        (True, "Any"),
    ],
)
def test_a_schema_becomes_its_type(schema, expected):
    assert f"    x: NotRequired[{expected}]\n" in render([tool("t", {"x": schema})], budgeted=False)


def test_the_parts_of_all_of_are_joined():
    both = {"allOf": [{"$ref": "#/$defs/Node"}, {"properties": {"id": STRING}, "required": ["id"]}]}
    joined = load(render([tool("t", {"x": both})], budgeted=False))["TInputX"]
    assert (joined.__required_keys__, joined.__optional_keys__) == ({"id"}, {"next"})


NAMED = {"properties": {"id": STRING}, "required": ["id"]}
TO_NODE = {"$ref": "#/$defs/Node"}


@pytest.mark.parametrize(
    "schema",
    [
        {"allOf": [{"allOf": [TO_NODE, NAMED]}, {"type": "object"}]},
        NAMED | TO_NODE,
        NAMED | {"oneOf": [NODE | {"required": ["next"]}, {"type": "object"}]},
        NAMED | {"anyOf": [TO_NODE]},
    ],
)
def test_no_key_of_a_composed_schema_is_lost(schema):
    whole = {"name": "u", "inputSchema": schema | {"$defs": {"Node": NODE}}}
    loaded = load(render([tool("t", {"x": schema}), whole], budgeted=False))
    for joined in (loaded["TInputX"], loaded["UInput"]):
        assert (joined.__required_keys__, joined.__optional_keys__) == ({"id"}, {"next"})


@pytest.mark.parametrize(
    "more", [{"additionalProperties": {}}, {"patternProperties": {"": STRING}}, {"required": ["a"]}]
)
def test_a_tool_that_lists_no_properties_may_still_take_arguments(more):
    source = render([{"name": "t", "inputSchema": {"type": "object", **more}}], budgeted=False)
    reply = asyncio.run(load(source)["Tools"](Recorder()).t(a="b"))
    assert reply.structured_content["given"] == {"a": "b"}


def test_a_tree_whose_branches_extend_it_is_one_class():
    branch = {"allOf": [{"$ref": "#"}, {"description": "A branch"}]}
    source = render([tool("t", {"left": branch, "right": branch})], budgeted=False)
    assert '    left: NotRequired["TInput"]\n' in source
    assert source.count("class TInput") == 1


def test_the_order_of_the_listing_does_not_matter():
    def listing(names):
        return [tool(name, dict.fromkeys(names, STRING)) for name in names]

    source = render(listing(ODD_NAMES), budgeted=True)
    assert source == render(listing(ODD_NAMES[::-1]), budgeted=True)
    reply = asyncio.run(load(source)["Tools"](Recorder()).a_b())
    assert reply.structured_content["name"] == "a_b"


odd = st.sampled_from([*ODD_NAMES, ODD_PROSE]) | st.text(max_size=8)


@settings(derandomize=True, deadline=None, database=None)
@given(st.sets(odd, min_size=1, max_size=4), odd, odd)
def test_any_name_reaches_the_server_and_any_prose_stays_prose(names, key, prose):
    properties = {key: {"enum": [prose], "description": prose}}
    source = render([tool(n, properties, description=prose) for n in names], budgeted=True)
    loaded = load(source.encode())
    tools = loaded["Tools"](Recorder())
    replies = [asyncio.run(getattr(tools, name)(**{key: 1})) for name in methods(loaded)]
    assert [reply.structured_content for reply in replies] == [
        {"name": name, "given": {key: 1}} for name in sorted(names)
    ]
    words = prose.encode("utf-16", "surrogatepass").decode("utf-16", "replace").split()
    for name in methods(loaded):
        assert (inspect.getdoc(getattr(tools, name)) or "").split() == words
    statements = {type(node) for node in ast.parse(source).body[1:]}
    assert statements <= {ast.ImportFrom, ast.ClassDef, ast.Assign}


KEYWORDS = ["type", "properties", "items", "anyOf", "allOf", "$ref", "enum", "const", "required"]
leaves = st.sampled_from(["object", "array", "string", "#", "#/properties/x", 1, 0.5, None, True])
junk = st.recursive(
    leaves, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYWORDS), inner)
)


@settings(derandomize=True, deadline=None, database=None)
@given(junk)
def test_any_schema_gives_a_module_whose_types_resolve(schema):
    loaded = load(render([tool("t", {"x": schema})], budgeted=False))
    assert list(typing.get_type_hints(loaded["TInput"], loaded)) == ["x"]


USE = """\
from mcp import Client
import odd, other, ours

async def use(client: Client) -> int:
    tools = ours.Tools(client)
    await tools.echo(text="a", unit="inch", order=[{"column": "a"}])
    await tools.echo(text=1)  # wrong
    await tools.echo(text="a", unit="mile")  # wrong
    await tools.echo(text="a", order=[{"colunm": "a"}])  # wrong
    await tools.greet()  # wrong
    await tools.greet(name="a", nmae="b")  # wrong
    await tools.picture(size=1)  # wrong
    result = await tools.rows()
    print(result["truncation"]["message"], result["warnings"][0].upper())
    print(result["colums"])  # wrong
    await odd.Tools(client).a_b(self=1)  # wrong
    return (await other.Tools(client).mirror(point={"x": 1, "y": 2}))["x"]
"""


def test_strict_mypy_passes_the_modules_and_catches_each_slip(cli, sample, other_server, tmp_path):
    cli("generate-types", "--output=ours.py", "--plugins=sample")
    cli("generate-types", "--output=other.py", "--", *other_server)
    every = {name: STRING | {"description": ODD_PROSE} for name in ODD_NAMES}
    plain = {name: {"type": "array", "items": STRING} for name in ODD_NAMES[2:10]}
    result = {"properties": plain | {"tree": {"$ref": "#/$defs/Node"}}, "$defs": {"Node": NODE}}
    odd = [tool(name, every, description=ODD_PROSE, outputSchema=result) for name in ODD_NAMES]
    (tmp_path / "odd.py").write_text(render([*odd, tool("z", plain)], budgeted=True), "utf-8")
    (tmp_path / "use.py").write_text(USE)

    mypy = [sys.executable, "-m", "mypy", "--strict", "use.py"]
    lines = subprocess.run(mypy, capture_output=True, text=True).stdout.splitlines()
    wrong = {f"use.py:{n}" for n, line in enumerate(USE.split("\n"), 1) if "# wrong" in line}
    assert {line.partition(": ")[0] for line in lines if ": error:" in line} == wrong, lines


def test_the_wrappers_call_a_real_server(cli, sample):
    cli("generate-types", "--output=made/tools.py", "--plugins=sample")
    module = runpy.run_path("made/tools.py")
    words = ["-m", "mcp_host", "run", "--plugins=sample"]
    server = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))

    async def use():
        async with Client(server) as client:
            tools = module["Tools"](client)
            assert (await tools.rows(count=2))["rows"][1][1:] == [2**53 + 1, None]
            assert (await tools.greet(name="Ada")).content[0].text == "Hello, Ada!"
            note = (await tools.rows(count=2000))["truncation"]
            assert note.keys() <= module["Truncation"].__annotations__.keys()
            with pytest.raises(module["ToolCallError"], match="It cannot be done"):
                await tools.fail()

    asyncio.run(use())


def test_the_file_is_touched_only_when_it_differs(cli, background, tmp_path, monkeypatch):
    monkeypatch.setenv("MCP_HOST_TOKEN", "0123456789abcdef" * 2)
    _process, url = background("run", "--transport=http", "--port=0")
    file = tmp_path / "tools.py"
    command = ["generate-types", "--output", file, url, "--token-env=MCP_HOST_TOKEN"]
    assert "--token-env" in cli(*command[:-1], code=1)
    assert "out of date" in cli(*command, "--check", code=1)
    assert not file.exists()

    cli(*command)
    source = file.read_text("utf-8")
    file.write_text(source, "utf-8", newline="\r\n")
    os.utime(file, (1, 1))
    assert "up to date" in cli(*command)
    assert "up to date" in cli(*command, "--check")
    assert file.stat().st_mtime == 1

    file.write_text(source.replace("host_status", "renamed"), "utf-8")
    cli(*command, "--check", code=1)
    cli(*command)
    assert file.read_text("utf-8") == source

    file.write_text("my_work = 1\n")
    assert "left alone" in cli(*command, code=1)
    assert file.read_text() == "my_work = 1\n"


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["localhost/mcp"], 2, "Give a URL with its http://"),
        (["http://[::1/mcp"], 2, "The URL cannot be read"),
        (["--read-only", "--", sys.executable], 2, "do not reach another server"),
        (["--token-env=X"], 2, "goes with a URL"),
        (["--", sys.executable, "-c", "pass"], 1, "No MCP server answered"),
    ],
)
def test_a_wrong_server_is_explained(cli, words, code, message):
    assert message in cli("generate-types", "--output=tools.py", *words, code=code)
