"""Types and names for the commands that run on Polars or write SQL."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.inputs.columns import ColumnInfo

_TYPES = {"integer": "Int64", "decimal": "Float64", "boolean": "Boolean"}
_DATE_TYPES = {"date": "Date", "datetime": {"Datetime": ["Microseconds", None]}}


def polars_schemas(call: Call, tables: Sequence[Sequence[ColumnInfo]]) -> list[str]:
    """Types from the whole file. Polars would guess from its start, and turn 01234 into 1234."""
    types: dict[str, Any] = dict(_TYPES)
    if call.has("try_parsedates", "try_parse_dates", "asof"):
        types |= _DATE_TYPES
    if call.has("all_strings"):
        types = {}
    schemas = []
    for columns in tables:
        schema = {column.name: types.get(column.kind, "String") for column in columns}
        schemas.append(schema | _summed_as_decimals(call, columns))
    if call.command == "joinp":
        _match_key_types(call, *schemas)
    return [json.dumps({"fields": schema}) for schema in schemas]


def write_schema(table: Path, schema: str) -> None:
    for start in (table, table.with_suffix("")):  # qsv's help gives both names
        Path(f"{start}.pschema.json").write_text(schema)


def _summed_as_decimals(call: Call, columns: Sequence[ColumnInfo]) -> dict[str, Any]:
    if call.command != "pivotp" or call.text("agg") != "sum":
        return {}
    keys = [*call.text("on_cols").split(","), *call.text("index").split(",")]
    decimals = [column for column in columns if column.kind == "decimal" and column.fits_a_float]
    return {one.name: {"Decimal": [38, one.scale]} for one in decimals if one.name not in keys}


def _match_key_types(call: Call, left: dict[str, Any], right: dict[str, Any]) -> None:
    pairs = zip(call.text("columns1").split(","), call.text("columns2").split(","), strict=False)
    for one, other in pairs:
        if one in left and other in right and left[one] != right[other]:
            both_numbers = {str(left[one]), str(right[other])} == {"Int64", "Float64"}
            left[one] = right[other] = "Float64" if both_numbers else "String"


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
