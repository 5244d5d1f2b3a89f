"""Numbers that SQL would take as equal, though they may be different codes."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import partial

from mcp_host import Cache, Context, tabular

_MOST_VALUES = 1_000_000


def merged_spellings(
    table: tabular.Table, uses: Mapping[str, tabular.Use], cache: Cache, context: Context
) -> Iterator[tabular.Notice]:
    for index, column in enumerate(table.columns):
        is_key = tabular.Use.KEY in uses.get(column.name, tabular.Use(0))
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
