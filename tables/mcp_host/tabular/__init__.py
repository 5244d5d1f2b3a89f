"""One reading of a table, so that every engine sees the same rows and the same values.

`Tables` is the door: `open` takes a reference to a file, a sheet or many files and gives a `Table`,
and `output` writes one. For delimited text alone, `detect` gives a `Layout` from the start of a
file, `batches` streams its rows, and `load` reads it whole. Every refusal is a `ToolError`.
"""

from mcp_host.tabular.delimited.blocks import TextBlock
from mcp_host.tabular.delimited.detection import detect
from mcp_host.tabular.delimited.dialects import Dialect
from mcp_host.tabular.delimited.encodings import Encoding, WrongEncodingError
from mcp_host.tabular.delimited.layout import Layout
from mcp_host.tabular.delimited.records import Batch, Record, batches, margins
from mcp_host.tabular.formats.drivers import (
    Cell,
    Code,
    DeclaredTable,
    Format,
    Grid,
    Nested,
    Part,
    Rows,
    Value,
    choose_part,
)
from mcp_host.tabular.formats.references import Source
from mcp_host.tabular.formats.registry import has_driver, table_suffixes
from mcp_host.tabular.key_checks import KeyCheck, repeated_key_notice
from mcp_host.tabular.notices import Notice, Wording, warnings
from mcp_host.tabular.options import Limits, Options
from mcp_host.tabular.reports.names import find_column
from mcp_host.tabular.reports.totals import Label, Total
from mcp_host.tabular.sql import sql_path, sql_strip, sql_text
from mcp_host.tabular.stacking import stacked_column
from mcp_host.tabular.table import Table, load
from mcp_host.tabular.tables import Tables
from mcp_host.tabular.values.columns import Booleans, Column, Kind, Notation
from mcp_host.tabular.values.dates import Dates
from mcp_host.tabular.values.numbers import Numbers
from mcp_host.tabular.values.periods import Period, periods_of
from mcp_host.tabular.values.times import Times
from mcp_host.tabular.writing.formulas import FormulaCounter, is_formula
from mcp_host.tabular.writing.output import Output, OutputFormat
from mcp_host.tabular.writing.text import Cells

__all__ = [
    "Batch",
    "Booleans",
    "Cell",
    "Cells",
    "Code",
    "Column",
    "Dates",
    "DeclaredTable",
    "Dialect",
    "Encoding",
    "Format",
    "FormulaCounter",
    "Grid",
    "KeyCheck",
    "Kind",
    "Label",
    "Layout",
    "Limits",
    "Nested",
    "Notation",
    "Notice",
    "Numbers",
    "Options",
    "Output",
    "OutputFormat",
    "Part",
    "Period",
    "Record",
    "Rows",
    "Source",
    "Table",
    "Tables",
    "TextBlock",
    "Times",
    "Total",
    "Value",
    "Wording",
    "WrongEncodingError",
    "batches",
    "choose_part",
    "detect",
    "find_column",
    "has_driver",
    "is_formula",
    "load",
    "margins",
    "periods_of",
    "repeated_key_notice",
    "sql_path",
    "sql_strip",
    "sql_text",
    "stacked_column",
    "table_suffixes",
    "warnings",
]
