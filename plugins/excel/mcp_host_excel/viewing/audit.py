"""What an auditor looks for first: a break in a run of like formulas, and a sum that is short."""

from collections.abc import Iterator

from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area, address, qualified
from mcp_host_excel.computing.graph import Graph, Node
from mcp_host_excel.formulas.references import Reference
from mcp_host_excel.number_formats import Shows, meaning
from mcp_host_excel.parts.runs import Run

_SUMS = {"SUM", "SUBTOTAL"}
_DOWN, _RIGHT = (1, 0), (0, 1)
_SHORTEST_RUN = 3

Direction = tuple[int, int]


def findings(graph: Graph, sheet: str) -> Iterator[str]:
    audit, seen = _Audit(graph, sheet), set()
    for node in graph.nodes(sheet):
        if node.run.kind:
            continue
        for cell, problem in (*audit.breaks(node), *audit.short_sums(node)):
            if cell not in seen:
                seen.add(cell)
                yield f"{qualified(sheet, Area.of(cell))} {problem}."


def _step(cell: Cell, direction: Direction, count: int = 1) -> Cell:
    return Cell(cell.row + direction[0] * count, cell.column + direction[1] * count)


class _Audit:
    def __init__(self, graph: Graph, sheet: str) -> None:
        self._graph, self._sheet = graph, sheet
        self._document = graph.document

    def breaks(self, node: Node) -> Iterator[tuple[Cell, str]]:
        run = node.run
        first = address(run.area.first)
        for cell in self._gaps(run) or self._odd_ends(run):
            other = self._run_at(cell)
            if other is None and self._holds_number(cell):
                yield cell, f"is a constant, among formulas like that in {first}"
            elif other and not other.is_like(run) and not _adds_up(other, run.area):
                yield cell, f"differs from the formulas around it, such as {first}"

    def short_sums(self, node: Node) -> Iterator[tuple[Cell, str]]:
        """Of a run only the first cell is judged, and a running total never."""
        own = node.run.area.first
        summed = [one for one, at in node.run.formula.operands if at.function in _SUMS]
        if len(summed) != 1 or not isinstance(summed[0], Reference) or not summed[0].is_range:
            return
        area, sheets = summed[0].area, self._graph.scope.sheets(summed[0].prefix, self._sheet)
        is_column = area.left == area.right
        is_in_line = (
            not is_column and area.top == area.bottom == own.row and sheets == [self._sheet]
        )
        if len(sheets) != 1 or not (is_in_line or (is_column and node.count == 1)):
            return
        heads_a_group = is_column and own.column == area.left and own.row == area.top - 1
        if heads_a_group and sheets == [self._sheet]:
            return
        direction, there = _DOWN if is_column else _RIGHT, _Audit(self._graph, sheets[0])
        for end, beyond in ((area.last, 1), (area.first, -1)):
            cell = _step(end, direction, beyond)
            is_own = there._sheet == self._sheet and cell == own
            if not is_own and there._belongs_with(cell, end, direction, beyond):
                yield own, f"adds up {area}, and leaves out the number in {address(cell)}"

    def _belongs_with(self, cell: Cell, end: Cell, direction: Direction, beyond: int) -> bool:
        """Whether a cell next to the end of a sum's range looks like one more of its kind."""
        formula, last = self._run_at(cell), self._run_at(end)
        if formula or last:
            return bool(formula and last and formula.is_like(last))
        stored = self._document.sheet(self._sheet)
        alike = {found.style if (found := stored.cell(one)) else None for one in (cell, end)}
        # Before the range, a number with nothing before it may be a header, such as a year.
        further = stored.cell(_step(cell, direction, beyond))
        is_header = beyond < 0 and (further is None or further.is_empty)
        must_look_alike = beyond < 0 or direction == _RIGHT
        return (
            self._holds_number(cell) and not is_header and (len(alike) == 1 or not must_look_alike)
        )

    def _gaps(self, run: Run) -> list[Cell]:
        """The one or two cells between a run and its continuation."""
        for direction in (_DOWN, _RIGHT)[: 1 + (run.area.size == 1)]:
            end = run.area.last
            for width in (1, 2):
                after = _step(end, direction, width + 1)
                outer = (_step(end, direction, -1), _step(after, direction))
                gap = [_step(end, direction, count) for count in range(1, width + 1)]
                goes_on = self._is_like(after, run) and any(self._is_like(c, run) for c in outer)
                if goes_on and all(self._is_other(cell, run) for cell in gap):
                    return gap
        return []

    def _odd_ends(self, run: Run) -> list[Cell]:
        """The cells above and below a long run, where the row has what the formula reads."""
        read = [
            one.area
            for one, _ in run.formula.operands
            if isinstance(one, Reference) and not one.prefix
        ]
        in_row = [area.left for area in read if area.top == area.bottom == run.area.top]
        if len(run.area.rows) < _SHORTEST_RUN or not in_row:
            return []
        ends = [_step(run.area.last, _DOWN)]
        if not any(run.area.left in area.columns for area in read):
            ends.append(_step(run.area.first, _DOWN, -1))
        return [
            end
            for end in ends
            if all(self._is_input(Cell(end.row, column), run.area.top) for column in in_row)
        ]

    def _is_input(self, cell: Cell, model_row: int) -> bool:
        formula, model = self._run_at(cell), self._run_at(Cell(model_row, cell.column))
        if formula:
            return bool(model and model.is_like(formula))
        further = self._document.value(self._sheet, _step(cell, _DOWN, -1))
        return self._holds_number(cell) and further is not None

    def _is_other(self, cell: Cell, run: Run) -> bool:
        is_filled = self._run_at(cell) or self._document.value(self._sheet, cell) is not None
        return bool(is_filled) and not self._is_like(cell, run)

    def _is_like(self, cell: Cell, run: Run) -> bool:
        other = self._run_at(cell)
        return other is not None and run.is_like(other)

    def _run_at(self, cell: Cell) -> Run | None:
        span = self._graph.formula_at(self._sheet, cell)
        return span.node.run if span else None

    def _holds_number(self, cell: Cell) -> bool:
        stored = self._document.sheet(self._sheet).cell(cell)
        if stored is None or type(self._document.raw(stored)) is not float:
            return False
        return meaning(self._document.styles.number_format(stored.style)).shows is not Shows.DATE


def _adds_up(other: Run, area: Area) -> bool:
    """A subtotal among the formulas is no break."""
    references = (one for one, _ in other.formula.operands if isinstance(one, Reference))
    return bool(other.formula.functions & _SUMS) and any(
        one.area.overlap(area) for one in references
    )
