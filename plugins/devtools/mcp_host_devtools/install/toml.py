"""Changing one key of a TOML text, with every comment staying where it is.

tomlkit counts the comments above a table as the end of the table before, so it would add keys
below them and remove them with the wrong table. Whole statements are therefore placed here.
"""

import io
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import tomlkit
from tomlkit.items import InlineTable


@dataclass(frozen=True)
class _Statement:
    source: str
    table: tuple[str, ...]
    path: tuple[str, ...]
    """What it defines. Empty for a comment or a blank line."""


def put(text: str, path: Sequence[str], value: Any) -> str:
    """Set `table.name.key`, making the tables on the way to it."""
    table, name, key = path
    document: Any = tomlkit.parse(text)
    servers = document.get(table, {})
    statements = list(_statements(text))
    own = [at for at, s in enumerate(statements) if s.path and s.table == (table, name)]
    if own and key not in servers[name]:
        above = "".join(s.source for s in statements[: own[-1] + 1])
        line = tomlkit.dumps({key: value})
        edited = above.removesuffix("\n") + "\n" + line + text[len(above) :]
    elif name in servers:
        servers[name][key] = value
        edited = document.as_string()
    elif isinstance(servers, InlineTable):
        servers[name] = {key: value}
        edited = document.as_string()
    else:
        edited = (text and f"{text}\n") + tomlkit.dumps({table: {name: {key: value}}})
    all_crlf = text.count("\r\n") == text.count("\n") > 0
    return edited.replace("\r\n", "\n").replace("\n", "\r\n") if all_crlf else edited


def remove(text: str, path: Sequence[str]) -> str:
    """Take out the key or table at `path`. Comments on lines of their own stay."""
    kept: list[str] = []
    for statement in _statements(text):
        if statement.path[: len(path)] != tuple(path):
            kept.append(statement.source)
        elif statement.path == statement.table and kept and kept[-1].isspace():
            kept.pop()  # the blank line above a table
    if "".join(kept) != text:
        return "".join(kept)
    document = tomlkit.parse(text)  # it is part of an inline table
    table: Any = document
    for key in path[:-1]:
        table = table[key]
    del table[path[-1]]
    return document.as_string()


def _statements(text: str) -> Iterator[_Statement]:
    source = ""
    table: tuple[str, ...] = ()
    for line in io.StringIO(text, newline="\n"):
        source += line
        try:
            keys = tuple(_keys(tomllib.loads(source)))
        except tomllib.TOMLDecodeError:  # the value goes on in the next line
            continue
        if source.lstrip().startswith("["):
            table = path = keys
        else:
            path = (*table, *keys) if keys else ()
        yield _Statement(source, table, path)
        source = ""


def _keys(data: Any) -> Iterator[str]:
    while isinstance(data, dict) and len(data) == 1:
        [(key, data)] = data.items()
        yield key
