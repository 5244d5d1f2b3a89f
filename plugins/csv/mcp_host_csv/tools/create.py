"""Making a new file from supplied rows."""

import codecs
from dataclasses import replace
from functools import partial
from typing import Annotated

from pydantic import Field

from mcp_host import Context, tabular
from mcp_host_csv.arguments import ColumnType, ReadOptions, Value
from mcp_host_csv.editing.cells import CellWriter
from mcp_host_csv.editing.formulas import FormulaGuard, Policy
from mcp_host_csv.editing.outputs import Counted, output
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
    spreadsheet_formula_policy: Policy = "escape",
    column_types: dict[str, ColumnType] | None = None,
    options: ReadOptions = None,
) -> Counted:
    """Write a new file. Text that a spreadsheet would run as a formula is escaped by default.

    Args:
        column_types: Values must fit. Negative numbers in numeric columns are not escaped.
    """
    require_distinct(columns, "Column names")
    options, guard = with_types(options, column_types), FormulaGuard(spreadsheet_formula_policy)
    index = partial(tabular.find_column, names=columns, file=output_file)
    declared = {index(name): "date" for name in options.date_formats}
    declared |= {index(name): kind for name, kind in options.column_types.items()}
    described = [
        _column(name, declared.get(at, "string"), options) for at, name in enumerate(columns)
    ]
    formatter = ValueFormatter(described, index, declared, options, guard)
    has_header = options.header_mode == "first_row"
    table = [[guard.protect(name, name) for name in columns]] if has_header else []
    table += [formatter.row(row) for row in rows or ()]

    delimiter = options.delimiter or ("\t" if output_file.lower().endswith(".tsv") else ",")
    escapechar = options.escapechar if options.escapechar != options.quotechar else None
    writer = CellWriter(
        tabular.Dialect(
            delimiter, options.quotechar, escapechar or None, options.doublequote, False
        ),
        len(columns),
    )
    name = options.encoding or "utf-8"
    codec = codecs.lookup(name).name
    encoding = tabular.Encoding(
        name, _MARKED.get(codec, codec), "\ufeff" if codec in _MARKED else ""
    )
    with output(inputs, context, output_file, overwrite=overwrite) as out:
        with out.text(encoding) as stream:
            stream.writelines(writer.row(row, [False] * len(row)) + "\n" for row in table)
        assert out.draft
        exact_options = replace(
            options,
            encoding=name,
            delimiter=delimiter,
            escapechar=escapechar or "",
            trim_spaces=False,
            skip_rows=0,
            skip_footer_rows=0,
            column_names=columns,
        )
        out.verify(tabular.detect(out.draft, exact_options, inputs.limits), len(rows or ()))
    return Counted(row_count=len(rows or ()), **out.result(guard.warnings()))


def _column(name: str, kind: str, options: tabular.Options) -> tabular.Column:
    numbers = tabular.Numbers(options.decimal_separator or ".")
    iso = (
        "%Y-%m-%d",
        *(f"%Y-%m-%d{gap}%H:%M{rest}" for gap in "T " for rest in ("", ":%S", ":%S%z")),
    )
    dates = tabular.Dates(
        (options.date_formats[name],) if name in options.date_formats else iso[::-1]
    )
    notations: dict[str, tabular.Notation] = {
        "integer": numbers,
        "decimal": numbers,
        "date": dates,
        "boolean": tabular.Booleans(digits=True),
    }
    return tabular.Column(name, kind, notations.get(kind))  # type: ignore[arg-type]
