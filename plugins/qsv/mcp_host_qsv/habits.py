"""How commands read and what they print, and the corrections that some of them need."""

import csv
import json
import re
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

from mcp_host import ToolError
from mcp_host_qsv.calls import Call, listed
from mcp_host_qsv.tables import Field
from mcp_host_qsv.usage import Usage

Reading = Literal["bytes", "text", "cells", "values"]
"""The file as it is, its text as it is, its rows, or its rows with plain numbers and dates."""

POLARS = frozenset({"sqlp", "joinp", "pivotp"})
REMEMBERED = frozenset({"stats", "moarstats", "frequency"})
KEEPS_ROWS = frozenset({"select", "rename", "replace", "reverse", "enum", "fill", "apply", "index"})
TAKES_URLS = frozenset({"sniff", "sample", "snappy"})
NEEDS_A_FILE = POLARS | frozenset(
    {"diff", "exclude", "index", "moarstats", "fixlengths", "validate", "sample", "schema"}
    | {"join", "cat", "edit", "geoconvert", "to", "template", "extsort"}
)
"""These refuse stdin, answer wrongly from it, or have their input in mid-line."""

RESULT_FILES = {"moarstats": "*.stats.csv", "schema": "*schema.json"}
"""These print nothing, and leave their result beside the input."""
BYPRODUCTS = {
    "validate": "*.csv.*",
    "moarstats": "*.bivariate*.csv",
    "fetch": "*report*",
    "fetchpost": "*report*",
}

_AS_BYTES = frozenset({"excel", "json", "jsonl", "snappy", "sniff"})
_AS_TEXT = frozenset({"input", "fixlengths"})
_COMPUTING = frozenset(
    {"datefmt", "stats", "moarstats", "sqlp", "pivotp", "schema", "tojsonl", "to"}
)
_COMPUTING_WITH = {
    "joinp": ("asof", "non_equi", "filter_left", "filter_right", "sql_filter", "try_parsedates"),
    "sort": ("numeric",),
    "dedup": ("numeric",),
    "frequency": ("weight", "json", "pretty_json", "toon"),
    "sample": ("weighted", "timeseries"),
}
_ARITHMETIC = re.compile(r"(?i)\b(calcconv|round|thousands|numtocurrency|currencytonum)\b")
_ANSWERS = {
    **dict.fromkeys(("search", "searchset", "replace"), r"^\d*$"),
    "sortcheck": r"^not sorted",
    "validate": r'records invalid\.$|^\d+$|Validation error|^\{\s*"errors"|Meta-Reference Error',
    "snappy check": r"^Not a snappy",
    "snappy validate": r"^Not a valid snappy",
}
_SELECTORS = ("selection", "select", "column", "columns1", "columns2", "groupby", "hash", "long")
_OWN_SELECTORS = frozenset({"edit", "joinp", "json"})
_POLARS_TYPES = {"integer": "Int64", "decimal": "Float64", "boolean": "Boolean"}
_POLARS_DATES = {"date": "Date", "datetime": {"Datetime": ["Microseconds", None]}}


def reading(call: Call) -> Reading:
    command = call.command
    if command in _AS_BYTES or (command == "geoconvert" and call.text("input_format") != "csv"):
        return "bytes"
    if command in _AS_TEXT or (command == "validate" and not call.has("json_schema")):
        return "text"
    if command in ("extsort", "extdedup") and not call.has("select"):
        return "text"
    if command == "apply" and _ARITHMETIC.search(f"{call.label},{call.text('operations')}"):
        return "values"
    computes = command in _COMPUTING or call.has(*_COMPUTING_WITH.get(command, ()))
    return "values" if computes else "cells"


def is_headed(call: Call) -> bool:
    """Whether qsv takes the first row for names. For edit, the flag only shifts row numbers."""
    return not call.has("no_headers") or call.command == "edit"


def is_answer(call: Call, code: int, messages: str) -> bool:
    """Whether a run that ended so has answered the question: "unsorted" is no failure."""
    pattern = _ANSWERS.get(call.label) or _ANSWERS.get(call.command)
    return code == 0 or (code == 1 and bool(pattern and re.search(pattern, messages)))


def adjust(call: Call) -> None:
    """Change the defaults that mislead."""
    call.switch_on("not_one")
    if call.has("quick"):  # with both, qsv names a row even if none matches
        call.values.pop("not_one", None)
    call.switch_on("no_boolean")  # or a column of "tom" and "fred" becomes true and false
    # Without it "." is one byte, so a replacement can cut a letter in two. Plain words need none.
    if call.command == "searchset" or re.search(
        r"[.\\[]|[^ -~]", call.text("regex") + call.text("pattern")
    ):
        call.switch_on("unicode")
    if call.command == "count":
        call.switch_on("no_polars")
    if call.command in POLARS:
        call.values.pop("infer_len", None)  # it would override the types of the whole file
    if call.command == "joinp":
        as_text = reading(call) == "cells" or call.text("cache_schema").startswith("-")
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
    values = {n: v for n, v in extsort.values.items() if n in sort.flags or n == "input"}
    return Call(sort, sort.forms[0], values)


def select_by_position(call: Call, headers: Sequence[Sequence[str]]) -> list[str]:
    """Replace names by positions: qsv reads `a-b` as a range and `2020` as a position."""
    warnings = []
    for name in _SELECTORS if headers and call.command not in _OWN_SELECTORS else ():
        value, header = call.values.get(name, []), headers[-1 if name == "columns2" else 0]
        parts = listed(value) if isinstance(value, list) or value in header else value.split(",")
        sign = ""
        if parts and parts[0] not in header and parts[0].startswith("!"):
            sign, parts = "!", [parts[0][1:], *parts[1:]]
        if parts and (isinstance(value, list) or all(part in header for part in parts)):
            positions = [str(header.index(part) + 1) if part in header else part for part in parts]
            call.values[name] = sign + ",".join(positions)
            warnings += [
                f'"{part}" was taken as the name of column {position}, not as a position.'
                for part, position in zip(parts, positions, strict=True)
                if part != position and part.isdecimal() and 0 < int(part) <= len(header)
            ]
    return warnings


def polars_schemas(call: Call, tables: Sequence[Sequence[Field]]) -> list[str]:
    """Types from the whole file. Polars would guess from its start, and turn 01234 into 1234."""
    types = _POLARS_TYPES | (_POLARS_DATES if call.has("try_parsedates", "asof") else {})
    schemas = [{f.name: types.get(f.kind, "String") for f in fields} for fields in tables]
    if call.command == "joinp":
        left, right = schemas
        for one, other in zip(*(call.text(f"columns{n}").split(",") for n in "12"), strict=False):
            if one in left and other in right and left[one] != right[other]:
                both_numbers = {str(left[one]), str(right[other])} == {"Int64", "Float64"}
                left[one] = right[other] = "Float64" if both_numbers else "String"
    return [json.dumps({"fields": schema}) for schema in schemas]


def skip_empty_keys(call: Call) -> None:
    """joinp pairs every empty text key with every other, though its help says it ignores them."""
    if call.command != "joinp" or call.has("nulls", "cross", "non_equi", "asof", "full"):
        return
    keeps_right = call.has("right", "right_anti", "right_semi")
    name, keys = ("filter_left", "columns1") if keeps_right else ("filter_right", "columns2")
    tests = [f"CAST({_quoted(key)} AS VARCHAR) <> ''" for key in call.text(keys).split(",")]
    call.values[name] = " AND ".join([*[f"({call.text(name)}\n)"] * call.has(name), *tests])


def count_from_end(call: Call, count_rows: Callable[[], int]) -> None:
    """Asked for the last five of three rows, slice would start at row 5 - 3."""
    for name in ("start", "index"):
        if re.fullmatch(r"-[1-9]\d*", call.text(name)):
            rows = count_rows()
            row = rows + int(call.text(name))
            call.values[name] = str(row if row >= 0 else 0 if name == "start" else rows)


def mend(call: Call, output: Path, table: Path | None, messages: str) -> None:
    """Correct an output in place."""
    if call.command == "tojsonl" and table:
        _restore_nulls(output, table)
    elif call.label == "to sqlite" and not call.has("dump"):
        database = output.parent / (call.text("sqlite") or call.text("destination"))
        _restore_sqlite_nulls(database, output.read_text(encoding="utf-8", errors="replace"))
    elif call.command in POLARS and output.suffix == ".csv" and messages.endswith(", 1)"):
        _quote_empty_rows(output)


def _restore_nulls(output: Path, table: Path) -> None:
    """tojsonl writes 0.0 for an empty cell among decimals."""
    mended = output.with_name("mended")
    with (
        table.open(encoding="utf-8", newline="") as rows,
        output.open(encoding="utf-8", newline="\n") as lines,
        mended.open("w", encoding="utf-8", newline="") as target,
    ):
        for row, line in zip(csv.DictReader(rows), lines, strict=True):
            for name in (name for name, cell in row.items() if not cell) if ":0.0" in line else ():
                key = json.dumps(name, ensure_ascii=False)
                for before in "{,":
                    line = line.replace(f"{before}{key}:0.0", f"{before}{key}:null")
            target.write(line)
    mended.replace(output)


def _restore_sqlite_nulls(database: Path, report: str) -> None:
    """Among numbers `to` stores an empty cell as '', which SQLite counts, and averages as 0."""
    typed = "SELECT name FROM pragma_table_info(?) WHERE type <> 'TEXT'"
    with closing(sqlite3.connect(database)) as connection, connection:
        for name, rows in re.findall(r"(?m)^Table '(.*)' \((\d+) rows\)", report):
            table = _quoted(name)
            # The table may have held rows before, and those are not ours to change.
            added = f"rowid > (SELECT max(rowid) FROM {table}) - {rows}"
            for column in [_quoted(row[0]) for row in connection.execute(typed, [name])]:
                with suppress(sqlite3.Error):  # the user's own table may forbid NULL
                    connection.execute(
                        f"UPDATE {table} SET {column} = NULL WHERE {column} = '' AND {added}"
                    )


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _quote_empty_rows(output: Path) -> None:
    """Polars writes a lone null as a blank line, which the next reader would skip."""
    mended, in_quotes = output.with_name("mended"), False
    with output.open("rb") as lines, mended.open("wb") as target:
        for line in lines:
            target.write(b'""\n' if line == b"\n" and not in_quotes else line)
            in_quotes ^= line.count(b'"') % 2 == 1
    mended.replace(output)
