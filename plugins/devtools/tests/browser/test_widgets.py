"""Our widgets in the inspector, under the official AppBridge, and as a saved file."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from environment import ROOT
from mcp_host_charts import plugin as charts
from programs import node_path, npm_package

MARKUP = "<img src=x onerror=alert(1)>"
POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
CHART = {"path": "t.csv", "mark": "bar", "x": "k", "y": "n"}
OVERLAPS = """() => {
  const texts = [...document.querySelectorAll("text")].filter((text) => text.textContent);
  const touch = (a, b) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  return texts.flatMap((a, at) => texts.slice(0, at)
    .filter((b) => touch(a.getBoundingClientRect(), b.getBoundingClientRect()))
    .map((b) => [a.textContent, b.textContent]));
}"""
HOST = """
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";
window.show = async (page, given, result) => {
  const frame = Object.assign(document.createElement("iframe"), { width: 800, height: 600 });
  frame.sandbox = "allow-scripts";
  document.body.append(frame);
  const info = { name: "test", version: "1" };
  const bridge = new AppBridge(null, info, { serverTools: {} }, { hostContext: { theme: "dark" } });
  bridge.oncalltool = (call) => window.callTool(call);
  bridge.oninitialized = () => {
    bridge.sendToolInput({ arguments: given });
    bridge.sendToolResult(result);
  };
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = page;
};
"""


@pytest.fixture(autouse=True)
def table(tmp_path):
    rows = "".join(f"{[MARKUP, 'b'][n % 2]},{n}\n" for n in range(250))
    (tmp_path / "t.csv").write_text(f"k,n\n{rows}")


def run(page, tool, arguments):
    page.goto(f"{page.url.partition('#')[0]}#tools/{tool}")
    if arguments:
        page.locator("form.card").get_by_role("button", name="JSON").click()
        page.get_by_label("Arguments as JSON").fill(json.dumps(arguments))
    page.get_by_role("button", name="Run", exact=True).click()
    return page.frame_locator("iframe")


def install(folder, name, module, monkeypatch):
    info = folder / f"{name}-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[mcp_host.plugins]\n{name} = {module}\n")
    monkeypatch.setenv("PYTHONPATH", str(folder))


def check_chart(frame):
    tip = frame.locator(".tip")
    for _move in range(10):  # a frame that is still settling can miss a single mouse event
        frame.locator(".mark-rect.role-mark path").last.hover()
        if tip.is_visible():
            break
    expect(tip).to_have_text(f"k: {MARKUP} Sum of n: 15,500")
    expect(frame.locator("img")).to_have_count(0)


def check_table(frame):
    expect(frame.get_by_role("cell").first).to_have_text(MARKUP)
    for first_number in ("0", "249"):
        frame.locator("#column-1").click()
        expect(frame.locator("[aria-sort]")).to_have_count(1)
        expect(frame.get_by_role("cell").nth(1)).to_have_text(first_number)
    frame.get_by_role("button", name="Last").click()
    expect(frame.get_by_role("status")).to_have_text("201 to 250 of 250")
    expect(frame.get_by_role("cell").nth(1)).to_have_text("49")
    expect(frame.get_by_role("button", name="Last")).to_be_focused()


def check_picture(frame):
    expect(frame.get_by_alt_text("The chart")).to_have_js_property("naturalWidth", 900)


def check_first_rows(frame):
    expect(frame.get_by_role("status")).to_have_text("1 to 5 of 250")


def test_paging_keeps_the_sideways_position(visit, tmp_path):
    header = ",".join(f"column {n}" for n in range(60))
    (tmp_path / "t.csv").write_text(header + f"\n{','.join('1' * 60)}" * 150)
    frame = run(visit("--plugins=charts", f"--root={tmp_path}"), "show_table", {"path": "t.csv"})
    frame.locator(".rows").evaluate("(rows) => (rows.scrollLeft = 700)")
    frame.get_by_role("button", name="Next").click()
    expect(frame.get_by_role("status")).to_have_text("101 to 150 of 150")
    expect(frame.locator(".rows")).to_have_js_property("scrollLeft", 700)


def test_paging_back_skips_no_rows_where_long_cells_shorten_the_pages(visit, tmp_path):
    cells = ["x" * 150] * 150 + ["y"] * 60
    lines = [",".join(f"c{n}" for n in range(30)), *(",".join([cell] * 30) for cell in cells)]
    (tmp_path / "wide.csv").write_text("\n".join(lines))
    frame = run(visit("--plugins=charts"), "show_table", {"path": "wide.csv"})
    frame.get_by_role("button", name="Last").click()
    expect(frame.get_by_role("status")).to_contain_text("to 210 of")
    first = int(frame.get_by_role("status").inner_text().split()[0])
    frame.get_by_role("button", name="Previous").click()
    expect(frame.get_by_role("status")).not_to_contain_text(f"{first} to")
    start, end, _ = map(int, re.findall(r"\d+", frame.get_by_role("status").inner_text()))
    assert start < first <= end + 1


def test_in_the_inspector(visit, tmp_path):
    page = visit("--plugins=charts", f"--root={tmp_path}")
    chart = run(page, "create_chart", CHART)
    check_chart(chart)
    page.get_by_role("button", name="Switch between light and dark").click()
    expect(chart.locator("html")).to_have_css("color-scheme", "dark")
    page.get_by_role("link", name="Log").click()
    page.go_back()
    check_chart(chart)
    assert page.frames[1].evaluate("origin") == "null"
    check_table(run(page, "show_table", {"path": "t.csv"}))


def test_a_widget_that_leaves_and_returns_between_two_paints_shows_again(visit, tmp_path):
    page = visit("--plugins=charts", f"--root={tmp_path}")
    chart = run(page, "create_chart", CHART)
    check_chart(chart)
    page.locator("iframe").evaluate("""async (frame) => {
        const parent = frame.parentNode;
        frame.remove();
        await Promise.resolve();
        parent.append(frame);
    }""")
    check_chart(chart)


def test_filters_have_fields_wherever_they_are_taken(visit):
    page = visit("--plugins=csv")
    for tool, name in (("update_rows", "match"), ("summarize_csv", "filters")):
        page.goto(f"{page.url.partition('#')[0]}#tools/{tool}")
        page.get_by_text("Optional:").click()
        page.get_by_role("button", name=f"Add to {name}").click()
        expect(page.get_by_role("combobox", name="operator")).to_be_visible()


def test_a_new_plugins_widget_shows_and_follows_an_edit(visit, tmp_path, monkeypatch):
    subprocess.run(
        [sys.executable, "-m", "mcp_host", "new", "words", "--widget"], cwd=tmp_path, check=True
    )
    project = tmp_path / "mcp-host-words"
    install(project, "words", "mcp_host_words.plugin", monkeypatch)
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=project, check=True)
    page = visit("--reload", "--plugins=words", f"--root={tmp_path}")
    expect(
        run(page, "words_count_words", {"path": "t.csv"}).get_by_role("cell").first
    ).to_have_text("1")
    widget = project / "mcp_host_words" / "widget.html"
    widget.write_text(widget.read_text().replace("<table>", "<h1>Edited</h1><table>"))
    expect(page.locator("iframe")).to_have_count(0)
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.frame_locator("iframe").get_by_role("heading")).to_have_text("Edited")


@pytest.fixture(scope="session")
def official_host():
    """A script that hosts a widget with the MCP Apps SDK."""
    home = npm_package("@modelcontextprotocol/ext-apps", "2.2.0").parents[2]
    path = node_path()
    esbuild = [
        shutil.which("node", path=path),
        npm_package("esbuild-wasm", "0.25.12") / "bin" / "esbuild",
    ]
    env = os.environ | {"PATH": path}
    return subprocess.check_output([*esbuild, "--bundle"], input=HOST, cwd=home, env=env, text=True)


@pytest.mark.parametrize(
    ("tool", "given", "check"),
    [
        ("create_chart", CHART, check_chart),
        ("create_chart", CHART, check_picture),
        ("show_table", {"path": "t.csv"}, check_table),
        ("show_table", {"path": "t.csv"}, check_first_rows),
    ],
)
def test_under_the_official_bridge(chromium, official_host, serve, tool, given, check):
    """Given only a result's content, as by Claude Desktop; and by a client that calls no tools."""
    session = serve(charts)
    widget = session.read(session.tools()[tool]["_meta"]["ui"]["resourceUri"])
    page = chromium.new_page()
    if check in (check_chart, check_table):
        page.expose_function(
            "callTool", lambda call: session.result(call["name"], **call["arguments"])
        )
    page.add_script_tag(content=official_host)
    policy = f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
    stripped = {"content": session.result(tool, **given)["content"]}
    page.evaluate("(all) => show(...all)", [policy + widget, given, stripped])
    check(page.frame_locator("iframe"))
    expect(page.frame_locator("iframe").locator("html")).to_have_css("color-scheme", "dark")
    page.close()


def test_a_saved_page_needs_no_network(chromium, serve, tmp_path):
    serve(charts).call("create_chart", **CHART, output_file="c.html")
    page = chromium.new_page(offline=True)
    page.goto((tmp_path / "c.html").as_uri())
    check_chart(page)
    expect(page).to_have_title("Sum of n by k")
    page.close()


@pytest.mark.parametrize("mark", ["bar", "line", "heatmap"])
def test_no_text_covers_another_even_on_a_phone(chromium, serve, tmp_path, mark):
    names = ["Northern Regional Distribution and Logistics, branch", "東京都千代田区丸の内支店"]
    rows = (f'"{names[n % 2]} {n}",{names[1] * 2} {n % 3},{n * 137 - 999}\n' for n in range(40))
    (tmp_path / "t.csv").write_text("k,g,n\n" + "".join(rows), encoding="utf-8")
    columns = {"y": "g", "color": "n"} if mark == "heatmap" else {"y": "n", "color": "g"}
    serve(charts).call(
        "create_chart", path="t.csv", mark=mark, x="k", **columns, output_file="c.html"
    )
    for width in (400, 800):
        page = chromium.new_page(viewport={"width": width, "height": 600})
        page.goto((tmp_path / "c.html").as_uri())
        assert page.locator(".role-axis-grid, .cells").first.bounding_box()["width"] > 140
        assert page.evaluate(OVERLAPS) == []
        page.close()


def test_the_manuals_widget(visit, tmp_path, monkeypatch):
    manual = (ROOT / "docs" / "writing-a-widget.md").read_text(encoding="utf-8")
    for name, code in re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", manual, re.DOTALL):
        (tmp_path / name).write_text(code, encoding="utf-8")
    install(tmp_path, "dice", "dice", monkeypatch)
    frame = run(visit("--plugins=dice"), "roll", None)
    expect(frame.get_by_role("heading")).to_have_text(re.compile("^●{1,6}$"))
