"""Making a new file from supplied rows."""

import codecs
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Annotated

from pydantic import Field

from mcp_host import Context, ToolError, tabular
from mcp_host_csv.arguments import ColumnType, ReadOptions, Value
from mcp_host_csv.editing.cells import CellWriter
from mcp_host_csv.editing.outputs import Counted, Output, output
from mcp_host_csv.editing.values import ValueFormatter, with_types
from mcp_host_csv.inputs import Inputs
from mcp_host_csv.rows import require_distinct

_MARKED = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}


def create_csv(
    inputs: Inputs,
    context: Context,
    output_file: str,
    columns: Annotated[list[str], Field(min_length=1)],
    rows: list[dict[str, Value]] | None = None,
    overwrite: bool = False,
    spreadsheet_formula_policy: tabular.Policy = "escape",
    column_types: dict[str, ColumnType] | None = None,
    options: ReadOptions = None,
) -> Counted:
    """Write a new file. Text that a spreadsheet would run as a formula is escaped by default.

    Args:
        column_types: Values must fit.
    """
    require_distinct(columns, "Column names")
    options = with_types(options, column_types)
    index = partial(tabular.find_column, names=columns, file=output_file)
    declared = {index(name): "date" for name in options.date_formats}
    declared |= {index(name): kind for name, kind in options.column_types.items()}
    described = [
        _column(name, declared.get(at, "string"), options) for at, name in enumerate(columns)
    ]
    policy = spreadsheet_formula_policy
    with output(inputs, context, output_file, overwrite=overwrite, policy=policy) as out:
        guard = out.guard(writes_text=bool(out.format.delimiter))
        formatter = ValueFormatter(described, index, declared, options, guard)
        table = [formatter.row(row) for row in rows or ()]
        out.check_rows(len(table))
        if out.format.delimiter:
            header = list(map(guard.protect, columns))
            _write_text(out, header, table, options, out.format.delimiter)
        else:
            for at in set(range(len(columns))) - set(declared):
                values = [value for row in rows or () for n, value in row.items() if index(n) == at]
                described[at] = _column(columns[at], _kind_of(values), options)
            for at, column in enumerate(described):
                described[at] = _with_formats_in_use(column, [row[at] for row in table])
            if policy == "preserve" and out.format.suffix == "xlsx":
                out.notices += _formulas_notice(table)
            out.table(tabular.Cells(described, [table]))
    return Counted(row_count=len(table), **out.result(guard.notices()))


def _write_text(
    out: Output, header: list[str], rows: list[list[str]], options: tabular.Options, usual: str
) -> None:
    """In the dialect and the encoding that the options give."""
    if len(header) > out.limits.max_columns:
        raise out.limits.refusal(f"{out.name} has {len(header):,} columns", "max_columns")
    escapechar = options.escapechar if options.escapechar != options.quotechar else None
    dialect = tabular.Dialect(
        options.delimiter or usual,
        options.quotechar,
        escapechar or None,
        options.doublequote,
        False,
    )
    writer = CellWriter(dialect, len(header))
    table = [header, *rows] if options.header_mode == "first_row" else rows
    lines = [writer.row(row, [False] * len(row)) + "\n" for row in table]
    if list(dialect.reader(lines)) != table:
        raise ToolError(f"{out.name} was not written: it would not read back. Check options.")
    if (
        longest := max(map(len, chain.from_iterable(table)), default=0)
    ) > out.limits.max_field_length:
        raise out.limits.refusal(f"A cell has {longest:,} characters", "max_field_length")
    name = options.encoding or "utf-8"
    codec = codecs.lookup(name).name
    mark = "\ufeff" if codec in _MARKED else ""
    with out.text(tabular.Encoding(name, _MARKED.get(codec, codec), mark)) as stream:
        stream.writelines(lines)


def _with_formats_in_use(column: tabular.Column, cells: list[str]) -> tabular.Column:
    """A column of plain dates must get neither a time nor a zone from formats that none has."""
    if not isinstance(column.notation, tabular.Dates):
        return column
    formats = column.notation.formats
    used = [form for form in formats if any(map(tabular.Dates((form,)).parse, set(cells) - {""}))]
    return replace(column, notation=tabular.Dates(tuple(used) or formats[-1:]))


def _formulas_notice(rows: list[list[str]]) -> Iterator[tabular.Notice]:
    if count := sum(cell.startswith("=") for row in rows for cell in row):
        fact = f"{count:,} cell(s) that begin with = are text in a workbook, whatever the policy"
        yield tabular.Notice("formulas", fact, "edit_workbook writes formulas.")


def _kind_of(values: list[Value]) -> str:
    """The type that JSON gave these values."""
    types = set(map(type, values)) - {type(None)}
    if types == {bool}:
        return "boolean"
    if types and types <= {int, float}:
        return "decimal" if float in types else "integer"
    return "string"


def _column(name: str, kind: str, options: tabular.Options) -> tabular.Column:
    numbers = tabular.Numbers(options.decimal_separator or ".")
    iso = (
        "%Y-%m-%d",
        *(f"%Y-%m-%d{gap}%H:%M{rest}" for gap in "T " for rest in ("", ":%S", ":%S%z")),
    )
    dates = tabular.Dates(tuple(options.formats_of(name)) or iso[::-1])
    notations: dict[str, tabular.Notation] = {
        "integer": numbers,
        "decimal": numbers,
        "date": dates,
        "time": tabular.Times(),
        "duration": tabular.Times(duration=True),
        "boolean": tabular.Booleans(digits=True),
    }
    return tabular.Column(name, kind, notations.get(kind))  # type: ignore[arg-type]
