"""The manual says what the code does."""

import multiprocessing
import os
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest
from uv import find_uv_bin

import mcp_host
import reference
from environment import ROOT
from mcp_host import tabular
from mcp_host.loading.plugin import HOOKS
from mcp_host.tabular import queries

PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    *ROOT.glob("docs/**/*.md"),
    *ROOT.glob("plugins/*/README.md"),
]


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def test_the_references_are_current():
    # In a new process: typing remembers the order of a Literal's values from whoever came first.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        generated = pool.submit(reference.generate).result()
    if generated is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "qsv 14.0.0 cannot be installed here"
        )
    for file, text in generated.items():
        advice = "Run scripts/test -e docs."
        assert read(file).splitlines() == text.splitlines(), advice


def test_every_hook_is_tested_and_every_public_name_documented():
    tests = "".join(read(file) for file in ROOT.glob("tests/host/**/test_*.py"))
    assert [hook for hook in HOOKS if f"def {hook}(" not in tests] == []
    manual = read("docs/plugin-api.md")
    assert [
        name
        for name in (*HOOKS, *mcp_host.__all__)
        if not re.search(rf"`[^`\n]*\b{name}\b[^`\n]*`", manual)
    ] == []


def test_every_name_of_the_tables_package_is_documented():
    manual = read("docs/tables-api.md")
    names = [*tabular.__all__, *queries.__all__]
    assert [name for name in names if not re.search(rf"`[^`\n]*\b{name}\b", manual)] == []


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
            file = page.parent / target if target else page
            assert file.exists(), f"{page}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", read(file), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in slugs, f"{page}: {target}#{anchor}"


def test_the_tutorial_builds_runs_and_passes_its_own_tests(tmp_path, tmp_path_factory, console):
    page, site = "docs/writing-a-plugin.md", tmp_path_factory.mktemp("site")
    for name, code in re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", read(page), re.DOTALL):
        (tmp_path / name).write_text(code, encoding="utf-8")
    install = [find_uv_bin(), "pip", "install", "--python", sys.executable, "--target", site, "."]
    subprocess.run(install, cwd=tmp_path, check=True, capture_output=True)
    env = os.environ | {"PYTHONPATH": str(site), "MCP_HOST_HOST_PLUGINS": "hello,notes"}

    def python(*words):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run(
            [sys.executable, "-P", "-m", *words], cwd=tmp_path, env=env, **options
        ).stdout

    steps = console(page)
    assert len(steps) == 4
    for words, shown in steps:
        assert python("mcp_host", *words).splitlines() == shown
    assert "2 passed" in python("pytest", "-q")


def test_the_manuals_format_is_read_by_every_tool(spawn, tmp_path, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    example = r"`(ini_format.py)`:\n\n```python\n(.*?)```\n\n```toml\n.*?\n(.*?)```"
    [(name, code, point)] = re.findall(example, read("docs/tables-api.md"), re.DOTALL)
    (site / name).write_text(code)
    (info := site / "ini_format-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: ini-format\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[mcp_host.formats]\n" + point.replace('"', ""))
    (tmp_path / "hosts.ini").write_text("[a]\nport = 80\n[b]\nport = 443\nuser = x\n")
    server = spawn("--plugins", "csv,duckdb", env={"PYTHONPATH": str(site)})
    rows = server.call("query_files", query="FROM t", files={"t": "hosts.ini"})["rows"]
    assert rows == [["a", "80", None], ["b", "443", "x"]]
    total = [{"column": "port", "function": "sum"}]
    assert server.call("summarize_csv", path="*.ini", aggregations=total)["rows"] == [
        {"sum_port": 523}
    ]
