"""What is known about a column's values, and how they are written for qsv."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import lru_cache

from mcp_host import tabular
from mcp_host_qsv.inputs.notations import AMBIGUOUS

WORDING = tabular.Wording(options="read_options")
"""In the qsv tools, `options` are qsv's flags."""

FLOAT_DIGITS, INTEGER_DIGITS = 15, 18
_ISO_FORMATS = (("%Y-%m-%d",), ("%Y-%m-%d %H:%M:%S",))


@dataclass
class ColumnInfo:
    """What a command that computes must know about a column."""

    name: str
    kind: str
    """A `tabular.Kind`, or "datetime". It is "string" where values have no safe reading."""
    rewritten: bool
    """The typed copy spells its values differently."""
    sorts_as_text: bool = True
    """Its cells, as the user's file has them, are in the order of their values."""
    is_local: bool = False
    """Its numbers have more than digits, a minus and a decimal point."""
    decimal_mark: str = ""
    """The mark before its numbers' decimals, if any has a mark. It may be `AMBIGUOUS`."""
    digits: int = 0
    scale: int = 0
    """The most digits before that mark, and after it."""
    date_format: str = ""
    """How its dates are written, where that is certain."""
    mostly: str = ""
    """What most cells are, even where `kind` is "string": "numbers", "dates" or empty."""

    @property
    def fits_a_float(self) -> bool:
        return self.digits + self.scale <= FLOAT_DIGITS


def describe_column(column: tabular.Column) -> ColumnInfo:
    notation = column.notation
    kind = "string" if column.rival else str(column.kind)
    info = ColumnInfo(column.name, kind, rewritten=bool(column.missing))
    info.sorts_as_text = list(column.periods) == sorted(column.periods)
    if isinstance(notation, tabular.Times):  # qsv has no type for them
        info.kind, info.sorts_as_text = "string", False
    elif isinstance(notation, tabular.Numbers):
        _describe_numbers(info, column, notation)
    elif isinstance(notation, tabular.Dates):
        _describe_dates(info, column, notation)
    if column.padded and info.kind != "string":
        info.rewritten = True
    return info


def _describe_numbers(info: ColumnInfo, column: tabular.Column, numbers: tabular.Numbers) -> None:
    info.mostly, info.sorts_as_text = "numbers", False
    info.digits, info.scale = numbers.digits, numbers.scale
    if column.rival or numbers.marked:
        info.decimal_mark = AMBIGUOUS if column.rival else numbers.decimal_separator
    if info.kind == "string":
        return
    info.is_local = not numbers.plain
    info.rewritten = info.rewritten or info.is_local
    if info.kind == "integer" and numbers.digits > INTEGER_DIGITS:
        info.kind = "string"


def _describe_dates(info: ColumnInfo, column: tabular.Column, dates: tabular.Dates) -> None:
    info.mostly, info.sorts_as_text = "dates", dates.days == ("%Y-%m-%d",)
    if not column.rival:
        info.date_format = dates.formats[0]
    if info.kind != "string":
        info.kind = "datetime" if dates.has_time else "date"
        info.rewritten = info.rewritten or dates.formats not in _ISO_FORMATS


def cell_formatter(column: tabular.Column, zoned: bool) -> Callable[[str], str]:
    info = describe_column(column)
    zone = "+00:00" if zoned and "%z" in info.date_format else ""

    @lru_cache(maxsize=1 << 16)
    def format_cell(cell: str) -> str:
        if cell in column.missing:
            return ""
        if info.kind == "string":
            return cell
        value = column.parse(cell)
        if value is None:  # the caller said to take it as empty
            return ""
        if isinstance(value, datetime) and info.kind == "datetime":
            return value.isoformat(" ") + zone
        if isinstance(value, datetime):
            return value.date().isoformat()
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, Decimal):
            return f"{value:f}"
        return cell

    return format_cell
