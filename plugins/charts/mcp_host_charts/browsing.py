"""show_table."""

import json
from dataclasses import asdict
from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from mcp_host import Context, Host, Result, tabular
from mcp_host.tabular.queries import Engine, Fields
from mcp_host_charts.drawings import META_KEY
from mcp_host_charts.tools import ReadOptions

_ROWS_FOR_THE_MODEL, _COLUMNS_FOR_THE_MODEL = 5, 30
_PAGE_ROWS, _PAGE_CELLS = 100, 10_000
_MOST_COLUMNS, _CELL_CHARACTERS = 500, 200


class Shown(TypedDict):
    columns: list[str]
    rows: list[list[str]]
    row_count: int
    warnings: list[str]


def show_table(
    host: Host,
    engine: Engine,
    context: Context,
    path: str,
    sort: str | None = None,
    descending: bool = False,
    offset: Annotated[int, Field(ge=0)] = 0,
    options: ReadOptions = None,
) -> Result[Shown]:
    """Show the user a whole table, to sort and page through. You get only a few rows."""
    table = tabular.Tables(host, context).open(path, options)
    room = host.max_media_bytes
    columns = _fitting(list(map(_heading, table.columns[:_MOST_COLUMNS])), room // 2)
    size = max(1, min(_PAGE_ROWS, _PAGE_CELLS // max(1, len(columns))))
    fields = Fields(table)
    order = _order(fields, sort, "desc" if descending else "asc") if sort else []
    cells = ", ".join(f"coalesce(c{at}, '')" for at in range(len(columns)))
    window = f"LIMIT {size} OFFSET {min(offset, table.row_count)}"
    sql = f"SELECT [{cells}] FROM t ORDER BY {', '.join([*order, 'n'])} {window}"
    with engine.open_for_one_query(context, table) as db:
        db.show(table, "t", with_lines=fields.has_source_line)
        found = [row for (row,) in db.run(sql)]
    warnings = _warnings(table, fields)
    arguments = {"path": path, "descending": descending, "offset": offset}
    arguments |= {"sort": table.column(sort).name} if sort else {}
    arguments |= {"options": asdict(options)} if options else {}
    page = {
        "arguments": arguments,
        "columns": columns,
        "row_count": table.row_count,
        "warnings": [*warnings, *_about_columns("The table shows", len(columns), table)],
    }
    rows = _rows_within(found, room - _bytes(page) - 100)
    page |= {"rows": rows, "page_size": size if len(rows) == len(found) else len(rows)}
    names = [column["name"] for column in columns[:_COLUMNS_FOR_THE_MODEL]]
    shown = Shown(
        columns=names,
        rows=[row[: len(names)] for row in rows[:_ROWS_FOR_THE_MODEL]],
        row_count=table.row_count,
        warnings=[*warnings, *_about_columns("You get", len(names), table)],
    )
    return Result(shown, meta={META_KEY: page})


def _order(fields: Fields, name: str, direction: str) -> list[str]:
    """Text goes as in a phone book: adam, Émile, Zoe."""
    field = fields.get(name)
    order = fields.order_by(field, direction)
    if field.column.notation or field.column.periods:
        return order
    return [f"lower(strip_accents({field.present})) {direction} NULLS LAST", *order]


def _warnings(table: tabular.Table, fields: Fields) -> list[str]:
    uses = table.using_all(tabular.Use.SHOW) | fields.uses
    return tabular.warnings([*table.doubts, *table.notices(uses)])


def _heading(column: tabular.Column) -> dict[str, Any]:
    return {"name": column.name, "is_number": column.kind in ("integer", "decimal")}


def _about_columns(who: str, count: int, table: tabular.Table) -> list[str]:
    is_all = count == len(table.columns)
    return [] if is_all else [f"{who} {count:,} of the {len(table.columns):,} columns."]


def _rows_within(rows: list[list[str]], room: int) -> list[list[str]]:
    """As many as fit. If the first does not, its cells are cut shorter."""
    characters = _CELL_CHARACTERS
    while True:
        fitting = _fitting([[_cut(cell, characters) for cell in row] for row in rows], room)
        if _bytes(fitting) <= room or not characters:
            return fitting
        characters //= 2


def _fitting(items: list[Any], room: int) -> list[Any]:
    """At least one."""
    for count, item in enumerate(items):
        room -= _bytes(item) + 2
        if room < 0:
            return items[: max(1, count)]
    return items


def _cut(cell: str, characters: int) -> str:
    return cell if len(cell) <= characters else f"{cell[:characters]}…"


def _bytes(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode())
