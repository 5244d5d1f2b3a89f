"""What edit_workbook is asked to do."""

from dataclasses import dataclass, field
from typing import Literal

from mcp_host.tabular import Value

Scalar = bool | int | float | str | None


@dataclass(frozen=True)
class Font:
    bold: bool | None = None
    italic: bool | None = None
    underline: bool | None = None
    strike: bool | None = None
    color: str | None = None
    size: float | None = None
    name: str | None = None


@dataclass(frozen=True)
class Operation:
    operation: Literal[
        "set", "clear", "insert_rows", "delete_rows", "insert_columns", "delete_columns", "sort",
        "format", "add_sheet", "rename_sheet", "delete_sheet",
    ]  # fmt: skip
    range: str | None = None
    values: list[list[Scalar]] | None = None
    formula: str | None = None
    table: str | None = None
    header: bool | None = None
    by: list[str] | None = None
    number_format: str | None = None
    font: Font | None = None
    fill: str | None = None
    alignment: Literal["left", "center", "right", "general"] | None = None
    wrap: bool | None = None
    border: Literal["thin", "medium", "thick", "double", "none"] | None = None
    width: float | None = None
    when: str | None = None
    name: str | None = None
    new_name: str | None = None


@dataclass(frozen=True)
class Pasted:
    """The table that a `set` names, already read."""

    names: list[str]
    rows: list[list[Value]]
    units: list[str] = field(default_factory=list)
