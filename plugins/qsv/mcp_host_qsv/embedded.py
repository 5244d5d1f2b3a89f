"""Paths inside SQL, templates and JSON schemas.

None of these is parsed as qsv parses it. Every mention of a function that reads is either in one
plain form, whose path is swapped for a checked copy, or refused.
"""

import json
import re
from collections.abc import Callable
from typing import Any

from mcp_host import ToolError

Swap = Callable[[str], str]
"""Given a path or URL, refuses it or returns what qsv should get in its place."""

TABLE = "qsv_table_"

_READER = re.compile(
    r"""["`]?(?<![A-Za-z_])read_(?P<format>csv|parquet|ipc|json|ndjson|jsonl|\w+(?=["`]?\s*\())\b["`]?"""
    r"(?:\s*\(\s*'(?P<path>(?:[^']|'')+)'\s*\))?",
    re.IGNORECASE,
)
_SQL_WORD = re.compile(r"""--.*|'(?:[^']|'')*'|"[^"]*"|\w+""")
_SCRIPT_PART = re.compile(r"""--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*"|\w+|.""", re.DOTALL)
_LOOKUP = re.compile(
    r"""register_lookup(?:\(\s*(?P<name>"[\w -]+"|'[\w -]+')\s*,\s*"""
    r"""(?:"(?P<double>[^"\\]+)"|'(?P<single>[^'\\]+)')(?=\s*[,)]))?"""
)
_DRAFT = re.compile(r"https?://json-schema\.org/(draft-0[467]|draft/20(19-09|20-12))/schema#?")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")


def swap_in_sql(sql: str, swap: Callable[[str, str], str]) -> str:
    """`swap(format, path)` returns the table expression for each `read_*('path')`."""

    def replace(match: re.Match[str]) -> str:
        if match["path"] is None:
            raise ToolError(
                f"read_{match['format']} may appear in SQL only as "
                f"read_{match['format']}('one quoted path'), so that the path can be checked."
            )
        return swap(match["format"].lower(), match["path"].replace("''", "'"))

    return _READER.sub(replace, sql)


def number_tables(sql: str) -> str:
    """Rename the tables `_t_1`... here: qsv would replace that text even in `'_t_1'` or `_t_10`."""

    def replace(match: re.Match[str]) -> str:
        if table := re.fullmatch(r'"?_t_(\d+)"?', match[0]):
            return f"{TABLE}{table[1]}"
        if re.search(r"_t_[1-9]", match[0]) and not match[0].startswith("--"):
            raise ToolError(
                f"qsv would take part of {match[0][:60]} for a table's number. "
                "Split such a text with ||, or rename such a column first."
            )
        return match[0]

    return _SQL_WORD.sub(replace, sql)


def statements(script: str) -> list[str]:
    """Without comments: qsv cuts a script at every semicolon, even inside one or inside a text."""
    found = [""]
    for part in _SCRIPT_PART.findall(script):
        if part == ";":
            found.append("")
        else:
            found[-1] += " " if part.startswith(("--", "/*")) else part
    return [statement.strip() for statement in found if statement.strip()]


def swap_in_template(template: str, swap: Swap) -> str:
    def replace(match: re.Match[str]) -> str:
        if match["name"] is None:
            raise ToolError(
                'In a template, write register_lookup("name", "path") with two plain quoted '
                "texts and forward slashes, so that the path can be checked."
            )
        path = json.dumps(swap(match["double"] or match["single"]), ensure_ascii=False)
        return f"register_lookup({match['name']}, {path}"

    return _LOOKUP.sub(replace, template)


def flatten_name(template: str) -> str:
    """A template for a file's name that no cell can turn into a path."""
    if "endfilter" in template:
        raise ToolError('"outfilename" cannot hold filter blocks. Use {{ value|filter }}.')
    if template == "QSV_ROWNO":
        return template
    filters = "|".join(f'replace("{mark}", "_")' for mark in ("/", "\\\\", ":"))
    return f"{{% filter {filters} %}}{template}{{% endfilter %}}"


def swap_in_schema(text: str, swap: Swap) -> str:
    def visit(node: dict[str, Any]) -> dict[str, Any]:
        for key, value in node.items():
            if not isinstance(value, str):
                continue
            if key == "dynamicEnum":
                node[key] = _swap_enum(value, swap)
            elif (key in _REFERENCES and not value.startswith("#")) or (
                key == "$schema" and not _DRAFT.fullmatch(value)
            ):
                if not value.startswith(("http://", "https://")):
                    raise ToolError(f'The schema refers to "{value}". Copy that part into it.')
                swap(value)
        return node

    try:
        return json.dumps(json.loads(text, object_hook=visit))
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The JSON schema is not valid JSON: {error}.") from None


def _swap_enum(value: str, swap: Swap) -> str:
    """The form is `[cache name;age|]place[|column]`."""
    parts = value.split("|")
    has_cache = len(parts) > 2 or (len(parts) == 2 and bool(re.search(r"://|\.\w+$", parts[1])))
    if len(parts) > 3 or (has_cache and not re.fullmatch(r"[\w -]*(;\d*)?", parts[0])):
        raise ToolError(f'Write the dynamicEnum "{value}" as "path" or "path|column".')
    place, column = swap(parts[has_cache]), parts[has_cache + 1 :]
    # Three parts leave qsv no doubt about which one is the place.
    name, _, age = parts[0].partition(";") if has_cache else ("", "", "")
    return "|".join([f"{name or 'lookup'};{age or 0}", place, *(column or ["0"])])
