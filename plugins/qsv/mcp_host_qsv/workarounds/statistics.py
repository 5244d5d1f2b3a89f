"""Corrections to the statistics that qsv wrote."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from pathlib import Path

from mcp_host import tabular
from mcp_host_qsv.inputs.columns import ColumnInfo
from mcp_host_qsv.inputs.rows import read_header, read_records

Statistics = dict[str, dict[str, str]]
"""By column."""

_NUMBER = re.compile(r"[-+]?(?!0\d)[\d.]+([eE][-+]?\d+)?")


def fix_statistics(
    output: Path, table: Path, columns: Sequence[ColumnInfo], range_of: Callable[[str], list[str]]
) -> None:
    """`range_of` gives the least and the greatest text in a column."""
    records = list(read_records(output))
    statistics = {record["field"]: record for record in records if "field" in record}
    if not statistics:
        return
    _round_sums(statistics, columns)
    for name in _texts_that_start_with_numbers(statistics, table):
        lengths = dict.fromkeys((key for key in statistics[name] if key.endswith("_length")), "")
        statistics[name] |= lengths | dict(zip(("min", "max"), range_of(name), strict=True))
    rows = [list(records[0]), *(list(record.values()) for record in records)]
    output.write_text(tabular.delimited_text(rows), encoding="utf-8", newline="")


def _round_sums(statistics: Statistics, columns: Sequence[ColumnInfo]) -> None:
    """A sum has no more decimals than its terms. Any others are the error of adding floats."""
    for column in columns:
        total = statistics.get(column.name, {}).get("sum", "")
        if column.kind == "decimal" and len(total.partition(".")[2]) > column.scale:
            statistics[column.name]["sum"] = f"{Decimal(total):z.{column.scale}f}"


def _texts_that_start_with_numbers(statistics: Statistics, table: Path) -> list[str]:
    """stats leaves the numbers before a column's first other cell out of its ranges."""
    texts = {name for name, one in statistics.items() if one["type"] == "String" and "min" in one}
    names = texts.intersection(read_header(table))
    first_cells: dict[str, str] = {}
    records = read_records(table)
    while len(first_cells) < len(names) and (record := next(records, None)):
        first_cells = {name: record[name] for name in names if record[name]} | first_cells
    return [name for name, cell in first_cells.items() if _NUMBER.fullmatch(cell)]
