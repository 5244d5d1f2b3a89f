"""What a chart shows, apart from how it looks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from mcp_host.tabular import Notice
from mcp_host_charts.axes import Axis, Quantities, Slots

Mark = Literal["bar", "line", "area", "point", "histogram", "heatmap", "box"]
Function = Literal["count", "sum", "mean", "minimum", "maximum", "median", "unique_count"]

MOST_SERIES = 8
MOST_CATEGORIES = 50
MOST_POINTS = 5000


@dataclass(frozen=True)
class Request:
    mark: Mark
    x: str
    y: str | None
    aggregate: Function | None
    color: str | None

    @property
    def measured(self) -> str | None:
        """The column whose values are plotted, if rows are not just counted."""
        if self.mark == "histogram":
            return self.x
        if self.mark == "box":
            return self.y or self.x
        return self.color if self.mark == "heatmap" else self.y


class Point(NamedTuple):
    x: float
    values: tuple[Decimal, ...]
    """One, or the five of a box."""
    series: int
    """Its slot among the series, or among the rows of a heatmap."""
    tip: str


@dataclass
class Plot:
    x: Axis
    measure: Quantities
    series: Slots | None = None
    points: list[Point] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)
    """The plotted numbers under the table's own names, for the reply."""
    notices: list[Notice | str] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)
    """What is not drawn by itself. The picture says it too."""
    is_additive: bool = False
    """Series are stacked."""
    bar_width: float = 0.8
    """Along x."""

    def add(self, x: float, *values: Decimal, series: int = 0, tip: Mapping[str, str]) -> None:
        lines = (f"{name}: {text}" for name, text in tip.items())
        self.points.append(Point(x, values, series, "\n".join(lines)))
