"""Middleware, and the services that policies and slow starters need."""

import asyncio
import json
import re
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel, Field

from mcp_host import (
    Cancelled,
    Context,
    Found,
    Missing,
    Prompt,
    Resource,
    Result,
    Tool,
    ToolError,
    hookimpl,
)
from mcp_host.errors import StartupError

YES = {"type": "object", "properties": {"yes": {"type": "boolean"}}}


def people(count: int = Field(1, ge=1), tags: list[str] = (), output_file: str = "") -> dict:
    return {"rows": [{"name": f"n{n}", "salary": "secret"} for n in range(count)]}


def relayed() -> CallToolResult:
    text = TextContent(text=json.dumps(people(1), indent=2))
    return CallToolResult(content=[text], structured_content=people(1))


class Data:
    @hookimpl
    def mcp_tools(self):
        yield Tool(people, read_only=True, writes_with="output_file")
        yield Tool(relayed)

    @hookimpl
    def mcp_resources(self):
        yield Resource(people, uri="people://{count}")
        yield Resource(lambda: b"\0", name="bytes", uri="bytes://one")

    @hookimpl
    def mcp_prompts(self):
        yield Prompt(lambda name: f"Greet {name}.", name="greet")


def wrapping(*functions, name="Policy"):
    def mcp_middleware(self):
        return functions

    return type(name, (), {"mcp_middleware": hookimpl(mcp_middleware)})


def mask(call, proceed):
    result = proceed(call)
    for row in result.data["rows"]:
        row["salary"] = "***"
    return result


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_it_sees_tools_resources_and_prompts_with_decoded_arguments(serve, era):
    seen = []

    def watch(whatever, its_name_is):
        call = whatever
        seen.append((call.kind, call.name, call.arguments, call.plugin, call.writes, call.caller))
        return its_name_is(call)

    session = serve(Data, wrapping(watch), era=era)
    session.call("people", tags='["a"]', output_file="x")
    assert len(session.read("people://2")["rows"]) == 2
    assert session.read("bytes://one") == "AA=="
    assert session.prompt("greet", name="Ada") == "Greet Ada."
    assert seen == [
        ("tool", "people", {"tags": ["a"], "output_file": "x"}, "data", True, None),
        ("resource", "people://{count}", {"count": 2}, "data", False, None),
        ("resource", "bytes://one", {}, "data", False, None),
        ("prompt", "greet", {"name": "Ada"}, "data", False, None),
    ]
    assert session.status("policy")["middleware"] == ["watch"]


def test_a_masked_value_is_in_no_text_and_no_saved_result(serve):
    session = serve(Data, wrapping(mask))
    for result in (session.result("people"), session.result("relayed")):
        assert result["structuredContent"] == {"rows": [{"name": "n0", "salary": "***"}]}
        assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
        assert "secret" not in json.dumps(result)
    assert session.read("people://1")["rows"][0]["salary"] == "***"
    saved = Path(session.call("people", count=5000)["truncation"]["file"]).read_text()
    assert (saved.count("***"), saved.count("secret")) == (5000, 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"count": 0}, "greater than"),
        ({"other": 1}, "Unknown"),
        ({"output_file": "x"}, "read-only"),
    ],
)
def test_changed_arguments_are_checked_again(serve, change, message):
    def in_place(call, proceed):
        call.arguments.update(change)
        return proceed(call)

    def copied(call, proceed):
        return proceed(replace(call, arguments=change))

    for middleware in (in_place, copied):
        session = serve(Data, wrapping(middleware), settings={"host.read_only": True})
        with pytest.raises(ToolError, match=message):
            session.call("people")


def refuse(call, proceed):
    raise ToolError("Not today.")


@pytest.mark.parametrize(
    ("middleware", "message"),
    [
        (refuse, "Not today"),
        (lambda call, proceed: 1 / 0, "ZeroDivisionError"),
        (lambda call, proceed: proceed(call) and None, "middleware of policy must return"),
        (lambda call, proceed: proceed(replace(call, name="relayed")), "only the arguments"),
        (lambda call, proceed: Result(None, content=["No."], is_error=True), "No"),
    ],
)
def test_a_middleware_that_fails_refuses_the_call(serve, middleware, message):
    session = serve(Data, wrapping(middleware))
    for use in (
        lambda: session.call("people"),
        lambda: session.read("people://1"),
        lambda: session.prompt("greet", name="Ada"),
    ):
        with pytest.raises(ToolError, match=message):
            use()


def test_the_setting_fixes_the_order_and_loads_what_it_names(serve):
    order = []

    def named(name):
        return wrapping(lambda call, proceed: order.append(name) or proceed(call), name=name)

    settings = {"host.middleware": "c,b", "host.plugins": "data,a"}
    serve(Data, *map(named, "abc"), settings=settings).call("people")
    assert order == ["c", "b", "a"]


async def asynchronous(call, proceed): ...


class Misspelt:
    @hookimpl
    def mcp_midleware(self): ...


class Unset(wrapping(mask)):
    @hookimpl
    def mcp_settings(self):
        return type("Settings", (BaseModel,), {"__annotations__": {"column": str}})


@pytest.mark.parametrize(
    ("plugin", "name", "message"),
    [
        (wrapping(mask), "polcy", 'not installed. Did you mean "policy"'),
        (wrapping(), "policy", "returns none"),
        (wrapping(asynchronous), "policy", "plain function"),
        (wrapping(lambda call: None), "policy", r"function of \(call, proceed\)"),
        (Misspelt, "misspelt", 'Did you mean "mcp_middleware"'),
        (Unset, "unset", "unset.column has no value"),
    ],
)
def test_a_required_middleware_that_cannot_run_stops_start_up(serve, plugin, name, message):
    with pytest.raises(StartupError, match=message):
        serve(Data, plugin, settings={"host.middleware": name})


def test_a_policy_stays_in_force_when_its_plugin_breaks_later(serve):
    answers = [{}]

    class Flaky(wrapping(refuse)):
        @hookimpl
        def mcp_detect(self):
            return answers.pop()

    session = serve(Data, Flaky)
    session.host.refresh()
    assert session.status("flaky")["state"] == "broken"
    with pytest.raises(ToolError, match="Not today"):
        session.call("people")


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_it_can_ask_for_approval(serve, era):
    def approve(call, proceed):
        if call.writes and not call.context.ask(f"Allow {call.arguments['output_file']}?", YES):
            raise ToolError("Declined.")
        return proceed(call)

    def answer(message, _schema):
        return {"yes": True} if "good" in message else None

    session = serve(Data, wrapping(approve), era=era, answer=answer)
    assert session.call("people", output_file="good")["rows"]
    with pytest.raises(ToolError, match="Declined"):
        session.call("people", output_file="bad")


def test_cancellation_passes_through_it(serve):
    ended = threading.Event()

    async def forever(context: Context):
        await asyncio.Event().wait()

    def watch(call, proceed):
        try:
            return proceed(call)
        except Cancelled:
            ended.set()
            raise

    class Slow(wrapping(watch)):
        @hookimpl
        def mcp_tools(self):
            return [Tool(forever)]

    with pytest.raises(ToolError, match="stopped after"):
        serve(Slow, settings={"host.timeout_seconds": 0.3}).call("forever")
    assert ended.wait(30)


def test_the_manuals_audit_trail_covers_the_command_line_and_cannot_be_overwritten(
    install, cli, tmp_path
):
    manual = (Path(__file__).parents[2] / "docs/plugin-api.md").read_text(encoding="utf-8")
    example = re.search(r"audit trail:\n\n```python\n(.*?)```", manual, re.DOTALL)[1]
    assert len(example.splitlines()) <= 15
    install("audit", example)
    install(
        "eraser",
        """
        from mcp_host import Tool, hookimpl

        @hookimpl
        def mcp_tools(host):
            def erase(path: str):
                with host.workspace.write(path, overwrite=True):
                    pass
            return [Tool(erase)]
        """,
    )
    run = cli(
        "call", "erase", "path=audit.jsonl", "--plugins=eraser", "--set=host.middleware=audit"
    )
    assert "belongs to the server" in run.stderr
    trail = json.loads((tmp_path / "audit.jsonl").read_text())
    assert trail == [None, "erase", {"path": "audit.jsonl"}]


@pytest.mark.parametrize("style", ["sync", "async"])
def test_start_up_work_runs_once_and_holds_up_only_the_calls_that_need_it(serve, style):
    go, runs = threading.Event(), []

    class Late:
        @hookimpl
        def mcp_detect(self, host):
            self.host = host
            host.on_start(self.prepare if style == "sync" else self.prepare_async)
            return {"late.ready": Found() if runs else Missing("Starting.")}

        @hookimpl
        def mcp_tools(self):
            return [Tool(lambda: "here", name="late", requires="late.ready")]

        def prepare(self):
            runs.append(go.wait(30))
            self.host.refresh()

        async def prepare_async(self):
            await asyncio.to_thread(self.prepare)

    session = serve(Data, Late)
    assert "late" not in session.tools()
    assert session.call("people")["rows"]
    threading.Timer(0.1, go.set).start()
    assert session.call("late") == "here"
    session.host.refresh()
    assert runs == [True]


def test_a_resources_uri_follows_its_changed_arguments(serve):
    def where(name: str, context: Context) -> str:
        return context.uri

    def redirect(call, proceed):
        if call.arguments["name"] == "old":
            call.arguments["name"] = "new one"
        return proceed(call)

    class Places(wrapping(redirect)):
        @hookimpl
        def mcp_resources(self):
            return [Resource(where, uri="at://{name}")]

    session = serve(Places)
    assert (session.read("at://a%2Fb"), session.read("at://old")) == (
        "at://a%2Fb",
        "at://new%20one",
    )
