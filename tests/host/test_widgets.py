"""Results with blocks of their own, and the pages that show them."""

import base64
import json

import pytest
from mcp.types import ImageContent
from typing_extensions import TypedDict

from mcp_host import Paging, Prompt, Resource, Result, Tool, ToolError, hookimpl
from mcp_host.testing import check_plugin

PNG = bytes(range(256)) * 100
IMAGE = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(PNG).decode()}
PAGE = f"<script>{'draw();' * 130_000}</script>"
URI = "ui://charts/chart.html"
ROWS = [{"n": n} for n in range(20_000)]


class Chart(TypedDict):
    rows: list[dict[str, int]]


def chart(count: int = 1, text: str = "", output_file: str = "") -> Result[Chart]:
    """Draw."""
    content = [IMAGE | {"data": PNG}, text] if text else [IMAGE]
    return Result({"rows": ROWS[:count]}, content=content, meta={"all": ROWS[:3000]})


class Charts:
    @hookimpl
    def mcp_tools(self):
        options = {"read_only": True, "writes_with": "output_file", "paging": Paging("rows")}
        yield Tool(chart, widget=URI, meta={"ui": {"visibility": ["app"]}, "x/y": 1}, **options)

    @hookimpl
    def mcp_resources(self):
        yield Resource(lambda: PAGE, name="page", uri=URI, meta={"ui": {"prefersBorder": True}})
        yield Resource(lambda: PNG, name="logo", uri="charts://logo", mime_type="image/png")

    @hookimpl
    def mcp_prompts(self):
        yield Prompt(lambda: ["Look:", ImageContent.model_validate(IMAGE)], name="look")


def serving(*tools):
    class Tools:
        @hookimpl
        def mcp_tools(self):
            return tools

    return Tools


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_a_tool_is_bound_to_a_page_that_arrives_whole(serve, era):
    session = serve(Charts, era=era)
    assert session._client.server_capabilities.extensions == {"io.modelcontextprotocol/ui": {}}
    assert session.tools()["chart"]["_meta"] == {
        "ui": {"visibility": ["app"], "resourceUri": URI},
        "x/y": 1,
        "mcp-host/writes_with": ["output_file"],
    }
    assert session._ask(session._client.read_resource, URI)["contents"] == [
        {
            "uri": URI,
            "mimeType": "text/html;profile=mcp-app",
            "_meta": {"ui": {"prefersBorder": True}},
            "text": PAGE,
        }
    ]


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_data_keeps_its_form_beside_an_image(serve, era):
    session = serve(Charts, era=era)
    assert list(session.tools()["chart"]["outputSchema"]["properties"]) == ["rows"]
    result = session.result("chart")
    assert result["structuredContent"] == {"rows": [{"n": 0}]}
    assert result["content"] == [{"type": "text", "text": '{"rows":[{"n":0}]}'}, IMAGE]
    assert result["_meta"]["all"] == ROWS[:3000]
    own = session.result("chart", text="One row.")["content"]
    assert own == [IMAGE, {"type": "text", "text": "One row."}]


@pytest.mark.parametrize("text", ["", "Many rows.", "line\n" * 50_000], ids=len)
@pytest.mark.parametrize("count", [1, len(ROWS)])
def test_cutting_keeps_the_image_the_meta_and_the_structure(serve, count, text):
    result = serve(Charts).result("chart", count=count, text=text)
    data, texts = result["structuredContent"], [b["text"] for b in result["content"] if "text" in b]
    assert IMAGE in result["content"]
    assert result["_meta"]["all"] == ROWS[:3000]
    assert len(json.dumps([data, texts], separators=",:")) < 60_000
    assert len(json.dumps(result, separators=",:")) < 140_000
    assert len(data["rows"]) + data.get("truncation", {}).get("omitted", 0) == count
    assert texts[0].startswith(text[:5000])
    assert ("characters are in" in texts[0]) == (len(text) > 60_000)


def test_images_are_refused_whole_past_their_own_limit(serve):
    roomy, tight = serve(Charts), serve(Charts, settings={"host.max_media_bytes": 30_000})
    assert roomy.read("charts://logo") == IMAGE["data"]
    assert tight.read(URI) == PAGE
    assert roomy.prompt("look").strip() == "Look:"
    for use, name in (
        ("read", "charts://logo"),
        ("call", "chart"),
        ("prompt", "look"),
    ):
        with pytest.raises(ToolError, match=r"limit is 30,000.*host\.max_media_bytes"):
            getattr(tight, use)(name)


@pytest.mark.parametrize(
    ("block", "message"),
    [(PNG, "texts and content blocks"), ({"type": "image"}, "needs data")],
    ids=["bytes", "dict"],
)
def test_a_malformed_block_is_named(serve, block, message):
    with pytest.raises(ToolError, match=message):
        serve(serving(Tool(lambda: Result(None, content=[block]), name="bad"))).call("bad")


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_a_tool_for_widgets_is_not_listed_to_a_client_without_them(serve, era):
    assert list(serve(Charts, era=era, apps=False).tools()) == ["host_status"]


def test_a_widget_needs_its_page():
    with pytest.raises(ValueError, match="ui://"):
        Tool(chart, widget="chart.html")
    with pytest.raises(AssertionError, match="mcp_resources does not return"):
        check_plugin(serving(Tool(chart, widget=URI)))
