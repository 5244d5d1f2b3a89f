"""Each recipe in the manual runs on a fresh copy of the examples, and prints what it shows."""

import re
from pathlib import Path

import pytest

from environment import ROOT
from mcp_host.calls.notes import is_note
from mcp_host.cli.call import parse_pairs
from mcp_host.cli.render import result_text

PAGE = Path(ROOT, "docs", "recipes.md").read_text(encoding="utf-8")
RECIPES = dict(re.findall(r"^## ([^\n]*)\n(.*?)(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL))


def printed(result):
    """The lines that `mcp-host call` prints on a terminal."""
    texts = [block["text"] for block in result["content"] if block["type"] == "text"]
    if result["isError"]:
        texts[0] = f"Error: {texts[0]}"
    elif "structuredContent" in result:
        notes = [block["text"] for block in result["content"] if is_note(block)]
        texts = [result_text(result["structuredContent"]), *notes]
    return "\n".join(texts).splitlines()


@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_prints_what_the_page_shows(
    title, examples, data_plugins, console, tmp_path_factory
):
    page = tmp_path_factory.mktemp("recipe") / "recipe.md"
    page.write_text(RECIPES[title], encoding="utf-8")
    session, steps = data_plugins(), console(page)
    tools = session.tools()
    assert steps
    for (_call, tool, *pairs), shown in steps:
        arguments = parse_pairs(pairs, tools[tool]["inputSchema"]["properties"])
        lines = printed(session.result(tool, **arguments))
        assert set(shown) <= set(lines), "\n".join(lines)
