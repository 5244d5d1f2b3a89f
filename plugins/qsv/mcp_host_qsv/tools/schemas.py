"""The tools' schemas. Names and types come from the binary; this only chooses what is listed."""

from textwrap import shorten
from typing import Any, NamedTuple

from mcp_host_qsv.binary.usage import Flag, Usage, first_sentence

Schema = dict[str, Any]


class Listed(NamedTuple):
    description: str
    options: str
    """The flags that people use. All others are accepted too."""


LISTED = {
    "select": Listed("Pick, reorder or drop columns.", ""),
    "stats": Listed(
        "Type, sum, min, max, mean and nulls of each column.",
        "select everything cardinality median quartiles infer_dates round",
    ),
    "moarstats": Listed("stats plus outliers, skew and correlation.", "advanced bivariate"),
    "index": Listed("Prepare a large file for later calls.", ""),
    "search": Listed(
        "Keep rows that match a regex.", "select ignore_case literal exact invert_match count"
    ),
    "frequency": Listed("Count each column's values.", "select limit asc ignore_case no_nulls"),
    "headers": Listed("List column names.", "just_names"),
    "count": Listed("Count rows.", ""),
    "slice": Listed("Take rows by position, from 0.", "start end len index"),
    "sqlp": Listed("Run Polars SQL on files.", "format try_parsedates"),
    "joinp": Listed(
        "Join input_file with input2; inner by default.",
        "left left_anti right full cross validate ignore_case sql_filter",
    ),
    "cat": Listed("Combine files by row or column.", "group"),
    "geocode": Listed("Match places and coordinates.", "new_column country formatstr"),
}

_TEXT, _SWITCH, _OBJECT = {"type": "string"}, {"type": "boolean"}, {"type": "object"}
_TEXTS = {"type": ["string", "array"], "items": _TEXT}
_NUMERIC = frozenset({"start", "end", "len", "index", "limit", "round"})
_COLUMNS = frozenset({"selection", "select"})
_FILES = {
    "input_file": _TEXT,
    "sheet": _TEXT,
    "output_file": _TEXT,
    "overwrite": _SWITCH,
}
_WITHOUT_TABLE_OUTPUT = frozenset({"count", "headers", "index"})

RESULT = {
    "type": "object",
    "properties": {
        "output": _TEXT,
        "output_file": _TEXT,
        "row_count": {"type": "integer"},
        "warnings": {"type": "array", "items": _TEXT},
    },
}
_READ_OPTIONS = _OBJECT | {
    "description": "In any qsv tool: the options that a question names, or delimiter, encoding..."
}
COMMAND = {
    "type": "object",
    "properties": {
        "command": _TEXT | {"description": 'Such as "sort", "dedup" or "to xlsx".'},
        "args": _OBJECT | {"description": "Positional arguments by name."},
        "options": _OBJECT | {"description": 'Flags by name: {"select":"a","reverse":true}.'},
        **_FILES,
        "read_options": _READ_OPTIONS,
        "spreadsheet_formula_policy": _TEXT | {"enum": ["escape", "reject", "preserve"]},
        "help": _SWITCH,
    },
    "required": ["command"],
}
PIPELINE = {
    "type": "object",
    "properties": {
        "steps": {
            "type": "array",
            "items": {
                "type": "object",
                "properties": {"command": _TEXT, "params": _OBJECT},
                "required": ["command"],
            },
        },
        **_FILES,
        "read_options": _OBJECT,
        "show_shell": _SWITCH,
    },
    "required": ["input_file", "steps"],
}


def input_schema(command: str, usage: Usage | None) -> Schema:
    """Nothing is required, since `help` needs nothing. Without a usage the tool is hidden."""
    properties: Schema = dict(_FILES)
    if command in _WITHOUT_TABLE_OUTPUT:
        del properties["overwrite"]
    if command in ("stats", "sqlp"):  # where messages most often ask for it
        properties["read_options"] = _OBJECT
    if usage:
        properties |= _own_properties(usage)
    properties["help"] = _SWITCH
    return {"type": "object", "properties": properties, "additionalProperties": True}


def _own_properties(usage: Usage) -> Schema:
    properties: Schema = {}
    if usage.subcommands:
        properties["subcommand"] = _TEXT | {"enum": usage.subcommands}
    for name, positional in usage.positionals.items():
        if positional.repeats:
            properties[name] = _TEXTS | {"description": "More files."}
        elif name not in ("input", "input1", "index_file"):
            properties[name] = _type_of(name)
    for name in LISTED[usage.command].options.split():
        if flag := usage.flags.get(name):
            properties[name] = _of_flag(flag)
    return properties


def _of_flag(flag: Flag) -> Schema:
    if not flag.placeholder:
        return _SWITCH
    description = shorten(first_sentence(flag.description), 70, placeholder="...")
    return _type_of(flag.name) | {"description": description}


def _type_of(name: str) -> Schema:
    if name in _NUMERIC:
        return {"type": "integer"}
    if name in _COLUMNS:
        return _TEXTS
    return _TEXT
