"""The tables that a workbook declares."""

from dataclasses import dataclass

from mcp_host_excel.areas import Area
from mcp_host_excel.formulas.table_columns import THIS_ROW, items_in
from mcp_host_excel.package.xml import Element
from mcp_host_excel.parts.text import unescaped


@dataclass(frozen=True)
class Table:
    sheet: str
    member: str
    root: Element

    @property
    def name(self) -> str:
        return self.root.get("displayName") or self.root.get("name", "")

    @property
    def area(self) -> Area:
        area = Area.parse(self.root.get("ref", ""))
        if area is None:
            raise ValueError(f"the table {self.name} has no range")
        return area

    @property
    def has_header(self) -> bool:
        return self.root.get("headerRowCount") != "0"

    @property
    def has_totals(self) -> bool:
        return self.root.get("totalsRowCount", "0") != "0"

    @property
    def body(self) -> Area:
        top, left, bottom, right = self.area
        return Area(top + self.has_header, left, bottom - self.has_totals, right)

    @property
    def columns(self) -> list[Element]:
        return self.root.findall("{*}tableColumns/{*}tableColumn")

    @property
    def column_names(self) -> list[str]:
        return [unescaped(column.get("name", "")) for column in self.columns]

    def select(self, brackets: str) -> tuple[Area, bool] | None:
        """The area that a reference names, and whether only the formula's own row of it."""
        rows, columns = items_in(brackets)
        names = [name.strip().casefold() for name in self.column_names]
        wanted = [column.strip().casefold() for column in columns]
        lacks_rows = (rows == {"#totals"} and not self.has_totals) or (
            rows == {"#headers"} and not self.has_header
        )
        if lacks_rows or not set(wanted) <= set(names):
            return None
        area, body = self.area, self.body
        spans = {
            "#all": (area.top, area.bottom),
            "#headers": (area.top, area.top),
            "#totals": (area.bottom, area.bottom),
        }
        edges = [edge for row in rows or {""} for edge in spans.get(row, (body.top, body.bottom))]
        places = [area.left + names.index(name) for name in wanted] or [area.left, area.right]
        return Area(min(edges), min(places), max(edges), max(places)), THIS_ROW in rows
