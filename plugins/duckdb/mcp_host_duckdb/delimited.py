"""A delimited file as a view, with the rows and values that every other plugin sees in it."""

import re

from mcp_host.tabular import Column, Table
from mcp_host_duckdb.queries import literal, quote

_ORDERING = re.compile(
    r"(?i)\b(order|between|(arg_?)?(min|max)(_by)?|least|greatest|median)\b|[<>]"
)


def select(table: Table, name: str) -> str:
    cells = []
    for index, column in enumerate(table.columns):
        value = _value(column, f"c{index}", name)
        cells.append(f"{value} AS {quote(column.name)}")
    return f"SELECT {', '.join(cells)} FROM {table.sql_source()}"


def notes(table: Table, query: str) -> list[str]:
    """How the file was read. The columns that the query names come first, in case of a cut."""
    named = [column for column in table.columns if _is_named(column, query)]
    found = list(table.warnings)
    for column in named:
        if column.lookalike and _ORDERING.search(query):
            found.append(
                f'"{column.name}" has cells such as "{column.lookalike}" and sorts and compares as '
                "text; options.column_types or options.date_formats reads it as values."
            )
    for column in dict.fromkeys([*named, *table.columns]):
        found += _column_notes(column)
    return found


def for_table(message: str, name: str) -> str:
    """A message about one file. The options that it names are under the table's name here."""
    return f"{name}: " + message.replace("options.", f"options.{name}.")


def _column_notes(column: Column) -> list[str]:
    found = list(column.notes) if _is_typed(column) else []
    strays = f'{column.strays:,} cell(s) such as "{column.example}"'
    if column.strays and _is_typed(column):
        found.append(f'In "{column.name}", {strays} are not of type {column.kind} and became NULL.')
    elif column.strays:
        found.append(
            f'"{column.name}" is VARCHAR, so it sorts and compares as text: {strays} do not fit '
            "the rest. SQL casts round and misread local forms; instead declare its type in "
            "options.column_types, which makes those cells NULL."
        )
    if column.missing:
        markers = ", ".join(f'"{marker}"' for marker in column.missing)
        found.append(f'In "{column.name}", {markers} is read as NULL.')
    return found


def _is_named(column: Column, query: str) -> bool:
    name, text = column.name.casefold(), query.casefold()
    return name in text and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def _is_typed(column: Column) -> bool:
    return column.kind not in ("string", "unknown")


def _value(column: Column, cell: str, table: str) -> str:
    if not _is_typed(column):
        return column.sql_present(cell)
    value = column.sql(cell)
    if column.rival is None:
        return value
    # DuckDB computes only the columns that a query uses, so no other query meets this error.
    other = column.rival.sql(column.sql_present(cell))
    as_text = f'options.column_types={{"{column.name}": "string"}}'
    message = for_table(f"{column.ambiguity()} To see the cells as text, pass {as_text}.", table)
    agree = f"{value} IS NOT DISTINCT FROM {other}"
    return f"CASE WHEN {agree} THEN {value} ELSE error({literal(message)}) END"
