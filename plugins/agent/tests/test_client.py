import asyncio
import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp.types import Tool, ToolAnnotations

from mcp_host_agent import ClientError, MCPClient, ServerError
from mcp_host_agent.effects import may_write
from mcp_host_agent.names import Names

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
async def client(folder, host_entry, sample_entry):
    servers = {
        "host": host_entry(folder),
        "new": sample_entry(folder, "new", env={"GREETING": "${LANGSMITH_TRACING}"}),
        "old": sample_entry(folder, "old", mode="legacy"),
    }
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": servers}, default=str))
    async with MCPClient.from_config(folder / "mcp.json") as client:
        yield client


async def text_of(call):
    return (await call).content[0].text


async def test_the_host_and_sdk_servers_of_both_eras_are_used_at_once(client, folder):
    (folder / "a.txt").write_text("héllo", encoding="utf-8")
    page, new, old = await asyncio.gather(
        client.call_tool("read_text_file", {"path": "a.txt"}),
        client.call_tool("new__whoami"),
        client.call_tool("old__whoami"),
    )
    assert page.structured_content["content"] == "héllo"
    assert new.structured_content["era"] == "2026-07-28"
    assert new.structured_content["greeting"] == "false"
    assert old.structured_content["era"] == "2025-11-25"
    assert client.instructions["old"] == "I am old."
    assert client.errors == {}


async def test_all_pages_are_listed_and_only_shared_names_are_qualified(client):
    names = [tool.name for tool in await client.list_tools()]
    assert len(names) == len(set(names))
    assert {"read_text_file", "host__list_directory", "new__whoami", "old__add_tool"} <= set(names)
    assert "list_directory" not in names
    assert await text_of(client.call_tool("old__list_directory")) == "old has no folders"
    assert not (await client.call_tool("host__host_status")).is_error


async def test_a_shared_or_unknown_name_is_refused_with_the_choices(client):
    with pytest.raises(ClientError, match='Use "new__whoami" or "old__whoami"'):
        await client.call_tool("whoami")
    with pytest.raises(ClientError, match='Did you mean "read_text_file"'):
        await client.call_tool("read_txt_file")


async def test_a_view_of_one_server_has_its_plain_names(client):
    assert await text_of(client.only("new").call_tool("list_directory")) == "new has no folders"
    with pytest.raises(ClientError, match="Servers: host, new, old"):
        client.only("nope")


async def test_a_tools_failure_is_a_result(client):
    result = await client.call_tool("read_text_file", {"path": "absent.txt"})
    assert result.is_error and "absent.txt" in result.content[0].text


async def test_a_new_tool_is_found_without_listing(client):
    await client.call_tool("old__add_tool", {"name": "fresh"})
    assert await text_of(client.call_tool("fresh")) == "new in old"


@pytest.mark.parametrize(("first", "second"), [("old", "new"), ("new", "old")])
async def test_a_change_notice_is_followed(client, polling, first, second):
    name = f"from_{first}"
    await client.call_tool(f"{first}__add_tool", {"name": name})
    assert await text_of(client.call_tool(name)) == f"new in {first}"
    await client.call_tool(f"{second}__add_tool", {"name": name})
    with pytest.raises(ClientError, match="Several servers"):
        for _ in polling():
            await client.call_tool(name)


async def test_resources_go_to_the_server_that_has_them(client):
    async def read(source, uri):
        return (await source.read_resource(uri)).contents[0].text

    listed = {(item.name, item.uri) for item in await client.list_resources()}
    assert {("new__motto", "new://motto"), ("old__about", "shared://about")} <= listed
    assert "old://notes/{key}" in [t.uri_template for t in await client.list_resource_templates()]
    assert await read(client, "old://motto") == "motto of old"
    assert await read(client, "new://notes/7") == "note 7 of new"
    assert await read(client.only("old"), "shared://about") == "about old"
    with pytest.raises(ClientError, match="new, old each have"):
        await client.read_resource("shared://about")
    with pytest.raises(ClientError, match="No server lists"):
        await client.read_resource("nobody://has/this")


async def test_prompts_go_to_the_server_that_has_them(client):
    assert [prompt.name for prompt in await client.list_prompts()] == ["new__greet", "old__greet"]
    prompt = await client.get_prompt("old__greet", {"name": "Ada"})
    assert prompt.messages[0].content.text == "Hello Ada, says old"


async def test_a_waiting_call_holds_up_no_other(client, folder):
    began = asyncio.Event()

    async def progress(*_):
        began.set()

    call = client.call_tool("new__wait_for", {"file": "go"}, progress_callback=progress)
    waiting = asyncio.create_task(call)
    await began.wait()
    await client.call_tool("new__whoami")
    assert not waiting.done()
    (folder / "go").touch()
    assert await text_of(waiting) == "there"


async def test_a_call_that_times_out_is_cancelled_and_not_repeated(client, folder, polling):
    with pytest.raises(ServerError, match=r"within 1 seconds\. The call may have taken effect"):
        await client.call_tool("old__wait_for", {"file": "never"}, timeout=1)
    for _ in polling():
        await client.call_tool("old__whoami")
        if "cancelled" in (folder / "old.log").read_text():
            break
    assert (folder / "old.log").read_text().split() == ["waiting", "cancelled"]


async def test_a_client_must_be_open():
    with pytest.raises(ClientError, match="async with"):
        await MCPClient.from_config({"mcpServers": {"a": {"command": "x"}}}).list_tools()


def test_the_client_does_not_import_langchain():
    code = "import sys; from mcp_host_agent import MCPClient; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "mcp" in modules
    assert [name for name in modules if name.startswith(("lang", "openai"))] == []


@pytest.mark.parametrize(
    ("read_only", "writes_with", "arguments", "writes"),
    [
        (True, None, {}, False),
        (None, None, {}, True),
        (False, [], {}, True),
        (False, "out", {}, True),
        (False, [{}], {}, True),
        (False, ["out"], {"path": "a"}, False),
        (False, ["out"], {"out": None}, False),
        (False, ["out", "log"], {"log": "b"}, True),
    ],
)
def test_a_call_is_a_read_only_on_its_servers_word(read_only, writes_with, arguments, writes):
    tool = Tool(
        name="t",
        input_schema={"type": "object"},
        annotations=ToolAnnotations(read_only_hint=read_only),
        _meta={"mcp-host/writes_with": writes_with},
    )
    assert may_write(tool, arguments) is writes


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.dictionaries(
        st.sampled_from("abc"), st.sets(st.sampled_from(["x", "y", "a__x", "b__a__x", "c__y"]))
    )
)
def test_every_listed_name_leads_back_to_its_own_tool(tools):
    schema = {"type": "object"}
    names = Names({s: [Tool(name=n, input_schema=schema) for n in tools[s]] for s in tools})
    for entry in names.entries:
        assert names.find(names.of(entry)) == [entry]
