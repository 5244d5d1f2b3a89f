"""A plugin for the mcp-host that the tests mount."""

import os
import subprocess
import sys
import time
from pathlib import Path

from mcp_host import Context, Found, Missing, Prompt, Resource, Result, Tool, ToolError, hookimpl

NAME = {"type": "object", "properties": {"name": {"type": "string"}}}
IMAGE = {"type": "image", "mimeType": "image/png", "data": b"\x89PNG" * 10_000}
ODD_URI = "notes://a%2Fb c"


def note(line):
    with Path("journal.txt").open("a") as journal:
        print(line, file=journal)


def add(a: int, b: int = 2) -> int:
    """Add two numbers."""
    return a + b


def export(output_file: str = "") -> str:
    return "exported"


def picture() -> Result:
    link = {"type": "resource_link", "uri": "notes://about/a%20b", "name": "note"}
    return Result({"n": 1}, content=[IMAGE, link], meta={"for/widget": 1})


def refuse():
    raise ToolError("Not today.")


def interview(context: Context) -> str:
    note("interview")
    try:
        answers = [context.ask(part, NAME) for part in ("First?", "Last?")]
    finally:
        Path("interview.ended").touch()
    return " ".join(answer["name"] if answer else "declined" for answer in answers)


def hold(context: Context):
    try:
        while True:
            context.progress(1, 2, "holding")
            time.sleep(0.01)
    finally:
        note("cancelled")


def spawn() -> list[int]:
    sleeper = [sys.executable, "-c", "import time; time.sleep(120)"]
    options = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    return [os.getpid(), subprocess.Popen(sleeper, start_new_session=True, **options).pid]


def die():
    note("die")
    os._exit(1)


def environment() -> dict:
    return dict(os.environ)


def table(count: int) -> dict:
    return {"rows": [{"id": n, "price": "0.10"} for n in range(count)]}


@hookimpl
def mcp_detect():
    return {"peer.grown": Found() if Path("grown").exists() else Missing("Not yet.")}


@hookimpl
def mcp_tools(host):
    def grow():
        Path("grown").touch()
        host.refresh()

    yield Tool(add, read_only=True)
    yield Tool(export, read_only=True, writes_with="output_file")
    yield Tool(picture, widget="ui://pictures/view.html")
    yield Tool(add, name="late", requires="peer.grown")
    yield from map(Tool, [refuse, interview, hold, spawn, die, environment, table, grow])


@hookimpl
def mcp_resources():
    page = f"<p>{'x' * 100_000}</p>"
    words = {"word": lambda: ["alpha", "beta"]}
    yield Resource(lambda: page, name="view", uri="ui://pictures/view.html", meta={"ui": {"a": 1}})
    yield Resource(lambda: "odd", name="odd", uri=ODD_URI)
    yield Resource(lambda word: word, name="about", uri="notes://about/{word}", complete=words)
    yield Resource(lambda x, y: {"x": x, "y": y}, name="pair", uri="notes://pair/{x}/and/{y}")


@hookimpl
def mcp_prompts():
    def greet(name: str, how: str = "Hello") -> str:
        return f"{how}, {name}."

    return [Prompt(greet, complete={"name": lambda: ["Ada", "Bob"]})]
