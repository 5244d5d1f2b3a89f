"""The real ChatOpenAI, client, host and files. Only the model's replies are scripted."""

import asyncio
import sys
from contextlib import aclosing

import pytest
from langchain_core.language_models import GenericFakeChatModel

from mcp_host_agent import (
    AgentError,
    MCPAgent,
    MCPClient,
    StepLimitError,
    Token,
    ToolCall,
    ToolResult,
)
from mcp_host_agent.memory import FORGOTTEN, UNFINISHED
from mcp_host_agent.toolbox import DECLINED
from mcp_host_agent.turn import INTERRUPTED, INVALID_ARGUMENTS, NOT_STARTED

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
async def client(root, host_entry, sample_entry):
    servers = {"host": host_entry(root, "csv,files"), "sdk": sample_entry(root, "sdk")}
    async with MCPClient.from_config({"mcpServers": servers}) as client:
        yield client


@pytest.fixture
def agent(client, model, root):
    for file in root.iterdir():
        file.unlink()
    return lambda **options: MCPAgent(client, "openai:scripted", base_url=model.url, **options)


def write(path, content="text"):
    return "write_text_file", {"path": path, "content": content}


def read(path):
    return "read_text_file", {"path": path}


def allow(_call):
    return True


async def test_a_conversation_with_reads_an_error_a_refusal_and_a_follow_up(agent, model, root):
    (root / "a.txt").write_text("apples: 3")
    (root / "b.txt").write_text("pears: 4")
    asked = []
    chat = agent(approve=asked.append)
    model.calls(read("a.txt"), read("c.txt")).calls(read("b.txt")).calls(write("sum.txt", "7"))
    model.says("Seven, not saved.")

    events = [event async for event in chat.stream("Add up the fruit and save it.")]

    assert [type(event) for event in events] == [ToolCall, ToolResult] * 4 + [Token] * 3
    assert [event.text for event in events[8:]] == ["Seven,", " not", " saved."]
    results = events[1:8:2]
    assert [result.call for result in results] == events[0:8:2]
    assert [result.is_error for result in results] == [False, True, False, True]
    assert model.heard("tool") == [result.text for result in results]
    apples, error, pears, refusal = model.heard("tool")
    assert "apples: 3" in apples and "pears: 4" in pears
    assert error.startswith("Error: ") and "c.txt" in error
    assert refusal == DECLINED
    assert [(call.name, call.arguments) for call in asked] == [write("sum.txt", "7")]
    assert not (root / "sum.txt").exists()

    model.says("Pears.")
    assert await chat.run("Of which are there more?") == "Pears."
    assert model.heard("user") == ["Add up the fruit and save it.", "Of which are there more?"]
    assert model.heard("tool")[2] == pears
    assert model.heard("assistant")[-1] == "Seven, not saved."

    chat.forget()
    model.says("Hello.")
    await chat.run("Hello.")
    assert len(model.requests[-1]["messages"]) == 2


async def test_the_model_gets_each_schema_and_the_servers_instructions(agent, client, model, root):
    model.says("Hi.")
    await agent(system_prompt="Be terse.").run("Hi.")
    listed = {tool.name: tool for tool in await client.list_tools()}
    assert len(model.offered()) == len(listed)
    assert model.offered()["replace_text"]["parameters"] == listed["replace_text"].input_schema
    [system] = model.heard("system")
    assert system.startswith("Be terse.") and root.name in system and "I am sdk." in system


async def test_calls_run_in_order_and_each_is_shown_before_its_approval(agent, model):
    seen = []

    async def approve(call):
        seen.append("approval")
        await asyncio.sleep(0.1)
        return True

    model.calls(write("new.txt", "fresh"), read("new.txt"), write("other.txt")).says("Done.")
    async for event in agent(approve=approve).stream("Go."):
        seen.append(type(event))
    writing = [ToolCall, "approval", ToolResult]
    assert seen == [*writing, ToolCall, ToolResult, *writing, Token]
    assert "fresh" in model.heard("tool")[1]


@pytest.mark.parametrize("approve", [None, lambda _call: False, lambda _call: "no"])
async def test_a_write_or_an_unmarked_tool_runs_only_on_true(agent, model, root, approve):
    model.calls(write("a.txt"), ("record", {"line": "x"})).says("No.")
    await agent(approve=approve).run("Go.")
    assert model.heard("tool") == [DECLINED, DECLINED]
    assert list(root.iterdir()) == []


async def test_an_error_in_the_callback_ends_the_turn_unwritten(agent, model, root):
    model.calls(write("a.txt"), write("b.txt"))
    with pytest.raises(ZeroDivisionError):
        await agent(approve=lambda _call: 1 / 0).run("Go.")
    assert list(root.iterdir()) == []


async def test_a_query_needs_approval_only_with_an_output_file(agent, model, root):
    (root / "sales.csv").write_text("city,total\nOslo,5\nLima,7\n")
    query = ("query_csv", {"path": "sales.csv"})
    model.calls(query, ("query_csv", query[1] | {"output_file": "copy.csv"})).says("Done.")
    await agent().run("Go.")
    rows, refusal = model.heard("tool")
    assert "Lima" in rows and refusal == DECLINED
    assert not (root / "copy.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "finish"),
    [
        ('{"path": "a.txt", "content": "the first ha', "length"),
        ('{"path": "a.txt", "content": "the first ha', "tool_calls"),
        ('{"path": "a.txt", "content": "whole", oops}', "tool_calls"),
        ('{"path": "a.txt", "content": "half an emoji \\ud83d"}', "tool_calls"),
        ("", "length"),
        ("", "content_filter"),
        ("[1, 2]", "tool_calls"),
        ("not JSON", "tool_calls"),
    ],
)
async def test_broken_arguments_are_handed_back_not_repaired(agent, model, root, arguments, finish):
    model.calls(("write_text_file", arguments), finish=finish).says("Sorry.")
    assert await agent(approve=allow).run("Go.") == "Sorry."
    assert model.heard("tool") == [INVALID_ARGUMENTS]
    assert list(root.iterdir()) == []


@pytest.mark.parametrize("id", ["", "same"])
async def test_calls_without_ids_of_their_own_all_run(agent, model, root, id):
    lines = [("record", {"line": line}) for line in "abc"]
    model.calls(*lines[:2], id=id).calls(lines[2], id=id).says("Done.")
    await agent(approve=allow).run("Go.")
    assert (root / "sdk.log").read_text().split() == ["a", "b", "c"]


async def test_unknown_tools_wrong_arguments_and_a_crash_go_back_to_the_model(agent, model):
    model.calls(("read_txt_file", {}), ("read_text_file", {"file": "a"}), ("write_and_die", {}))
    model.calls(("whoami", {})).says("Recovered.")
    assert await agent(approve=allow).run("Go.") == "Recovered."
    unknown, wrong, crash, after = model.heard("tool")
    assert 'Did you mean "read_text_file"' in unknown
    assert 'Unknown argument "file"' in wrong
    assert "may have taken effect" in crash
    assert '"sdk"' in after


async def test_names_that_providers_or_langchain_reserve_still_work(agent, model):
    chat = agent()
    model.says("Hi.")
    await chat.run("Hi.")
    [name] = [name for name in model.offered() if name.startswith("odd_name")]
    model.calls((name, {"config": "salt", "run_manager": "pepper"})).says("Done.")
    call, result, _ = [event async for event in chat.stream("Go.")]
    assert (call.name, result.text) == ("odd.name", "salt and pepper")


async def test_a_tool_that_appears_is_offered_in_the_same_turn(agent, model):
    model.calls(("add_tool", {"name": "late"})).calls(("late", {})).says("Done.")
    await agent().run("Go.")
    assert "late" in model.offered()
    assert model.heard("tool") == ["added", "new in sdk"]


async def test_the_model_is_told_what_it_cannot_see_of_a_result(agent, model):
    model.calls(("bulky", {"size": 70_000})).says("Big.")
    await agent().run("Go.")
    [text] = model.heard("tool")
    assert "image content" in text[:100] and "Cut: these are the first 60,000" in text[-100:]


async def test_the_step_limit_ends_a_turn_and_not_the_conversation(agent, model):
    chat = agent(max_steps=2)
    model.calls(("whoami", {})).calls(("whoami", {})).says("At last.")
    with pytest.raises(StepLimitError, match="2 steps"):
        await chat.run("Loop.")
    assert len(model.requests) == 2
    assert await chat.run("Go on.") == "At last."
    assert len(model.heard("tool")) == 2


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (lambda model: None, "The model failed: .*The script has ended"),
        (lambda model: model.says("The total is 12", finish="length"), "answer is incomplete"),
        (lambda model: model.says("The total is 12", finish="content_filter"), "filter stopped it"),
        (lambda model: model.says("The total is 12", finish="error"), "answer is incomplete"),
        (lambda model: model.says("The total is 12", finish=None), "broke off"),
        (lambda model: model.says(""), "no answer"),
    ],
)
async def test_half_an_answer_is_an_error(agent, model, script, message):
    script(model)
    with pytest.raises(AgentError, match=message):
        await agent().run("Go.")


async def test_a_stopped_turn_is_remembered_as_far_as_it_got(agent, model, root, polling):
    chat = agent(approve=allow)
    model.calls(write("done.txt"), ("wait_for", {"file": "never"}), write("not.txt")).says("Yes.")
    turn = asyncio.create_task(chat.run("Go."))
    for _ in polling():
        await asyncio.sleep(0.02)
        if (root / "sdk.log").exists():
            break
    turn.cancel()
    await asyncio.wait([turn])
    for _ in polling():
        await asyncio.sleep(0.02)
        if "cancelled" in (root / "sdk.log").read_text():
            break

    await chat.run("Did you write?")
    written, *rest = model.heard("tool")
    assert "done.txt" in written and rest == [INTERRUPTED, NOT_STARTED]
    assert model.heard("assistant")[-1] == UNFINISHED
    assert not (root / "not.txt").exists()


async def test_a_reader_that_stops_at_a_call_prevents_it(agent, model, root):
    chat = agent(approve=allow)
    model.calls(write("a.txt")).says("No.")
    async with aclosing(chat.stream("Go.")) as events:
        assert isinstance(await anext(events), ToolCall)
    await chat.run("Did you?")
    assert model.heard("tool") == [NOT_STARTED]
    assert list(root.iterdir()) == []


async def test_a_stream_that_is_never_read_asks_nothing(agent, model):
    chat = agent()
    await chat.stream("Delete it all.").aclose()
    model.says("Hi.")
    await chat.run("Hi.")
    assert model.heard("user") == ["Hi."]


async def test_broken_characters_do_not_end_the_conversation(agent, model):
    chat = agent()
    model.replies.append(([{"content": "\ud83d"}, {"content": "\ude00"}], "stop"))
    assert await chat.run("caf\udce9") == "\N{GRINNING FACE}"
    model.says("Yes.")
    assert await chat.run("Still there?") == "Yes."
    assert model.heard("user")[0] == "caf\N{REPLACEMENT CHARACTER}"


async def test_a_wrong_base_url_is_pointed_at(client, model):
    chat = MCPAgent(client, "openai:scripted", base_url=model.url.removesuffix("/v1"))
    with pytest.raises(AgentError, match=r"404.*base URL: most end in /v1"):
        await chat.run("Hi.")


@pytest.mark.parametrize("key", ["hush\r", "hush ", "\u201chush\u201d"])
async def test_a_key_with_a_stray_character_is_named_and_not_shown(agent, monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(AgentError, match="OPENAI_API_KEY holds") as raised:
        agent()
    assert "hush" not in str(raised.value)


async def test_tokens_arrive_before_the_reply_ends(agent, model):
    model.stalls("Early")
    async with aclosing(agent().stream("Go.")) as events:
        assert await anext(events) == Token("Early")


async def test_memory_drops_old_results_then_old_turns(agent, model):
    chat = agent(max_memory_chars=1000)
    for request in ("first", "second"):
        model.calls(("bulky", {"size": 600})).says("Seen.")
        await chat.run(request)
    assert model.heard("user") == ["first", "second"]
    assert model.heard("tool")[0] == FORGOTTEN and "x" * 600 in model.heard("tool")[1]

    model.says("Long.")
    await chat.run("y" * 850)
    assert model.heard("user") == ["second", "y" * 850]


async def test_a_long_turn_keeps_its_request_and_its_unread_results(agent, model):
    model.calls(("bulky", {"size": 2000})).calls(("bulky", {"size": 3000})).says("Seen.")
    await agent(max_memory_chars=1000).run("Go.")
    assert model.heard("user") == ["Go."]
    assert model.heard("tool")[0] == FORGOTTEN and "x" * 3000 in model.heard("tool")[1]


async def test_a_model_object_that_cannot_stream(client):
    class Fixed(GenericFakeChatModel):
        def bind_tools(self, *_tools, **_options):
            return self

    chat = MCPAgent(client, Fixed(messages=iter(["All at once."]), disable_streaming=True))
    assert [event async for event in chat.stream("Go.")] == [Token("All at once.")]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("openai:gpt-4o-mini", "set the environment variable OPENAI_API_KEY"),
        ("anthropic:some-model", "langchain-anthropic"),
        ("qwen3:8b", "write openai:qwen3:8b"),
        ("gpt-4o", "as provider:model"),
    ],
)
async def test_a_model_that_cannot_load_says_why_in_one_line(client, monkeypatch, name, message):
    monkeypatch.setitem(sys.modules, "langchain_anthropic", None)
    with pytest.raises(AgentError, match=message) as raised:
        MCPAgent(client, name)
    assert "\n" not in str(raised.value)
