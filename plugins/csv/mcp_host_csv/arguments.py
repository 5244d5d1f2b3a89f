"""Argument types that several tools share."""

from typing import Annotated, Literal

from pydantic import Field

from mcp_host import Brief, tabular

Count = Annotated[int, Field(ge=0)]
Value = str | bool | int | float | None
"""What a caller may give for a cell."""
ColumnType = Literal["string", "integer", "decimal", "boolean", "date"]
ColumnTypes = Annotated[dict[str, ColumnType] | None, Brief("As in create_csv.")]
ReadOptions = Annotated[tabular.Options | None, Brief("As in inspect_csv.")]
