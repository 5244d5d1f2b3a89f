import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

from mcp_host import Found, Hint, Message, Missing, Prompt, Resource, Tool, ToolError, hookimpl
from mcp_host.errors import StartupError
from mcp_host.testing import check_plugin


def look() -> str:
    """Look."""
    return "seen"


def zoom() -> str:
    """Zoom."""
    return "zoomed"


class Camera:
    """Takes pictures."""

    @hookimpl
    def mcp_detect(self, host):
        lens = host.workspace.roots[0] / "lens"
        return {
            "camera.lens": Found(lens.read_text())
            if lens.exists()
            else Missing("No lens.", "Fit one.")
        }

    @hookimpl
    def mcp_tools(self, capabilities):
        about = f"Zoom {capabilities.get('camera.lens')}."
        return [Tool(zoom, description=about, requires={"camera.lens"})]

    @hookimpl
    def mcp_guidance(self):
        yield Hint(on="look", kind="caution", text="It may be dark.")
        yield Hint(on="look", kind="use_when", text="For detail, prefer [[zoom]].")


class Eyes:
    @hookimpl
    def mcp_tools(self):
        return [Tool(look, read_only=True)]


class Library:
    @hookimpl
    def mcp_resources(self):
        def book(title: str, page: int) -> dict:
            return {"title": title, "page": page}

        return [
            Resource(look, uri="library://sign"),
            Resource(lambda: b"\x00\x01", uri="library://logo", name="logo", mime_type="image/png"),
            Resource(
                book,
                uri="library://book/{title}/{page}",
                complete={"title": lambda: ["Ulysses", "Emma", "Dilemma"]},
                instances=lambda: ["library://book/Emma/1"],
            ),
        ]

    @hookimpl
    def mcp_prompts(self):
        def review(title: str, words: int = 100) -> list:
            """Review a book."""
            return [f"Review {title} in {words + 1} words.", Message("Gladly.", role="assistant")]

        return [Prompt(review, complete={"title": lambda typed: [typed + "!"]})]


def test_a_tool_is_served_only_while_its_capability_is_found(serve):
    session = serve(Camera)
    assert "zoom" not in session.tools()
    status = session.status("camera")
    assert (status["state"], status["reason"], status["fix"]) == (
        "unavailable",
        "No lens.",
        "Fit one.",
    )
    with pytest.raises(ToolError, match=r"zoom is not available. No lens. Fit one."):
        session.call("zoom")

    (session.root / "lens").write_text("50mm")
    session.host.refresh()
    assert session.tools()["zoom"]["description"] == "Zoom 50mm."
    assert session.call("zoom") == "zoomed"
    assert session.status("camera")["state"] == "ready"


def test_guidance_crosses_plugins_and_never_names_an_absent_tool(serve):
    session = serve(Eyes, Camera)
    assert session.tools()["look"]["description"] == "Look.\nCAUTION: It may be dark."
    (session.root / "lens").touch()
    session.host.refresh()
    assert session.tools()["look"]["description"] == (
        "Look.\nUSE WHEN: For detail, prefer zoom.\nCAUTION: It may be dark."
    )


def test_guidance_stops_where_clients_would_cut_it(serve):
    class Talker:
        @hookimpl
        def mcp_guidance(self):
            return [Hint("look", "pattern", f"{n} " + "x" * 600) for n in range(9)]

    assert 1800 < len(serve(Talker, Eyes).tools()["look"]["description"]) <= 2000


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_resources_templates_prompts_and_completions(serve, era):
    session = serve(Library, era=era)
    template = "library://book/{title}/{page}"
    assert session.resources() == [
        "library://sign",
        "library://logo",
        "library://book/Emma/1",
        template,
    ]
    assert session.read("library://sign") == "seen"
    assert session.read("library://logo") == "AAE="
    assert session.read("library://book/a%20b/c/12") == {"title": "a b/c", "page": 12}
    assert session.complete(template, "title", "em") == ["Emma", "Dilemma"]
    assert session.complete(template, "page") == []
    assert session.complete("review", "title", "Em") == ["Em!"]
    assert session.prompt("review", title="Emma", words="5") == "Review Emma in 6 words.\nGladly."
    assert "101 words" in session.prompt("review", title="Emma", words="")
    with pytest.raises(ToolError, match='Did you mean "library://sign"'):
        session.read("library://sing")
    with pytest.raises(ToolError, match='Missing argument "title"'):
        session.prompt("review")


def test_a_clash_names_both_owners(serve):
    class Twin(Eyes):
        pass

    assert (
        'tool "look" is declared by both eyes and twin' in serve(Eyes, Twin).status("twin")["error"]
    )
    with pytest.raises(StartupError, match="both eyes and twin"):
        serve(Eyes, Twin, settings={"host.plugins": "eyes,twin"})


async def _async_hook(self):
    return []


@pytest.mark.parametrize(
    ("members", "error"),
    [
        ({"mcp_tool": hookimpl(lambda self: [])}, 'Did you mean "mcp_tools"'),
        ({"mcp_tools": lambda self: []}, "needs the @hookimpl decorator"),
        ({}, "implements no hook"),
        ({"mcp_tools": hookimpl(lambda self, app: [])}, "app"),
        ({"mcp_tools": hookimpl(lambda self: [look])}, "wrap that in Tool(...)"),
        ({"mcp_tools": hookimpl(lambda self: Tool(look))}, "a list of Tool"),
        ({"mcp_tools": hookimpl(lambda self: [Tool(look, name="a.b")])}, "refuse the tool name"),
        ({"mcp_tools": hookimpl(lambda self: [Tool(look, input_schema={})])}, '"type": "object"'),
        ({"mcp_tools": hookimpl(lambda self: sys.exit(3))}, "sys.exit(3)"),
        ({"mcp_tools": hookimpl(_async_hook)}, "hooks are synchronous"),
        ({"mcp_detect": hookimpl(lambda self: {"a.b": True})}, "Found(...) or Missing(...)"),
        ({"mcp_detect": hookimpl(lambda self: {"host.writable": Found()})}, "both host and faulty"),
        ({"mcp_settings": hookimpl(lambda self: {})}, "pydantic model class"),
        ({"mcp_resources": hookimpl(lambda self: [Resource(look, uri="a://{b}")])}, "parameter"),
        ({"mcp_guidance": hookimpl(lambda self: [Hint("a", "warning", "")])}, "Kinds: use_when"),
    ],
)
def test_a_faulty_plugin_is_explained_and_the_others_go_on(serve, members, error):
    session = serve(type("Faulty", (), members), Eyes)
    assert error in session.status("faulty")["error"]
    assert session.call("look") == "seen"


def test_a_plugin_that_broke_in_detection_recovers(serve, tmp_path):
    class Flaky(Eyes):
        @hookimpl
        def mcp_detect(self):
            return {"flaky.file": Found((tmp_path / "file").read_text())}

    session = serve(Flaky)
    assert session.status("flaky")["state"] == "broken"
    (tmp_path / "file").touch()
    session.host.refresh()
    assert session.call("look") == "seen"


def test_a_plugin_without_its_required_setting_is_unavailable(serve):
    class Needs(BaseModel):
        key: str

    class Keyed(Eyes):
        @hookimpl
        def mcp_settings(self):
            return Needs

    assert serve(Keyed).status("keyed")["fix"] == "Pass --set keyed.key=VALUE."
    assert serve(Keyed, settings={"keyed.key": "k"}).status("keyed")["settings"] == {"key": "k"}


def test_a_settings_model_may_nest_and_may_fail(serve):
    class Inner(BaseModel):
        folder: Path

    class Outer(BaseModel):
        inner: Inner | None = None

        def model_post_init(self, _):
            self.inner.folder.exists()

    class Nested(Eyes):
        @hookimpl
        def mcp_settings(self):
            return Outer

    given = serve(Nested, settings={"nested.inner": '{"folder": "~/x"}'}).status("nested")
    assert given["settings"] == {"inner": {"folder": str(Path.home() / "x")}}
    with pytest.raises(StartupError, match=r"nested.inner.size"):
        serve(Nested, settings={"nested.inner": {"folder": ".", "size": 1}})
    broken = serve(Nested)
    assert "AttributeError" in broken.status("nested")["error"]
    with pytest.raises(ToolError, match="These plugins did not start: nested"):
        broken.call("look")


def test_a_plugin_is_told_when_the_host_closes(serve):
    closed = []

    class Tidy:
        @hookimpl
        def mcp_settings(self, host):
            host.on_close(lambda: closed.append(True))

    with serve(Tidy):
        assert not closed
    assert closed == [True]


def test_the_contract_check_passes_a_good_plugin_and_lists_every_fault():
    class Sloppy:
        @hookimpl
        def mcp_detect(self, host):
            print("hello")
            (host.workspace.roots[0] / "litter").touch()
            return {"thing": Missing("Gone.")}

        @hookimpl
        def mcp_tools(self):
            schema = {"type": "object", "properties": {"a": {}}, "anyOf": [{}]}
            return [Tool(lambda: 1, name="x" * 41, input_schema=schema, requires={"sloppy.typo"})]

    check_plugin(Camera)
    with pytest.raises(AssertionError) as raised:
        check_plugin(Sloppy)
    for fault in (
        "dotted",
        "a fix",
        "description",
        "sloppy.typo",
        "40",
        "anyOf",
        "no type",
        "prints",
        "litter",
    ):
        assert fault in str(raised.value)


def test_the_status_gives_a_reason_once_unless_asked_for_detail(serve):
    class Sky:
        @hookimpl
        def mcp_detect(self):
            return {"sky.lens": Missing("No lens.", "Buy one."), "sky.stars": Found("*" * 999)}

        @hookimpl
        def mcp_tools(self):
            return [Tool(lambda: "", name=name, requires={"sky.lens"}) for name in ("a", "b")]

    session = serve(Sky)
    [brief] = session.call("host_status")["plugins"]
    [whole] = session.call("host_status", detail=True)["plugins"]
    assert whole == session.status("sky")
    assert brief.keys() == whole.keys()
    assert [(h["name"], h["reason"], h["fix"]) for h in brief["hidden"]] == [
        ("a", "No lens.", "Buy one."),
        ("b", "As above.", ""),
    ]
    assert [len(p["capabilities"]["sky.stars"]["value"]) for p in (brief, whole)] == [43, 303]


def test_an_optional_contribution_gives_way_and_the_rest_are_served(serve):
    class Generated:
        @hookimpl
        def mcp_tools(self):
            yield Tool(lambda: "generated", name="taken", optional=True)
            yield Tool(lambda: "", name="odd", input_schema={"type": "string"}, optional=True)
            yield Tool(lambda: "fine", name="fine", optional=True)

    class Later:
        @hookimpl
        def mcp_tools(self):
            return [Tool(lambda: "later", name="taken")]

    session = serve(Generated, Later)
    assert (session.call("taken"), session.call("fine")) == ("later", "fine")
    hidden = {item["name"]: item["reason"] for item in session.status("generated")["hidden"]}
    assert "later already has" in hidden["taken"]
    assert "malformed" in hidden["odd"]
