"""How each command reads its input, and where it puts its answer."""

import re
from typing import Literal

from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.commands.reviewed import REVIEWED

InputMode = Literal["bytes", "text", "cells", "values"]
"""The file as it is, its text as it is, its rows, or its rows with plain numbers and dates."""

POLARS = frozenset({"sqlp", "joinp", "pivotp"})
CACHED = frozenset({"stats", "moarstats", "frequency"})
KEEPS_ROWS = frozenset({"select", "rename", "replace", "reverse", "enum", "fill", "apply", "index"})
TAKES_URLS = frozenset({"sniff", "sample", "snappy"})
NEEDS_A_FILE = POLARS | frozenset(
    {"diff", "exclude", "index", "moarstats", "fixlengths", "validate", "sample", "schema"}
    | {"join", "cat", "edit", "geoconvert", "to", "template", "extsort"}
)
"""These refuse stdin, answer wrongly from it, or have their input in mid-line."""

RESULT_FILES = {"moarstats": "*.stats.csv", "pragmastat": "*.stats.csv", "schema": "*schema.json"}
"""These leave their result beside the input, unless they have one of `PRINTING_OPTIONS`."""
PRINTING_OPTIONS = ("stdout", "standalone", "twosample", "compare1", "compare2")
EXTRA_FILES = {
    "validate": "*.csv.*",
    "moarstats": "*.bivariate*.csv",
    "fetch": "*report*",
    "fetchpost": "*report*",
}

_AS_BYTES = frozenset({"excel", "json", "jsonl", "snappy", "sniff", "blake3", "fixedwidth"})
_AS_TEXT = frozenset({"input", "fixlengths"})
_COMPUTING = frozenset(
    {"datefmt", "stats", "moarstats", "sqlp", "pivotp", "schema", "tojsonl", "to"}
    | {"pragmastat", "synthesize", "viz"}
)
_COMPUTING_WITH = {
    "joinp": ("asof", "non_equi", "filter_left", "filter_right", "sql_filter", "try_parsedates"),
    "sort": ("numeric",),
    "sortcheck": ("numeric",),
    "dedup": ("numeric",),
    "geoconvert": ("latitude", "longitude"),
    "frequency": ("weight", "json", "pretty_json", "toon"),
    "sample": ("weighted", "varopt", "timeseries"),
}
_ARITHMETIC = re.compile(r"(?i)\b(calcconv|round|thousands|numtocurrency|currencytonum)\b")
# What a command says when exit code 1 is an answer.
_ANSWERS = {
    **dict.fromkeys(("search", "searchset", "replace"), r"^\d*$"),
    "sortcheck": r"^not sorted",
    "validate": r'records invalid\.$|^\d+$|Validation error|^\{\s*"errors"|Meta-Reference Error',
    "snappy check": r"^Not a snappy",
    "snappy validate": r"^Not a valid snappy",
}


def input_mode(call: Call) -> InputMode:
    command = call.command
    if command in _AS_BYTES or (command == "geoconvert" and call.text("input_format") != "csv"):
        return "bytes"
    if command not in REVIEWED and "delimiter" not in call.usage.flags:
        return "bytes"  # nothing says that it reads a table
    if command in _AS_TEXT or call.has("split_ragged"):
        return "text"
    if command == "validate" and not call.has("json_schema"):
        return "text"
    if command in ("extsort", "extdedup") and not call.has("select"):
        return "text"
    operations = f"{call.label},{call.text('operations')}"
    if command in ("apply", "applydp") and _ARITHMETIC.search(operations):
        return "values"
    if command in _COMPUTING or call.has(*_COMPUTING_WITH.get(command, ())):
        return "values"
    return "cells"


def runs_on_polars(call: Call) -> bool:
    return call.command in POLARS or call.label == "to parquet"


def parses_dates(call: Call) -> bool:
    """Whether qsv itself looks for dates in text, which it does cell by cell."""
    if call.command in ("datefmt", "moarstats", "pragmastat", "schema", "synthesize", "viz"):
        return True
    return call.has("infer_dates", "timeseries")


def expects_header(call: Call) -> bool:
    """Whether qsv takes the first row for names. For edit, the flag only shifts row numbers."""
    return not call.has("no_headers") or call.command == "edit"


def is_answer(call: Call, code: int, messages: str) -> bool:
    """Whether a run that ended so has answered the question: "unsorted" is no failure."""
    pattern = _ANSWERS.get(call.label) or _ANSWERS.get(call.command)
    if code == 1 and pattern:
        return bool(re.search(pattern, messages))
    return code == 0
