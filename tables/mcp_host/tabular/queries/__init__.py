"""Exact queries on a `Table`, so that every plugin that aggregates gives the same answer.

They run in DuckDB, which the extra `mcp-host-tables[queries]` brings.
"""

from mcp_host.tabular.queries.aggregates import Aggregate, Aggregation, Result, as_json
from mcp_host.tabular.queries.database import Database
from mcp_host.tabular.queries.engine import Engine
from mcp_host.tabular.queries.fields import (
    Field,
    Fields,
    describe_missing,
    key_notices,
    unambiguous,
)
from mcp_host.tabular.queries.opening import open_with_numbers
from mcp_host.tabular.queries.summaries import Grouping, Sort, Summary

__all__ = [
    "Aggregate",
    "Aggregation",
    "Database",
    "Engine",
    "Field",
    "Fields",
    "Grouping",
    "Result",
    "Sort",
    "Summary",
    "as_json",
    "describe_missing",
    "key_notices",
    "open_with_numbers",
    "unambiguous",
]
