"""A function's docstring, split into its description and its `Args:` section."""

import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

_ARGS_SECTION = re.compile(r"^Args:\n((?:[ \t]+.*(?:\n|$))+)", re.MULTILINE)
_ARGUMENT = re.compile(r"^(\w+)(?: \(.*?\))?: ?", re.MULTILINE)


class Docstring(NamedTuple):
    description: str
    arguments: dict[str, str]


def original(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function behind any `functools.partial`."""
    return original(function.func) if isinstance(function, partial) else function


def parse_docstring(function: Callable[..., Any]) -> Docstring:
    text = inspect.getdoc(original(function)) or ""
    section = _ARGS_SECTION.search(text)
    if section is None:
        return Docstring(_unwrap(text), {})
    parts = _ARGUMENT.split(inspect.cleandoc("\n" + section[1]))[1:]
    arguments = {
        name: " ".join(words.split()) for name, words in zip(parts[::2], parts[1::2], strict=True)
    }
    return Docstring(_unwrap(text.replace(section[0], "")), arguments)


def _unwrap(text: str) -> str:
    """Join the lines of each paragraph, leaving lists and indented examples as they are."""
    return re.sub(r"(?<=\S)\n(?![\s*-]|\d+\. )", " ", text).strip()
