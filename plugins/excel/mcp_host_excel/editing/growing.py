"""After rows are appended to a table, each range that took in all its rows takes them in too."""

from dataclasses import dataclass

from mcp_host_excel.areas import Area
from mcp_host_excel.computing.graph import Place
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.editing.ranges import DATA, RULES, remap_ranges
from mcp_host_excel.editing.rewriting import Holder, rewrite_formulas
from mcp_host_excel.formulas.formula import Operand
from mcp_host_excel.formulas.references import Reference


def grow_ranges(edit: Edit, sheet: str, body: Area, new: Area) -> None:
    """`body` is the table's rows so far, and `new` those right below."""
    growth = _Growth(sheet, body, new.bottom)
    rewrite_formulas(edit, growth.of_operand, recompute=True)
    remap_ranges(edit.document, sheet, growth.of_range)
    edit.formulas_changed()
    edit.pending.append(Place(sheet, new))


@dataclass(frozen=True)
class _Growth:
    sheet: str
    body: Area
    bottom: int

    def of_operand(self, operand: Operand, holder: Holder) -> Operand:
        if isinstance(operand, Reference) and self._grows(operand, holder):
            return operand.covering(operand.area._replace(bottom=self.bottom))
        return operand

    def of_range(self, area: Area, tag: str) -> list[Area]:
        with_header = self.body._replace(top=self.body.top - 1)
        holds_rows = (tag in DATA and area.overlap(with_header)) or (
            tag in RULES and area.overlap(self.body)
        )
        if holds_rows and self.body.bottom <= area.bottom < self.bottom:
            return [area._replace(bottom=self.bottom)]
        return [area]

    def _grows(self, reference: Reference, holder: Holder) -> bool:
        if not reference.is_on(self.sheet, holder.sheet):
            return False
        area, body = reference.area, self.body
        is_one_row = area.top == area.bottom and area.left < area.right
        ends_with_it = area.bottom == body.bottom and area.overlap(body)
        if not reference.is_range or is_one_row or not ends_with_it:
            return False
        cell = holder.cell if holder.sheet == self.sheet else None
        if cell and cell.row == self.bottom + 1:
            return True  # the total right below, even if it adds up only the last group
        is_running_total = cell and body.holds(cell) and not reference.rows[-1].is_fixed
        return area.top <= body.top and not is_running_total
