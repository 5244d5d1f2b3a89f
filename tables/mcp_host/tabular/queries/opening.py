"""Opening a table for arithmetic."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from mcp_host.tabular.options import DeclaredType, Options
from mcp_host.tabular.reports.totals import Label
from mcp_host.tabular.table import Table
from mcp_host.tabular.tables import Tables


def open_with_numbers(
    tables: Tables,
    reference: str,
    options: Options,
    numeric: Iterable[str],
    *,
    labels: Sequence[Label] = (),
    skip: Collection[Path] = (),
) -> Table:
    """As `Tables.open`, but text columns named in `numeric` give what numbers they hold."""
    table = tables.open(reference, options, labels=labels, skip=skip)
    declared = {table.layout.index(name) for name in options.column_types}
    wanted = [table.column(name) for name in numeric if table.layout.index(name) not in declared]
    texts = [column for column in wanted if column.kind == "string" and column.notation is None]
    if not texts:
        return table
    types: dict[str, DeclaredType] = {column.name: "decimal" for column in texts}
    as_numbers = replace(options, column_types=types | options.column_types)
    table = tables.open(reference, as_numbers, labels=labels, skip=skip)
    notes = [
        f'"{column.name}" has text such as "{column.example}"; its numbers were used.'
        for column in texts
        if column.example
    ]
    return replace(table, warnings=(*table.warnings, *notes))
