"""A function's docstring, split into its description and its `Args:` section."""

import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from docstring_parser import ParseError
from docstring_parser.google import GoogleParser, Section, SectionType

# Other sections, such as Returns, stay in the description, where a model reads them.
_ARGS_SECTION = re.compile(r"^Args:\n(?:[ \t].*\n?|\n(?=\n*[ \t]))+", re.MULTILINE)
_PARSER = GoogleParser([Section("Args", "param", SectionType.MULTIPLE)])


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
    try:
        parameters = _PARSER.parse(f"\n{section[0]}").params
    except ParseError:  # prose under the heading: the model still gets it
        return Docstring(_unwrap(text), {})
    arguments = {p.arg_name: " ".join((p.description or "").split()) for p in parameters}
    return Docstring(_unwrap(text.replace(section[0], "")), arguments)


def _unwrap(text: str) -> str:
    """Join the lines of each paragraph, leaving lists and indented examples as they are."""
    return re.sub(r"(?<=\S)\n(?![\s*-]|\d+\. )", " ", text).strip()
