"""Paths inside SQL, templates and JSON schemas.

None of these is parsed as qsv parses it. Every mention of a function that reads is either in one
plain form, whose path is replaced by a checked copy, or refused.
"""

import json
import re
from collections.abc import Callable
from typing import Any

from mcp_host import ToolError

MapPath = Callable[[str], str]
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


def replace_in_sql(sql: str, map_path: Callable[[str, str], str]) -> str:
    """`map_path(format, path)` returns the table expression for each `read_*('path')`."""

    def replace(match: re.Match[str]) -> str:
        if match["path"] is None:
            raise ToolError(
                f"read_{match['format']} may appear in SQL only as "
                f"read_{match['format']}('one quoted path'), so that the path can be checked."
            )
        return map_path(match["format"].lower(), match["path"].replace("''", "'"))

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
        elif part.startswith(("--", "/*")):
            found[-1] += " "
        else:
            found[-1] += part
    return [statement.strip() for statement in found if statement.strip()]


def replace_in_template(template: str, map_path: MapPath) -> str:
    def replace(match: re.Match[str]) -> str:
        if match["name"] is None:
            raise ToolError(
                'In a template, write register_lookup("name", "path") with two plain quoted '
                "texts and forward slashes, so that the path can be checked."
            )
        path = json.dumps(map_path(match["double"] or match["single"]), ensure_ascii=False)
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


def replace_in_schema(text: str, map_path: MapPath) -> str:
    def visit(node: dict[str, Any]) -> dict[str, Any]:
        for key, value in node.items():
            if not isinstance(value, str):
                continue
            is_outside_reference = key in _REFERENCES and not value.startswith("#")
            is_unknown_draft = key == "$schema" and not _DRAFT.fullmatch(value)
            if key == "dynamicEnum":
                node[key] = _replace_in_enum(value, map_path)
            elif is_outside_reference or is_unknown_draft:
                if not value.startswith(("http://", "https://")):
                    raise ToolError(f'The schema refers to "{value}". Copy that part into it.')
                map_path(value)
        return node

    try:
        return json.dumps(json.loads(text, object_hook=visit))
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The JSON schema is not valid JSON: {error}.") from None


def _replace_in_enum(value: str, map_path: MapPath) -> str:
    """The form is `[cache name;age|]path[|column]`."""
    parts = value.split("|")
    cache = ""
    if len(parts) > 2 or (len(parts) == 2 and re.search(r"://|\.\w+$", parts[1])):
        cache = parts.pop(0)
    if len(parts) > 2 or not re.fullmatch(r"[\w -]*(;\d*)?", cache):
        raise ToolError(f'Write the dynamicEnum "{value}" as "path" or "path|column".')
    name, _, age = cache.partition(";")
    column = parts[1] if len(parts) == 2 else "0"
    # Three parts leave qsv no doubt about which one is the path.
    return f"{name or 'lookup'};{age or 0}|{map_path(parts[0])}|{column}"
