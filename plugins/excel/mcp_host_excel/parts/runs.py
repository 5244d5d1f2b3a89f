"""A sheet's formulas as runs: cells below each other that one formula was filled down over."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area, column_number
from mcp_host_excel.formulas.formula import Formula, parse
from mcp_host_excel.parts import text
from mcp_host_excel.parts.sheet_xml import FORMULA, attributes_of, spelled

ARRAY, DATA_TABLE = "array", "dataTable"
DISTRUSTED = {"ca": "true"}
"""On a formula whose result we removed because the engine gets it wrong.

It tells Excel to compute the cell. Excel itself writes "1", so we know the mark for our own.
"""
_DISTRUSTED = spelled(DISTRUSTED)


@dataclass(eq=False)
class Run:
    area: Area
    """One column; for an array or a data table, all that its one formula fills."""
    text: str
    """That of its first cell."""
    has_results: bool
    kind: str = ""
    """ARRAY, DATA_TABLE or none."""
    spills: bool = False
    """An array whose size follows its result."""
    is_distrusted: bool = False

    @property
    def formula(self) -> Formula:
        return parse(self.text)

    def text_at(self, row: int) -> str:
        if self.kind or row == self.area.top:
            return self.text
        return self.formula.copied(row - self.area.top, 0)

    def texts_from(self, row: int) -> Iterator[str]:
        first = self.text_at(row)
        yield first
        yield from parse(first).filled_down()

    def is_like(self, other: "Run") -> bool:
        """Whether dragging one would give the other."""
        down, right = other.area.top - self.area.top, other.area.left - self.area.left
        return self.kind == other.kind and self.formula.copied(down, right) == other.text


@dataclass
class _Growing:
    run: Run
    bottom: int
    shared: bytes
    """The attributes of a cell that shares its formula."""
    below: Iterator[str] | None = None

    def takes(self, row: int, attributes: bytes, content: bytes, has_result: bool) -> bool:
        if row != self.bottom + 1 or has_result != self.run.has_results:
            return False
        if not has_result and (_DISTRUSTED in attributes) != self.run.is_distrusted:
            return False
        self.below = self.below or self.run.formula.filled_down()
        expected = next(self.below)
        return text.from_xml(content) == expected if content else attributes == self.shared


def find_runs(rows: Iterable[bytes], *, has_placeholders: bool) -> list[Run]:
    """Only the first formula of each run is parsed."""
    finder = _Finder()
    for xml in rows:
        if b"<f" in xml:
            for letters, row, tag, attributes, content, result in FORMULA.findall(xml):
                has_result = is_result(tag, result, has_placeholders)
                finder.add(letters, int(row), tag, attributes, content, has_result)
    return finder.finished()


def is_result(tag: bytes, stored: bytes, has_placeholders: bool) -> bool:
    """Whether what a formula's cell stores, such as `<v>5`, was computed."""
    value = stored.partition(b">")[2]
    if b't="inlineStr"' in tag:
        return True
    if has_placeholders:
        return value.strip() not in (b"", b"0", b"0.0")
    return bool(value.strip()) or (b't="str"' in tag and bool(stored))


class _Finder:
    def __init__(self) -> None:
        self._all: list[_Growing] = []
        self._last: dict[bytes, _Growing] = {}
        self._shared: dict[str, tuple[Cell, str]] = {}

    def add(
        self, letters: bytes, row: int, tag: bytes, of_formula: bytes, content: bytes, known: bool
    ) -> None:
        above = self._last.get(letters)
        is_ordinary = b"ref=" not in of_formula and b'"array"' not in of_formula
        if above and is_ordinary and above.takes(row, of_formula, content, known):
            above.bottom = row
            return
        cell, attributes = Cell(row, column_number(letters.decode())), attributes_of(of_formula)
        run, shared = Run(Area.of(cell), text.from_xml(content), known), b"-"
        run.is_distrusted = not known and _DISTRUSTED in of_formula
        if attributes.get("t") in (ARRAY, DATA_TABLE):
            run.kind, run.spills = attributes["t"], b' cm="' in tag
            run.area = Area.parse(attributes.get("ref", "")) or run.area
        elif attributes.get("t") == "shared":
            index = attributes.get("si", "")
            shared = b' t="shared" si="%b"/' % index.encode() if content else of_formula
            run.text = self._shared_text(index, cell, run.text)
        if run.text or run.kind:
            self._all.append(_Growing(run, run.area.bottom, shared))
            self._last.pop(letters, None)
            if not run.kind:
                self._last[letters] = self._all[-1]

    def finished(self) -> list[Run]:
        for growing in self._all:
            growing.run.area = growing.run.area._replace(bottom=growing.bottom)
        return [growing.run for growing in self._all]

    def _shared_text(self, index: str, cell: Cell, own: str) -> str:
        if own:
            self._shared[index] = cell, own
            return own
        first, formula = self._shared.get(index, (cell, ""))
        return parse(formula).copied(cell.row - first.row, cell.column - first.column)
