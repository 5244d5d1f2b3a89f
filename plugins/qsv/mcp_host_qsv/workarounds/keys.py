"""Columns that mislead where SQL groups, joins or tests them."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial

from mcp_host import Cache, Context, tabular
from mcp_host_qsv.inputs.columns import WORDING

_USES_KEYS = re.compile(r"(?i)\b(group|distinct|join|in|null)\b|=")
_MEASURES = re.compile(r"(?i)\b(sum|avg|min|max|median|stddev|variance)\s*\([^()]*\)")
_MOST_VALUES = 1_000_000


def about_keys(sql: str, table: tabular.Table, cache: Cache, context: Context) -> Iterator[str]:
    if not _USES_KEYS.search(sql):
        return
    rest = _MEASURES.sub("", sql)
    for index, column in enumerate(table.columns):
        if not re.search(rf"(?<!\w){re.escape(column.name)}(?!\w)", rest):
            continue
        yield from map(WORDING.word, column.key_notes)
        if column.one_spelling or column.kind not in ("integer", "decimal"):
            continue
        find = partial(_two_spellings, table, index, context)
        key = repr((index, column.notation))
        if pair := cache.value("qsv.spellings", table.plain_file, find, key=key):
            yield (
                f'In "{column.name}", "{pair[0]}" and "{pair[1]}" count as one number. If they are '
                'codes, read_options.column_types with "string" keeps them apart.'
            )


def _two_spellings(table: tabular.Table, index: int, context: Context) -> list[str]:
    column = table.columns[index]
    spellings: dict[Decimal, str] = {}
    for batch in table.batches(context.progress):
        for cell in dict.fromkeys(row[index].strip() for row in batch.rows):
            value = column.parse(cell)
            if isinstance(value, Decimal) and spellings.setdefault(value, cell) != cell:
                return [spellings[value], cell]
        if len(spellings) > _MOST_VALUES:
            break
    return []
