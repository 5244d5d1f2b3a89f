"""Changes to a call's arguments, made before qsv runs."""

import re
from collections.abc import Callable, Sequence

from mcp_host import ToolError
from mcp_host.tabular import Notice
from mcp_host_qsv.binary.usage import Usage
from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.commands.traits import input_mode, runs_on_polars
from mcp_host_qsv.workarounds.sql import quote_name

_SELECTORS = ("selection", "select", "column", "columns1", "columns2", "groupby", "hash", "long")
_MORE_SELECTORS = {"implode": ("keys", "value")}
_OWN_SELECTORS = frozenset({"edit", "joinp", "json"})
_NEEDS_UNICODE = re.compile(r"[.\\[]|[^ -~]")


def fix_defaults(call: Call) -> None:
    """Change the defaults that mislead."""
    call.switch_on("not_one")
    if call.has("quick"):  # with both, qsv names a row even if none matches
        call.values.pop("not_one", None)
    call.switch_on("no_boolean")  # or a column of "tom" and "fred" becomes true and false
    # Without it "." is one byte, so a replacement can cut a letter in two. Plain words need none.
    pattern = call.text("regex") + call.text("pattern")
    if call.command == "searchset" or _NEEDS_UNICODE.search(pattern):
        call.switch_on("unicode")
    if call.command == "count":
        call.switch_on("no_polars")
    if runs_on_polars(call):
        call.values.pop("infer_len", None)  # it would override the types of the whole file
    if call.command == "joinp":
        as_text = input_mode(call) == "cells" or call.text("cache_schema").startswith("-")
        call.values["cache_schema"] = "-1" if as_text else "1"
        if call.has("cross"):  # only the long form takes options, and it ignores these columns
            call.form = call.usage.forms[0]
            call.values |= {"columns1": "", "columns2": ""}
    if call.command == "cat" and call.text("group") == "fullpath":
        raise ToolError("qsv reads copies, whose paths mean nothing. Use group=parentdirfname.")
    if call.has("in_place"):
        raise ToolError('"in_place" would change the input. Pass output_file with a new name.')


def as_sort(extsort: Call, sort: Usage) -> Call:
    """By column, extsort loses and repeats rows of a CRLF file, and puts "ab" before "a"."""
    kept = {"input", *sort.flags}
    values = {name: value for name, value in extsort.values.items() if name in kept}
    return Call(sort, sort.forms[0], values)


def select_by_position(call: Call, headers: Sequence[Sequence[str]]) -> list[Notice]:
    """Replace names by positions: qsv reads `a-b` as a range and `2020` as a position."""
    if not headers or call.command in _OWN_SELECTORS:
        return []
    warnings = []
    for name in filter(call.has, _SELECTORS + _MORE_SELECTORS.get(call.command, ())):
        header = headers[:2][-1] if name == "columns2" else headers[0]
        warnings += _select_by_position(call, name, header)
    return warnings


def _select_by_position(call: Call, name: str, header: Sequence[str]) -> list[Notice]:
    value = call.values[name]
    if isinstance(value, list):
        parts = list(value)
    elif value in header:
        parts = [value]
    else:
        parts = value.split(",")
    negation = ""
    if parts[0] not in header and parts[0].startswith("!"):
        negation = "!"
        parts[0] = parts[0][1:]
    if isinstance(value, str) and any(part not in header for part in parts):
        return []  # qsv's own syntax
    positions, warnings = [], []
    for part in parts:
        position = str(header.index(part) + 1) if part in header else part
        positions.append(position)
        if part != position and part.isdecimal() and 0 < int(part) <= len(header):
            fact = f'"{part}" was taken as the name of column {position}, not as a position'
            warnings.append(Notice("names", fact))
    call.values[name] = negation + ",".join(positions)
    return warnings


def skip_empty_keys(call: Call) -> None:
    """joinp pairs every empty text key with every other, though its help says it ignores them."""
    if call.command != "joinp" or call.has("nulls", "cross", "non_equi", "asof", "full"):
        return
    option, keys = "filter_right", "columns2"
    if call.has("right", "right_anti", "right_semi"):
        option, keys = "filter_left", "columns1"
    conditions = [f"CAST({quote_name(key)} AS VARCHAR) <> ''" for key in call.text(keys).split(",")]
    if call.has(option):
        conditions.insert(0, f"({call.text(option)}\n)")
    call.values[option] = " AND ".join(conditions)


def count_from_end(call: Call, count_rows: Callable[[], int]) -> None:
    """Asked for the last five of three rows, slice would start at row 5 - 3."""
    for name in ("start", "index"):
        if re.fullmatch(r"-[1-9]\d*", call.text(name)):
            rows = count_rows()
            row = rows + int(call.text(name))
            if row < 0:
                row = 0 if name == "start" else rows
            call.values[name] = str(row)
