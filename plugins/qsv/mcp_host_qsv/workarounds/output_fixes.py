"""Corrections to what qsv wrote."""

import json
import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from decimal import Decimal
from pathlib import Path

from mcp_host import tabular
from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.commands.traits import POLARS
from mcp_host_qsv.inputs.columns import ColumnInfo
from mcp_host_qsv.inputs.rows import read_header, read_records
from mcp_host_qsv.workarounds.sql import quote_name

_NUMBER = re.compile(r"[-+]?(?!0\d)[\d.]+([eE][-+]?\d+)?")


def fix_output(
    call: Call, output: Path, table: Path | None, columns: Sequence[ColumnInfo], messages: str
) -> None:
    if call.command == "tojsonl" and table:
        _restore_nulls(output, table)
    elif call.command in ("stats", "moarstats") and table and output.suffix == ".csv":
        _fix_statistics(output, table, columns)
    elif call.label == "to sqlite" and not call.has("dump"):
        database = output.parent / (call.text("sqlite") or call.text("destination"))
        _restore_sqlite_nulls(database, output.read_text(encoding="utf-8", errors="replace"))
    elif call.command in POLARS and output.suffix == ".csv" and messages.endswith(", 1)"):
        _quote_empty_rows(output)
    elif call.command == "blake3" and not call.has("raw"):  # it names the copies that it hashed
        output.write_bytes(re.sub(rb"\bin\d+/[^/\n]+/", b"", output.read_bytes()))


def _fix_statistics(output: Path, table: Path, columns: Sequence[ColumnInfo]) -> None:
    records = list(read_records(output))
    by_name = {record["field"]: record for record in records if "field" in record}
    if by_name:
        _round_sums(by_name, columns)
        _restore_text_ranges(by_name, table)
        rows = [list(records[0]), *(list(record.values()) for record in records)]
        output.write_text(tabular.delimited_text(rows), encoding="utf-8", newline="")


def _round_sums(statistics: dict[str, dict[str, str]], columns: Sequence[ColumnInfo]) -> None:
    """A sum has no more decimals than its terms. Any others are the error of adding floats."""
    for column in columns:
        total = statistics.get(column.name, {}).get("sum", "")
        if column.kind == "decimal" and len(total.partition(".")[2]) > column.scale:
            statistics[column.name]["sum"] = f"{Decimal(total):z.{column.scale}f}"


def _restore_text_ranges(statistics: dict[str, dict[str, str]], table: Path) -> None:
    """In a text column, stats leaves the numbers before the first other cell out of its ranges."""
    texts = {name for name, one in statistics.items() if one["type"] == "String" and "min" in one}
    for name in _starting_with_numbers(table, texts.intersection(read_header(table))):
        cells = {record[name] for record in read_records(table)} - {""}
        lengths = dict.fromkeys((key for key in statistics[name] if key.endswith("_length")), "")
        statistics[name] |= lengths | {"min": min(cells), "max": max(cells)}


def _starting_with_numbers(table: Path, names: set[str]) -> list[str]:
    first_cells: dict[str, str] = {}
    records = read_records(table)
    while len(first_cells) < len(names) and (record := next(records, None)):
        first_cells = {name: record[name] for name in names if record[name]} | first_cells
    return [name for name, cell in first_cells.items() if _NUMBER.fullmatch(cell)]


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
