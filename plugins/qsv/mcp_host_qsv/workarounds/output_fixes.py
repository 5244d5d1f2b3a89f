"""Corrections to what qsv wrote."""

import json
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.commands.traits import POLARS
from mcp_host_qsv.inputs.rows import read_records
from mcp_host_qsv.workarounds.sql import quote_name


def fix_output(call: Call, output: Path, table: Path | None, messages: str) -> None:
    if call.command == "tojsonl" and table:
        _restore_nulls(output, table)
    elif call.label == "to sqlite" and not call.has("dump"):
        database = output.parent / (call.text("sqlite") or call.text("destination"))
        _restore_sqlite_nulls(database, output.read_text(encoding="utf-8", errors="replace"))
    elif call.command in POLARS and output.suffix == ".csv" and messages.endswith(", 1)"):
        _quote_empty_rows(output)
    elif call.command == "blake3" and not call.has("raw"):  # it names the copies that it hashed
        output.write_bytes(re.sub(rb"\bin\d+/[^/\n]+/", b"", output.read_bytes()))


def _restore_nulls(output: Path, table: Path) -> None:
    """tojsonl writes 0.0 for an empty cell among decimals."""
    fixed = output.with_name("fixed")
    with (
        output.open(encoding="utf-8", newline="\n") as lines,
        fixed.open("w", encoding="utf-8", newline="") as target,
    ):
        for row, line in zip(read_records(table), lines, strict=True):
            if ":0.0" in line:
                line = _with_nulls(line, row)
            target.write(line)
    fixed.replace(output)


def _with_nulls(line: str, row: dict[str, str]) -> str:
    for name, cell in row.items():
        if not cell:
            key = json.dumps(name, ensure_ascii=False)
            for before in "{,":
                line = line.replace(f"{before}{key}:0.0", f"{before}{key}:null")
    return line


def _restore_sqlite_nulls(database: Path, report: str) -> None:
    """Among numbers `to` stores an empty cell as '', which SQLite counts, and averages as 0."""
    typed = "SELECT name FROM pragma_table_info(?) WHERE type <> 'TEXT'"
    with closing(sqlite3.connect(database)) as connection, connection:
        for name, rows in re.findall(r"(?m)^Table '(.*)' \((\d+) rows\)", report):
            table = quote_name(name)
            # The table may have held rows before, and those are not ours to change.
            added = f"rowid > (SELECT max(rowid) FROM {table}) - {rows}"
            for column in [quote_name(row[0]) for row in connection.execute(typed, [name])]:
                with suppress(sqlite3.Error):  # the user's own table may forbid NULL
                    connection.execute(
                        f"UPDATE {table} SET {column} = NULL WHERE {column} = '' AND {added}"
                    )


def _quote_empty_rows(output: Path) -> None:
    """Polars writes a lone null as a blank line, which the next reader would skip."""
    fixed = output.with_name("fixed")
    in_quotes = False
    with output.open("rb") as lines, fixed.open("wb") as target:
        for line in lines:
            target.write(b'""\n' if line == b"\n" and not in_quotes else line)
            if line.count(b'"') % 2:
                in_quotes = not in_quotes
    fixed.replace(output)
