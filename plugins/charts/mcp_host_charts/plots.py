"""What a chart shows, apart from how it looks."""

from dataclasses import dataclass, field
from typing import Any, Literal

Mark = Literal["bar", "line", "area", "point", "histogram", "heatmap", "box"]
Function = Literal["count", "sum", "mean", "minimum", "maximum", "median", "unique_count"]

NO_VALUE = "(empty)"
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


@dataclass
class Axis:
    title: str
    kind: Literal["category", "number", "time"] = "category"
    labels: list[str] = field(default_factory=list)
    """The categories, in order."""
    period: str = ""


@dataclass
class Plot:
    x: Axis
    y: Axis
    color: Axis | None = None
    rows: list[dict[str, Any]] = field(default_factory=list)
    """The plotted numbers under the table's own names, for the reply."""
    points: list[dict[str, Any]] = field(default_factory=list)
    """The same rows under `x`, `y` and `color`, so that no name is taken for an expression."""
    notices: list[str] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)
    """What is not drawn. The picture says it too."""
    is_additive: bool = False
    """Series may be stacked."""
    keeps_order: bool = False
    """The categories of x are periods or numbers."""

    def add(self, row: dict[str, Any], **point: Any) -> None:
        tip = "\n".join(f"{name}: {_readable(value)}" for name, value in row.items())
        self.rows.append(row)
        self.points.append({**point, "tip": tip})


def _readable(value: object) -> str:
    if value in ("", None):
        return NO_VALUE
    return f"{value:,}" if isinstance(value, int | float) else str(value)
