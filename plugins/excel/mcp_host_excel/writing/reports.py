"""What makes a sheet a report: a title, formats, totals and a chart."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Chart:
    type: Literal["column", "bar", "line", "area", "pie", "scatter"] = "column"
    x: str | None = None
    y: list[str] | None = None
    title: str | None = None


@dataclass(frozen=True)
class Report:
    table: str
    title: str | None = None
    formats: dict[str, str] = field(default_factory=dict)
    totals: bool | list[str] | dict[str, Literal["sum", "average", "count", "min", "max"]] = False
    chart: Chart | None = None
