"""Dates in a column that counts as text, because not all of its cells are alike.

qsv would read each cell by itself: 31/01/2024 as January 31, and 01/02/2024 below it as January 2.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from mcp_host import ToolError, tabular
from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.commands.traits import expects_header
from mcp_host_qsv.inputs.columns import ColumnInfo
from mcp_host_qsv.inputs.rows import read_rows

# A short year counts only after a slash: 24-01-31 may start with its year.
_DATE = re.compile(r"\s*(\d\d?)[-./](\d\d?)[-./](\d{4}|(?<=/)\d\d)(?: +(.*?))?\s*")
_TIMES = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p")
_DAY_FIRST, _MONTH_FIRST = "day first", "month first"
_ORDER_OF_FORMAT = {"%d": _DAY_FIRST, "%m": _MONTH_FIRST}


def unify_dates(call: Call, file: Path, columns: Sequence[ColumnInfo]) -> list[tabular.Notice]:
    """Replace `file` by one with such dates in ISO form, and say how they were read."""
    indexes = _columns_to_check(call, columns)
    if not indexes:
        return []
    orders, warnings = {}, []
    for index, proofs in _find_orders(file, indexes).items():
        column = columns[index]
        if order := _ORDER_OF_FORMAT.get(column.date_format[:2]):
            proofs.setdefault(order, f"its format {column.date_format}")
        if len(proofs) > 1:
            raise ToolError(
                f'In "{column.name}", {proofs[_DAY_FIRST]} is day first and {proofs[_MONTH_FIRST]} '
                "is month first, so the other dates could be either. Correct one kind first."
            )
        orders[index], reason = _choose_order(call, column.name, proofs)
        fact = f'The dates in "{column.name}" were read {orders[index]}, {reason}'
        warnings.append(tabular.Notice("date_notation", fact))
    if orders:
        _rewrite(file, orders, has_header=expects_header(call))
    return warnings


def _columns_to_check(call: Call, columns: Sequence[ColumnInfo]) -> set[int]:
    texts = {index for index, column in enumerate(columns) if column.kind == "string"}
    if call.command != "datefmt":
        return {at for at in texts if columns[at].mostly == "dates"}
    positions = call.text("column").split(",")
    if all(position.isdecimal() for position in positions):
        return texts & {int(position) - 1 for position in positions}
    return texts  # a range or a pattern may select any of them


def _find_orders(file: Path, indexes: set[int]) -> dict[int, dict[str, str]]:
    """For each column that has such dates, a cell for each order that one proves."""
    found: dict[int, dict[str, str]] = defaultdict(dict)
    for row in read_rows(file):
        for index, cell in enumerate(row):
            if index in indexes and (date := _DATE.fullmatch(cell)):
                proofs = found[index]
                first, second = int(date[1]), int(date[2])
                if second <= 12 < first <= 31:
                    proofs.setdefault(_DAY_FIRST, cell)
                elif first <= 12 < second <= 31:
                    proofs.setdefault(_MONTH_FIRST, cell)
    return found


def _choose_order(call: Call, name: str, proofs: dict[str, str]) -> tuple[str, str]:
    """The order, and the reason for it."""
    if proofs:
        [(order, proof)] = proofs.items()
        return order, f"as {proof} shows"
    if call.has("prefer_dmy", "ts_prefer_dmy"):
        return _DAY_FIRST, "as asked"
    if "prefer_dmy" in call.switched_off:
        return _MONTH_FIRST, "as asked"
    raise ToolError(
        f'The dates in "{name}" are ambiguous. Pass prefer_dmy=true for day first or false for '
        "month first, or give their format in read_options.date_formats."
    )


def _rewrite(file: Path, orders: dict[int, str], *, has_header: bool) -> None:
    """`file` is a link to the cached copy, so it is replaced and not written."""
    rewritten = file.with_name("rewritten")
    with rewritten.open("w", encoding="utf-8", newline="") as stream:
        rows = read_rows(file)
        if has_header:
            stream.write(tabular.delimited_text([next(rows)]))
        for row in rows:
            for index, order in orders.items():
                if index < len(row):
                    row[index] = _to_iso(row[index], order)
            stream.write(tabular.delimited_text([row]))
    rewritten.replace(file)
    Path(f"{file}.idx").unlink(missing_ok=True)


def _to_iso(cell: str, order: str) -> str:
    date = _DATE.fullmatch(cell)
    if date is None:
        return cell
    month, day, year, time = date.groups("")
    if order == _DAY_FIRST:
        month, day = day, month
    year_format = "%Y" if len(year) == 4 else "%y"
    moment = tabular.Dates((f"{year_format}-%m-%d",)).parse(f"{year}-{month:0>2}-{day:0>2}")
    if moment is None:
        return cell
    for time_format in _TIMES:
        with suppress(ValueError):
            time = datetime.strptime(time, time_format).time().isoformat()
    return f"{moment.date()} {time}".strip()
