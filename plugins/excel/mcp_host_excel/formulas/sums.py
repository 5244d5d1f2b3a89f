"""Telling a total by its formula."""

import re
from collections.abc import Iterator, Mapping

from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area

_CALL = r"(?:SUM\(|SUBTOTAL\(\d+[,;])([^()]+)\)"
_SUM = re.compile(rf"(?i)[=+ ]*(?:(?:ROUND|IFERROR)\()?{_CALL}(?: *\+ *{_CALL})*(?:[,;][^()]*\))?")

Addends = tuple[tuple[int, int], ...]
"""The first and last row of each range in a sum, counted from the sum's own row."""


def own_column_addends(formula: str, cell: Cell) -> Addends:
    """Empty unless it is a SUM or SUBTOTAL of other cells, all in this column of this sheet."""
    if not _SUM.fullmatch(formula):
        return ()
    arguments = re.split("[,;+]", ",".join(re.findall(f"(?i){_CALL}", formula)))
    addends = []
    for area in map(Area.parse, arguments):
        if area is None or not area.left == area.right == cell.column:
            return ()
        addends.append((area.top - cell.row, area.bottom - cell.row))
    return tuple(addends) if len(addends) > 1 or ":" in arguments[0] else ()


def totals_among(sums: Mapping[Cell, Addends]) -> Iterator[Cell]:
    """Those of the sums that are not filled down, as a running balance is."""
    for (row, column), addends in sums.items():
        around = [sums.get(Cell(row + step, column), ()) for step in range(-2, 3)]
        ends = [[last for _, last in other] for other in around]
        # A sum from a fixed row needs three in a row: a total may stand right below a subtotal.
        grows = any(ends[at] == ends[at + 1] == ends[at + 2] for at in range(3))
        if not grows and addends not in (around[1], around[3]):
            yield Cell(row, column)
