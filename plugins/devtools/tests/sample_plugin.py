"""Tools of every kind, for the tests of the commands."""

import time
from pathlib import Path
from typing import Any, Literal, NotRequired

from mcp.types import ImageContent
from pydantic import BaseModel, SecretStr
from typing_extensions import TypedDict

from mcp_host import Context, Found, Hint, Missing, Prompt, Resource, Tool, ToolError, hookimpl

GREETING = "Hello"
MARKUP = "<img src=x onerror=\"document.title='run'\"><b>bold</b>"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="  # noqa: E501


class Settings(BaseModel):
    notes: Path | None = None
    folders: list[Path] = []
    label: str = "plain"
    password: SecretStr | None = None


class Order(TypedDict):
    column: str
    descending: NotRequired[bool]


class Rows(TypedDict):
    columns: list[str]
    rows: list[list[str | int | None]]
    warnings: list[str]


class Name(BaseModel):
    name: str


def greet(name: str) -> str:
    """Say hello to someone."""
    return f"{GREETING}, {name}!"


def echo(
    text: str,
    count: int | None = None,
    loud: bool | None = None,
    unit: Literal["cm", "inch"] = "cm",
    code: str | int | None = None,
    order: list[Order] | None = None,
    extra: dict[str, int] | None = None,
) -> dict[str, Any]:
    """Return the arguments."""
    return {name: value for name, value in locals().items() if value is not None}


def rows(count: int = 1) -> Rows:
    """Return a table."""
    cells = [[MARKUP, 2**53 + 1, None]] * count
    return {"columns": ["name", "2024", "note"], "rows": cells, "warnings": [MARKUP]}


def picture() -> ImageContent:
    """Return an image."""
    return ImageContent(data=PIXEL, mime_type="image/png")


def fail() -> str:
    """Refuse."""
    raise ToolError("It cannot be done.")


def wait_for(file: str, context: Context) -> str:
    """Work until a file exists. If cancelled, leave one beside it."""
    with context.on_cancel(Path(f"{file}.cancelled").touch):
        while not Path(file).exists():
            context.progress(1, 4, "Waiting")
            time.sleep(0.02)
    return GREETING


def interview(context: Context) -> str:
    """Ask for a name."""
    answer = context.ask("Who is there?", Name)
    return greet(answer.name) if answer else "Nobody"


@hookimpl
def mcp_settings():
    return Settings


@hookimpl
def mcp_detect():
    return {"sample.ink": Found("blue"), "sample.paper": Missing("No paper.", fix="Buy some.")}


@hookimpl
def mcp_tools():
    served = [Tool(f, read_only=True) for f in (greet, echo, rows, picture, fail, wait_for)]
    hidden = Tool(greet, name="print_out", requires={"sample.paper"})
    return [*served, Tool(interview, description=MARKUP), hidden]


@hookimpl
def mcp_resources():
    return [Resource(greet, uri="sample://greeting/{name}")]


@hookimpl
def mcp_prompts():
    return [Prompt(greet, name="welcome", complete={"name": lambda: ["Ada", "Grace"]})]


@hookimpl
def mcp_guidance():
    return [Hint("greet", "caution", "It is very polite.")]
