"""What a mounted server offers arrives whole, whichever era each side speaks."""

import base64
import csv
import json

import pytest

from mcp_host import Hint, Tool, ToolError, hookimpl
from mcp_host.testing import check_plugin
from mcp_host_mount.plugin import Mount

MODES = ["auto", "legacy"]


def journal(folder):
    file = folder / "journal.txt"
    return file.read_text().split() if file.exists() else []


def saved_rows(session, result):
    with session.host.workspace.file(result["truncation"]["file"]).open(newline="") as file:
        return list(csv.DictReader(file))


def test_it_keeps_the_contract_and_is_idle_without_a_file(serve):
    check_plugin(Mount)
    assert list(serve(Mount).tools()) == ["host_status"]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_results_errors_questions_and_list_changes(mount, peer, wait, tmp_path, era, mode):
    def answer(message, _schema):
        return {"name": "Ada"} if message == "First?" else None

    session = mount({"peer": peer | {"mode": mode}}, era=era, answer=answer)
    assert session.call("peer_add", a=1) == {"result": 3}
    with pytest.raises(ToolError, match=r"^Not today\.$"):
        session.call("peer_refuse")

    assert session.call("peer_interview") == "Ada declined"
    # A modern server runs the tool once for each round of its own. No round is sent twice.
    assert len(journal(tmp_path)) == {"auto": 3, "legacy": 1}[mode]

    picture = session.result("peer_picture")
    _text, image, link = picture["content"]
    assert base64.b64decode(image["data"]) == b"\x89PNG" * 10_000
    assert (picture["structuredContent"], picture["_meta"]["for/widget"]) == ({"n": 1}, 1)
    assert session.read(link["uri"]) == "a b"

    session.call("peer_grow")
    wait(lambda: "peer_late" in session.tools())


def test_resources_widgets_prompts_and_completions(mount, peer):
    session = mount({"peer": peer})
    page = session.tools()["peer_picture"]["_meta"]["ui"]["resourceUri"]
    assert page == "ui://peer/pictures/view.html"
    [content] = session._ask(session._client.read_resource, page)["contents"]
    assert (content["uri"], content["_meta"], len(content["text"])) == (
        page,
        {"ui": {"a": 1}},
        100_007,
    )
    assert content["mimeType"] == "text/html;profile=mcp-app"

    [odd] = [uri for uri in session.resources() if "notes://a%" in uri]
    assert session.read(odd) == "odd"
    assert session.read("mount://peer/notes://pair/1%2525/and/2") == {"x": "1%25", "y": "2"}
    assert session.complete("mount://peer/notes://about/{word}", "word", "al") == ["alpha"]
    with pytest.raises(ToolError, match="The server peer answered: No resource"):
        session.read("mount://peer/notes://nothing")

    assert session.prompt("peer_greet", name="Ada", how="") == "Hello, Ada."
    assert session.complete("peer_greet", "name", "b") == ["Bob"]


@pytest.mark.parametrize("mode", MODES)
def test_progress_and_cancellation(spawn, servers, peer, wait, tmp_path, mode):
    file = servers({"peer": peer | {"mode": mode}})
    server = spawn("--plugins=mount", f"--set=mount.servers={file}")
    call = server.start("peer_hold")
    progress = server.notification("notifications/progress")["params"]
    assert (progress["progress"], progress["total"], progress["message"]) == (1, 2, "holding")
    server.cancel(call)
    wait(lambda: journal(tmp_path) == ["cancelled"])


def test_hints_middleware_and_the_budget_apply(mount, peer, odd):
    seen = []

    class Policy:
        @hookimpl
        def mcp_guidance(self):
            return [Hint("peer_add", "caution", "Whole numbers only.")]

        @hookimpl
        def mcp_middleware(self):
            return [lambda call, proceed: seen.append(call.name) or proceed(call)]

    session = mount({"peer": peer, "odd": odd}, Policy)
    assert session.tools()["peer_add"]["description"].endswith("CAUTION: Whole numbers only.")
    rows = saved_rows(session, session.call("peer_table", count=5000))
    assert rows == [{"id": str(n), "price": "0.10"} for n in range(5000)]
    rows = saved_rows(session, session.call("odd_table"))
    assert rows == [{"price": "0.12345678901234567890"}] * 5000
    assert seen == ["peer_table", "odd_table"]


def test_odd_tools_and_taken_names_are_skipped_and_the_rest_served(mount, odd, caplog):
    class Later:
        @hookimpl
        def mcp_tools(self):
            return [Tool(lambda: "ours", name="odd_table")]

    session = mount({"odd": odd, "host": odd}, Later)
    names = [name for name in session.tools() if name.startswith("odd_")]
    [long] = [name for name in names if len(name) == 64]
    assert sorted(names) == ["odd_add_two", "odd_status", "odd_table", long]
    assert session.call("odd_table") == "ours"
    assert "roots" in session.call("host_status")
    arguments = {"context": ["a"], "any": None}
    assert json.loads(session.call("odd_add_two", **arguments)) == ["add.two", arguments]
    assert json.loads(session.call(long))[0] == "x" * 100
    with pytest.raises(ToolError, match="The server odd answered: No such thing"):
        session.call("odd_status")
    for name in ("no_schema", "not_an_object", "bad_property", "odd_add_two", "host_status"):
        assert name in caplog.text
    assert session.status("mount")["state"] == session.status("later")["state"] == "ready"


def test_the_allow_list_and_an_empty_prefix(mount, peer):
    allow = "add,greet,mount://peer/notes://about/*"
    session = mount(
        {"peer": peer}, settings={"mount.allow": allow, "mount.prefixes": '{"peer": ""}'}
    )
    assert (list(session.tools()), list(session.prompts())) == (["host_status", "add"], ["greet"])
    assert session.read("mount://peer/notes://about/this") == "this"
    with pytest.raises(ToolError, match="No tool"):
        session.call("die")
    with pytest.raises(ToolError, match=r"does not match mount\.allow"):
        session.read("mount://peer/notes://pair/1/and/2")


def test_a_tool_counts_as_writing_unless_the_operator_says_otherwise(mount, peer, odd):
    entries = {"peer": peer, "odd": odd}
    session = mount({"odd": odd}, settings={"host.tool_list": "compact"})
    with pytest.raises(ToolError, match="Use call_write_tool"):
        session.call("call_read_tool", name="odd_add_two")
    trust = {"mount.trust_annotations": "peer", "mount.read_only_tools": "odd_t*"}
    session = mount(entries, settings={"host.read_only": True, **trust})
    mounted = [name for name in session.tools() if "host_status" not in name]
    assert mounted == ["peer_add", "peer_export", "odd_table"]
    with pytest.raises(ToolError, match="read-only"):
        session.call("peer_export", output_file="x")


def test_a_question_that_cannot_be_asked_is_not_left_waiting(mount, peer, wait, tmp_path):
    session = mount({"peer": peer | {"mode": "legacy"}})
    with pytest.raises(ToolError, match="cannot ask it: First"):
        session.call("peer_interview")
    wait(lambda: (tmp_path / "interview.ended").exists())


def test_the_server_judges_its_arguments_and_no_schema_has_a_union_at_its_top(mount, odder):
    session = mount({"odd": odder}, apps=False)
    given = {"word": "Émile", "price": 19.99, "pair": ["a", 1], "unlisted": True, "note": None}
    assert json.loads(session.call("odd_strict", **given)) == ["strict", given]
    assert json.loads(session.call("odd_strict", price="dear")) == ["strict", {"price": "dear"}]
    tools = session.tools()
    schema = tools["odd_union"]["inputSchema"]
    assert (schema["type"], schema["required"], "oneOf" in schema) == ("object", ["by"], False)
    assert list(schema["properties"]) == ["by", "id", "name"]
    assert json.loads(session.call("odd_union", by="id", id="{}"))[1] == {"by": "id", "id": {}}
    assert "odd_page" not in tools
