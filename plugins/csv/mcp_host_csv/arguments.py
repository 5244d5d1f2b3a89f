"""Argument types that several tools share."""

import math
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field

from mcp_host import Brief, ToolError, tabular

Count = Annotated[int, Field(ge=0)]
Value = str | bool | int | float | None
"""What a caller may give for a cell."""
ColumnType = Literal["string", "integer", "decimal", "boolean", "date"]
ColumnTypes = Annotated[dict[str, ColumnType] | None, Brief("As in create_csv.")]
ReadOptions = Annotated[tabular.Options | None, Brief("As in inspect_csv.")]
FileOptions = Annotated[
    dict[str, tabular.Options] | None, Brief("Options for single inputs, by their path.")
]


def text_of(value: Value) -> str:
    if isinstance(value, float):
        if not math.isfinite(value):
            raise ToolError(f"{value} is not a number that a cell can hold. Pass it as text.")
        return f"{Decimal(repr(value)):f}"
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None else str(value)
