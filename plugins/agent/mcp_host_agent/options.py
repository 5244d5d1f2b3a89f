"""The options that `mcp-host agent` and `csv-agent` share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click

Command = Callable[..., Any]


@dataclass(frozen=True, kw_only=True)
class ChatOptions:
    request: str | None
    model: str
    base_url: str | None
    yes: bool
    max_steps: int
    max_memory_chars: int
    timeout: float


def chat_options(model_variable: str) -> Callable[[Command], Command]:
    """Give a click command one parameter for each field of `ChatOptions`."""
    parameters = [
        click.argument("request", nargs=-1, callback=_join_words),
        click.option(
            "--model",
            metavar="PROVIDER:MODEL",
            default="openai:gpt-4o-mini",
            envvar=model_variable,
            show_default=True,
            show_envvar=True,
            help="Any chat model that LangChain knows.",
        ),
        click.option("--base-url", metavar="URL", help="The model's server, such as a local one."),
        click.option("--yes", "-y", is_flag=True, help="Allow writes without asking."),
        _integer_option("--max-steps", "N", 25, "How often the model is asked for one request."),
        _integer_option(
            "--max-memory-chars", "N", 200_000, "How much of the chat the model is sent."
        ),
        _integer_option("--timeout", "SECONDS", 300, "How long to wait for a tool."),
    ]

    def decorate(command: Command) -> Command:
        for parameter in reversed(parameters):
            command = parameter(command)
        return command

    return decorate


def _integer_option(
    flag: str, metavar: str, default: int, text: str
) -> Callable[[Command], Command]:
    return click.option(
        flag, metavar=metavar, type=click.IntRange(1), default=default, show_default=True, help=text
    )


def _join_words(_context: object, _parameter: object, words: tuple[str, ...]) -> str | None:
    if words and not "".join(words).strip():
        raise click.BadParameter("It is empty. Leave it out to chat.")
    return " ".join(words) or None
