"""What a file is: how it was read, what its columns hold, and what is wrong with it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NotRequired

from typing_extensions import TypedDict

from mcp_host import Context, tabular
from mcp_host.tabular.queries import (
    Aggregate,
    Aggregation,
    Database,
    Fields,
    as_json,
)
from mcp_host_csv.arguments import Count
from mcp_host_csv.inputs import Input, Inputs
from mcp_host_csv.rows import Row, as_row
from mcp_host_csv.tools.preview import records

_COMMONEST = 5
_MOST_WARNINGS = 30
_COLUMNS_AT_ONCE, _MOST_ROWS_HELD = 20, 200_000


class Metadata(TypedDict):
    file: str
    size_bytes: int
    encoding: str
    delimiter: str
    quotechar: str
    has_header: bool
    skip_rows: int
    columns: list[str]
    row_count: int
    malformed_rows: int
    malformed_lines: list[int]
    possible_types: dict[str, str]
    decimal_separator: str
    date_formats: dict[str, str]
    warnings: list[str]


class Inspection(Metadata):
    sheets: NotRequired[list[dict[str, Any]]]
    tables: NotRequired[list[dict[str, Any]]]
    files: NotRequired[list[str]]
    profile: NotRequired[dict[str, dict[str, Any]]]
    sample_rows: list[Row]


def inspect_csv(
    inputs: Inputs,
    context: Context,
    path: str,
    sample_rows: Count = 100,
    profile: bool = False,
    options: tabular.Options | None = None,
) -> Inspection:
    """Report how a table is read, its row count, each column's type, and a workbook's sheets.

    Args:
        path: Here and in every tool, a CSV, Excel, Parquet, JSON, SQLite, gz or zip file; a part of
            one (a.xlsx#Sheet, a.xlsx#Sheet!B3:F20, a.zip#b.csv, a.db#table, a.json#key); or a
            pattern (in/*.csv), whose matches are stacked.
        profile: Add each column's nulls, distinct count, range and commonest values.
        options: Overrides for what is detected; rarely needed. skip_rows counts the lines above
            the header. date_formats maps a column to strptime formats.
            A question gives the exact option for each reading.
    """
    size = inputs.page_size("sample_rows", sample_rows, 100)
    source = inputs.open(path, options, context)
    names = source.layout.columns
    sample = islice(records(source.table.batches(with_totals=True)), size)
    rows = [as_row(names, record.cells, source.options) for record in sample]
    inspection = Inspection(**_metadata(source), sample_rows=rows)  # type: ignore[typeddict-item]
    _add_parts(inspection, inputs.tables(context), source.table.sources)
    if profile and names:
        with inputs.engine.open(context, t=source.table) as db:
            inspection["profile"] = dict(_profiles(db, source))
    return inspection


def metadata(inputs: Inputs, context: Context, name: str) -> Metadata:
    """How a file is read, with its counts and column types."""
    return _metadata(inputs.open(name, None, context))


def schema(inputs: Inputs, context: Context, name: str) -> dict[str, Any]:
    """A file's columns and their types."""
    found = metadata(inputs, context, name)
    return {key: found[key] for key in ("file", "columns", "possible_types")}


def _add_parts(
    inspection: Inspection, tables: tabular.Tables, sources: Sequence[tabular.Source]
) -> None:
    """A workbook's sheets, a file's other tables, or a pattern's matches."""
    if sources[0].is_match:
        inspection["files"] = [source.name for source in sources]
        return
    for part in tables.parts(sources[0].name):
        entry = {key: value for key, value in vars(part).items() if value is not None}
        if part.kind == "sheet":
            del entry["kind"]
            inspection.setdefault("sheets", []).append(entry)
        else:
            inspection.setdefault("tables", []).append(entry)


def _metadata(source: Input) -> Metadata:
    table, layout = source.table, source.layout
    settled = {column.name: column.notation for column in table.columns if not column.rival}
    points = [
        n.decimal_separator for n in settled.values() if isinstance(n, tabular.Numbers) and n.marked
    ]
    notes = tabular.warnings([*table.doubts, *table.notices(table.using_all(tabular.Use.VALUE))])
    if len(notes) > _MOST_WARNINGS:
        notes[_MOST_WARNINGS:] = [f"And {len(notes) - _MOST_WARNINGS} more about other columns."]
    return Metadata(
        file=source.name,
        size_bytes=sum({one.file: one.identity.size for one in table.sources}.values()),
        encoding=layout.encoding.name,
        delimiter=layout.dialect.delimiter,
        quotechar=layout.dialect.quotechar,
        has_header=bool(layout.header),
        skip_rows=layout.rows_above_header,
        columns=list(layout.columns),
        row_count=table.row_count,
        malformed_rows=table.malformed_count,
        malformed_lines=[layout.source_line(line) for line, _ in table.malformed],
        possible_types={column.name: column.kind for column in table.columns},
        decimal_separator=source.options.decimal_separator or max(".,", key=points.count),
        date_formats={
            name: n.formats[-1] for name, n in settled.items() if isinstance(n, tabular.Dates)
        },
        warnings=notes,
    )


def _profiles(db: Database, source: Input) -> Iterator[tuple[str, dict[str, Any]]]:
    """A few columns at a time, since each query of `t` takes time for every column that it has."""
    names = source.layout.columns
    is_large = source.table.row_count > _MOST_ROWS_HELD
    for start in range(0, len(names), _COLUMNS_AT_ONCE):
        indexes = range(start, min(start + _COLUMNS_AT_ONCE, len(names)))
        cells = ", ".join(f"c{at}" for at in indexes)
        kind = "VIEW" if is_large else "TABLE"
        db.run(f"CREATE OR REPLACE TEMP {kind} part AS SELECT n, {cells} FROM t")
        yield from ((names[at], _profile(db, source, names[at])) for at in indexes)


def _profile(db: Database, source: Input, name: str) -> dict[str, Any]:
    fields = Fields(source.table)
    field = fields.get(name)
    low, high = (Aggregate.plan(Aggregation(f, name), fields) for f in ("minimum", "maximum"))
    [(nulls, *ends)] = db.run(
        f"SELECT count(*) - count({field.present}), {low.parts}, {high.parts} FROM part"
    )
    values = (
        f"SELECT min(n) AS first, count(*) AS times FROM part WHERE {field.present} IS NOT NULL "
        f"GROUP BY {field.key}"
    )
    db.run(f"CREATE OR REPLACE TEMP TABLE counts AS {values}")
    top = f"FROM counts ORDER BY times DESC, first LIMIT {_COMMONEST}"
    commonest = db.run(
        f"SELECT {field.cell}, times FROM part JOIN ({top}) ON n = first ORDER BY times DESC, n"
    )
    # No range is given where it would be a guess, or would put 9 kg above 100 kg.
    profile = {"nulls": nulls, "distinct": db.run("SELECT count(*) FROM counts")[0][0]}
    as_ordered = {name: tabular.Use.ORDER}
    if not any(doubt.is_met_by(as_ordered) for doubt in field.column.doubts):
        profile |= {
            "minimum": as_json(low.finish(ends[0])),
            "maximum": as_json(high.finish(ends[1])),
        }
    return profile | {"commonest": [{"value": cell, "count": times} for cell, times in commonest]}
