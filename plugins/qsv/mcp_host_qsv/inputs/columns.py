"""What is known about a column's values, and how they are written for qsv."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache

from mcp_host import tabular
from mcp_host_qsv.inputs.notations import AMBIGUOUS

WORDING = tabular.Wording(options="read_options")
"""In the qsv tools, `options` are qsv's flags."""

_FLOAT_DIGITS, _INTEGER_DIGITS = 15, 18
_ISO_FORMATS = (("%Y-%m-%d",), ("%Y-%m-%d %H:%M:%S",))


@dataclass
class ColumnInfo:
    """What a command that computes must know about a column."""

    name: str
    kind: str
    """A `tabular.Kind`, or "datetime". It is "string" where values have no safe reading."""
    rewritten: bool
    """The typed copy spells its values differently."""
    lookalike: str
    """As in `tabular.Column`."""
    notes: list[str] = field(default_factory=list)
    ambiguity: str = ""
    """Why its numbers cannot be read without being told how."""
    decimal_mark: str = ""
    """The mark before its numbers' decimals, if any has a mark. It may be `AMBIGUOUS`."""
    scale: int = 0
    """The most digits after that mark."""
    date_format: str = ""
    """How its dates are written, where that is certain."""
    mostly: str = ""
    """What most cells are, even where `kind` is "string": "numbers", "dates" or empty."""


def describe_column(column: tabular.Column) -> ColumnInfo:
    if isinstance(column.notation, tabular.Times):  # qsv has no type for them
        example = column.notation.format(timedelta(hours=9, minutes=5))
        return ColumnInfo(column.name, "string", bool(column.missing), example)
    info = ColumnInfo(column.name, str(column.kind), bool(column.missing), column.lookalike)
    ambiguity = WORDING.word(column.ambiguity().args[0]) if column.rival else ""
    info.notes = [*map(WORDING.word, column.notes), *_decide_kind(info, column, ambiguity)]
    if column.padded and info.kind != "string":
        info.rewritten = True
    if isinstance(column.notation, tabular.Numbers):
        info.mostly = "numbers"
        info.scale = column.notation.scale
        info.ambiguity = ambiguity
        if ambiguity:
            info.decimal_mark = AMBIGUOUS
        elif column.notation.marked:
            info.decimal_mark = column.notation.decimal_separator
    elif isinstance(column.notation, tabular.Dates):
        info.mostly = "dates"
        if not ambiguity:
            info.date_format = column.notation.formats[0]
    return info


def _decide_kind(info: ColumnInfo, column: tabular.Column, ambiguity: str) -> list[str]:
    """Set the type that qsv will see, and return what the caller should be told of it."""
    notation = column.notation
    if column.strays:
        info.kind = "string"
        return [
            f'"{column.name}" counts as text, since {column.strays:,} of its cells '
            f'(such as "{column.example}") are not like the rest. If they mean "no value", '
            "list them in read_options.null_values."
        ]
    if ambiguity:
        info.kind = "string"
        return [f"{ambiguity} Its cells were passed on as they are."]
    if isinstance(notation, tabular.Dates):
        info.kind = "datetime" if notation.has_time else "date"
        info.rewritten = info.rewritten or notation.formats not in _ISO_FORMATS
    elif isinstance(notation, tabular.Numbers):
        info.rewritten = info.rewritten or not notation.plain
        if info.kind == "integer" and notation.digits > _INTEGER_DIGITS:
            info.kind = "string"
        if notation.digits + notation.scale > _FLOAT_DIGITS:
            return [f'"{column.name}" has over 15 digits: it may be rounded, or overflow.']
    return []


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
