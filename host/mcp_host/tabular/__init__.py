"""One reading of a delimited file, so that every engine sees the same rows and the same values.

`detect` looks at the start of a file and gives its `Layout`; `batches` then streams its rows.
`load` reads the whole file once, through the cache, and gives a `Table`: counts, the type of each
column, and a plain CSV that any engine reads alike. Python's `csv` defines what a row is.
Every refusal is a `ToolError`.
"""

from mcp_host.tabular.columns import Booleans, Column, Kind, Notation
from mcp_host.tabular.dates import Dates
from mcp_host.tabular.detection import detect
from mcp_host.tabular.dialects import Dialect
from mcp_host.tabular.encodings import Encoding, WrongEncodingError
from mcp_host.tabular.headers import find_column
from mcp_host.tabular.layout import Layout
from mcp_host.tabular.numbers import Numbers
from mcp_host.tabular.options import Limits, Options
from mcp_host.tabular.records import Batch, Record, batches, margins
from mcp_host.tabular.sql import sql_path, sql_text
from mcp_host.tabular.table import Table, load

__all__ = [
    "Batch",
    "Booleans",
    "Column",
    "Dates",
    "Dialect",
    "Encoding",
    "Kind",
    "Layout",
    "Limits",
    "Notation",
    "Numbers",
    "Options",
    "Record",
    "Table",
    "WrongEncodingError",
    "batches",
    "detect",
    "find_column",
    "load",
    "margins",
    "sql_path",
    "sql_text",
]
