"""Numbers that qsv would round, or take as equal though they may be different codes."""

from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from functools import partial

from mcp_host import Cache, Context, tabular
from mcp_host.tabular import Use
from mcp_host_qsv.inputs.columns import FLOAT_DIGITS, INTEGER_DIGITS

_MOST_VALUES = 1_000_000


def too_long(
    table: tabular.Table,
    uses: Mapping[str, Use],
    declared: Collection[str],
    cache: Cache,
    context: Context,
) -> Iterator[tabular.Notice]:
    """For a command that computes. Declaring a column's type accepts what qsv makes of it."""
    for index, column in enumerate(table.columns):
        if column.name in declared or not _may_be_too_long(column, uses.get(column.name, Use(0))):
            continue
        find = partial(_too_long_cell, table, index, context)
        key = repr((index, column.notation))
        if cell := cache.value("qsv.too_long", table.plain_file, find, key=key):
            fact = f'"{column.name}" has numbers too long for qsv, such as {cell}'
            readings = (
                tabular.Reading("to round them", {"column_types": {column.name: "decimal"}}),
                tabular.Reading("to keep them as text", {"column_types": {column.name: "string"}}),
            )
            doubt = tabular.Doubt("too_long", fact, readings, hint="query_files is exact.")
            yield from table.worded([doubt])


def _may_be_too_long(column: tabular.Column, use: Use) -> bool:
    """Whole numbers are exact until their sum overflows, and past 18 digits they are text."""
    numbers = column.notation
    if not isinstance(numbers, tabular.Numbers) or not column.is_typed:
        return False
    if column.kind == "decimal":
        return Use.VALUE in use and numbers.digits + numbers.scale > FLOAT_DIGITS
    if Use.SUM in use:
        return numbers.digits > FLOAT_DIGITS
    return Use.ORDER in use and numbers.digits > INTEGER_DIGITS


def _too_long_cell(table: tabular.Table, index: int, context: Context) -> str:
    column = table.columns[index]
    for batch in table.batches(context.progress):
        for cell in (row[index] for row in batch.rows if len(row[index]) > FLOAT_DIGITS):
            value = column.parse(cell)
            if isinstance(value, Decimal) and (column.kind == "integer" or not is_a_float(value)):
                return cell
    return ""


def is_a_float(value: Decimal) -> bool:
    """Whether a float has all its digits, as it has those of 0.30000000000000004."""
    digits = len("".join(map(str, value.as_tuple().digits)).rstrip("0")) or 1
    return value in (Decimal(repr(float(value))), Decimal(f"{float(value):.{digits}g}"))


def merged_spellings(
    table: tabular.Table, uses: Mapping[str, Use], cache: Cache, context: Context
) -> Iterator[tabular.Notice]:
    for index, column in enumerate(table.columns):
        is_key = Use.KEY in uses.get(column.name, Use(0))
        if not is_key or column.one_spelling or column.kind != "decimal":
            continue
        find = partial(_two_spellings, table, index, context)
        key = repr((2, index, column.notation))
        if pair := cache.value("qsv.spellings", table.plain_file, find, key=key):
            yield table.wording.word(tabular.KeyCheck("", column).notice([*pair, 1]))


def _two_spellings(table: tabular.Table, index: int, context: Context) -> list[str]:
    column = table.columns[index]
    spellings: dict[Decimal, str] = {}
    for batch in table.batches(context.progress):
        for cell in dict.fromkeys(row[index].strip() for row in batch.rows):
            value = column.parse(cell)
            if (
                isinstance(value, Decimal)
                and value % 1
                and spellings.setdefault(value, cell) != cell
            ):
                return [spellings[value], cell]
        if len(spellings) > _MOST_VALUES:
            break
    return []
