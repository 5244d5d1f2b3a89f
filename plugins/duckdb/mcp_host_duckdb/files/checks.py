"""Looking into a query's keys for what would mislead: spellings, and repeats that multiply rows."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

from mcp_host import ToolError
from mcp_host.tabular import Dates, KeyCheck, Notice, repeated_key_notice, sql_text
from mcp_host_duckdb.files.syntax import Name
from mcp_host_duckdb.files.usage import Usage
from mcp_host_duckdb.files.views import View
from mcp_host_duckdb.jobs import InputFile
from mcp_host_duckdb.queries import Query, quote

_SHORT_DATE = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d\d(?: .*)?")


@dataclass(frozen=True)
class Check:
    sql: str
    """It gives no row if all is well."""
    notice: Callable[[Sequence[Any]], Notice]
    asks: bool = False
    """What it finds is a doubt."""


def refuse_short_dates(query: Query, views: Sequence[View]) -> None:
    """DuckDB takes '25-01-24', as the file may write a date, for a day of the year 25."""
    texts = [*query.text.split("'")[1::2], *map(str, query.parameters)]
    used = (view.table.column(name) for view in views for name in view.uses())
    dates = [column for column in used if column.is_typed and isinstance(column.notation, Dates)]
    for text, column in product(filter(_SHORT_DATE.fullmatch, texts), dates):
        if day := column.parse(text):
            raise ToolError(f"\"{column.name}\" holds dates. Write '{text}' as '{day}'.")


def key_checks(view: View) -> Iterator[Check]:
    usage, source = view.usage, view.engine_table.sql_source()
    for at, column in enumerate(view.table.columns):
        names, rows = Name.all_for(view.name, view.sql_names[at]), source
        if usage.groups.isdisjoint(names):
            asked = [value for name, values in usage.equal_to if name in names for value in values]
            if not (asked and column.is_typed):
                continue
            wanted = ", ".join(f"TRY_CAST({sql_text(str(value))} AS DOUBLE)" for value in asked)
            rows += f" WHERE TRY_CAST({column.sql(f'c{at}')} AS DOUBLE) IN ({wanted})"
        if check := KeyCheck.of(column, f"c{at}", rows):
            yield Check(check.sql, partial(_worded, view, check), check.asks)


def _worded(view: View, check: KeyCheck, row: Sequence[Any]) -> Notice:
    return view.table.wording.word(check.notice(row))


def join_checks(
    usage: Usage, inputs: Sequence[InputFile], columns: dict[str, set[str]]
) -> Iterator[Check]:
    """`columns` has the lower-case names of each table's columns, where they are known."""
    names = {file.name.lower(): file.name for file in inputs}

    def table_of(column: Name) -> str:
        owners = [table for table, own in columns.items() if column.column in own]
        return column.table or (owners[0] if len(owners) == 1 else "")

    added = set(map(table_of, usage.added))
    for pairs in usage.joins:
        lefts, rights = zip(*pairs, strict=True)
        left, right = ({table_of(column) for column in side} for side in (lefts, rights))
        if len(left) > 1 or len(right) > 1 or left == right or not (left | right) <= names.keys():
            continue
        one, other = min(left), min(right)
        # Many rows for one are what a join is for, unless that one's numbers are then added up.
        if one in added or other not in added:
            yield _repeats(names[other], rights, names[one], lefts)
        if other in added:
            yield _repeats(names[one], lefts, names[other], rights)


def _repeats(table: str, keys: Sequence[Name], other: str, other_keys: Sequence[Name]) -> Check:
    own = [f"a.{quote(key.column)}" for key in keys]
    on = " AND ".join(f"{a} = b.{quote(b.column)}" for a, b in zip(own, other_keys, strict=True))
    sql = (
        f"SELECT concat_ws(', ', {', '.join(own)}), count(*) OVER () FROM {quote(table)} a "
        f"SEMI JOIN {quote(other)} b ON {on} GROUP BY {', '.join(own)} HAVING count(*) > 1 "
        "ORDER BY 1 LIMIT 1"
    )
    return Check(sql, lambda row: repeated_key_notice(table, other, *row))
