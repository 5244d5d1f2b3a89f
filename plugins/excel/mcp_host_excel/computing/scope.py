"""What a formula reads, once its sheets, names and tables are looked up."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from mcp_host_excel.areas import MOST_ROWS, WHOLE_SHEET, Area, qualified, quoted
from mcp_host_excel.formulas.calls import ARRAY_START, Call, nested
from mcp_host_excel.formulas.formula import Argument, Formula, Name, Operand, TableReference, parse
from mcp_host_excel.formulas.references import Edge, Reference, is_external, sheets_in
from mcp_host_excel.formulas.table_columns import escaped
from mcp_host_excel.parts.document import DefinedName, Document
from mcp_host_excel.parts.runs import Run

_TAKE_ONLY_A_PLACE = ("ROW", "ROWS", "COLUMN", "COLUMNS")
_STRETCH_THEIR_LAST_RANGE = ("SUMIF", "AVERAGEIF", "LOOKUP")


class Source(NamedTuple):
    """Cells that each formula of a run reads. Its rows are those for the run's first cell."""

    sheet: str
    top: Edge
    bottom: Edge
    left: int
    right: int
    is_guess: bool = False
    """The formula decides as it runs which of these it reads."""
    is_place: bool = False
    """Only where they are matters, as in ROW(A1)."""

    @classmethod
    def fixed(cls, sheet: str, area: Area) -> "Source":
        return cls(sheet, Edge(area.top, True), Edge(area.bottom, True), area.left, area.right)

    def area(self, first: int = 0, last: int = 0) -> Area:
        """All that is read by the cells from `first` to `last` rows below the run's first."""
        rows = [edge.moved(by).number for edge in (self.top, self.bottom) for by in (first, last)]
        return Area(min(rows), self.left, min(max(rows), MOST_ROWS), self.right)

    def readers(self, area: Area, count: int) -> range:
        """Which of a run's `count` cells read some of these rows."""
        edges = (self.top, self.bottom)
        start = min(_first_reaching(edge, area.top, count) for edge in edges)
        stop = max(_first_reaching(edge, area.bottom + 1, count) for edge in edges)
        return range(start, stop)


def _first_reaching(edge: Edge, row: int, count: int) -> int:
    if edge.is_fixed:
        return 0 if edge.number >= row else count
    return min(count, max(0, row - edge.number))


@dataclass
class Needs:
    sources: list[Source] = field(default_factory=list)
    functions: set[str] = field(default_factory=set)
    """Its own, and those of the names that it uses."""
    names: set[str] = field(default_factory=set)
    """The defined names that it uses, in lower case."""
    is_linked: bool = False
    """It refers to another workbook."""
    has_relative_name: bool = False
    """One of its names counts from the cell that uses it."""


class Scope:
    def __init__(self, document: Document) -> None:
        self._worksheets = list(document.worksheets)
        self._places = {name.casefold(): at for at, name in enumerate(self._worksheets)}
        self._tables = {table.name.casefold(): table for table in document.tables()}
        self._names = {(n.sheet.casefold(), n.name.casefold()): n for n in document.names()}

    def needs(self, sheet: str, run: Run) -> Needs:
        needs = Needs()
        self._add(needs, run.formula, sheet, run, in_name=False)
        guessed = set()
        if "INDIRECT" in needs.functions:
            guessed = set(self._worksheets)
        elif needs.functions & {"OFFSET", ":"}:
            guessed = {source.sheet for source in needs.sources}
        needs.sources += map(_anywhere_in, sorted(guessed))
        needs.functions.discard(":")
        needs.sources = list(dict.fromkeys(needs.sources))
        return needs

    def sheets(self, prefix: str, own: str) -> list[str]:
        """Those that a prefix names. None, if it names one that does not exist."""
        places = [self._places.get(name.casefold()) for name in sheets_in(prefix) or [own]]
        known = [place for place in places if place is not None]
        return self._worksheets[min(known) : max(known) + 1] if known == places else []

    def defined(self, name: Name, sheet: str) -> DefinedName | None:
        owner, key = (sheets_in(name.prefix) or [sheet])[0].casefold(), name.name.casefold()
        return self._names.get((owner, key)) or self._names.get(("", key))

    def for_engine(self, sheet: str, run: Run) -> Run:
        """The run with addresses for its tables and named ranges: the engine misreads some."""

        def spelt_out(operand: Operand) -> Operand | str:
            if isinstance(operand, Reference) or is_external(operand.prefix):
                return operand
            if isinstance(operand, Name) and (defined := self.defined(operand, sheet)):
                return _plain_content(defined) or operand._replace(name=engine_name(defined))
            found = self._in_table(operand, sheet, run)
            if found is None or found.is_guess:
                return operand
            rows = found.top, found.bottom
            columns = Edge(found.left, True), Edge(found.right, True)
            corners = 1 if found.top == found.bottom and found.left == found.right else 2
            return Reference(f"{quoted(found.sheet)}!", rows[:corners], columns[:corners])

        if all(isinstance(operand, Reference) for operand, _ in run.formula.operands):
            return run
        return replace(run, text=run.formula.rewritten(spelt_out))

    def addresses(self, sheet: str) -> dict[str, str]:
        """Of each table, table column and named range, by how a formula on this sheet calls it."""
        found = {}
        for table in self._tables.values():
            items = ["#All", "#Data", "#Headers", "#Totals", *map(escaped, table.column_names)]
            for brackets in ["", *(f"[{item}]" for item in items)]:
                if selected := table.select(brackets):
                    found[(table.name + brackets).casefold()] = qualified(table.sheet, selected[0])
        for name in sorted(self._names.values(), key=lambda name: name.sheet):
            owners = [f"{name.sheet}!", f"'{name.sheet}'!"] if name.sheet else []
            owners += [""] if name.sheet in ("", sheet) else []
            if isinstance(cells := _plain_content(name), Reference):
                found |= {(owner + name.name).casefold(): str(cells) for owner in owners}
        return found

    def _add(self, needs: Needs, formula: Formula, sheet: str, run: Run, *, in_name: bool) -> None:
        if ":" in formula.symbols:
            needs.functions.add(":")
        for function in formula.functions:
            defined = self.defined(Name("", function), sheet)
            if defined and _is_function(defined):
                self._add_name(needs, Name("", function), sheet, run)
            else:
                needs.functions.add(function)
        needs.has_relative_name |= in_name and formula.is_relative
        shapes: dict[int, tuple[int, int]] = {}
        for operand, argument in formula.operands:
            known = len(needs.sources)
            if is_external(operand.prefix):
                needs.is_linked = True
            elif not (isinstance(operand, Name) and self._add_name(needs, operand, sheet, run)):
                is_place = argument.function in _TAKE_ONLY_A_PLACE and not argument.position
                picks = argument[:2] in (("INDEX", 0), ("OFFSET", 0))
                for source in self._sources(operand, sheet, run, in_name=in_name):
                    is_guess = source.is_guess or picks
                    needs.sources.append(source._replace(is_place=is_place, is_guess=is_guess))
            for source in needs.sources[known:]:
                if _is_stretched(source, argument, shapes):
                    needs.sources.append(_anywhere_in(source.sheet))

    def _add_name(self, needs: Needs, name: Name, sheet: str, run: Run) -> bool:
        """Return whether the workbook defines it."""
        defined = self.defined(name, sheet)
        if defined is None:
            return False
        key = f"{defined.sheet}!{defined.name}".casefold()
        if key not in needs.names:
            needs.names.add(key)
            self._add(needs, parse(defined.formula), sheet, run, in_name=True)
        return True

    def _sources(
        self, operand: Operand, sheet: str, run: Run, *, in_name: bool
    ) -> Iterator[Source]:
        if isinstance(operand, Reference):
            for name in self.sheets(operand.prefix, sheet):
                if in_name and not operand.is_fixed:  # it counts from the cell that uses the name
                    yield _anywhere_in(name)
                elif run.kind or not operand.rows:
                    yield Source.fixed(name, operand.area)
                else:
                    area = operand.area
                    yield Source(name, operand.rows[0], operand.rows[-1], area.left, area.right)
        elif source := self._in_table(operand, sheet, run):
            yield source

    def _in_table(self, reference: TableReference | Name, sheet: str, run: Run) -> Source | None:
        if isinstance(reference, Name):
            reference = TableReference("", reference.name, "[]")
        around = (t for t in self._tables.values() if t.sheet == sheet and t.area.overlap(run.area))
        table = (
            self._tables.get(reference.table.casefold()) if reference.table else next(around, None)
        )
        selected = table and table.select(reference.brackets)
        if not (table and selected):
            return None
        area, is_own_row = selected
        source, own_row = Source.fixed(table.sheet, area), Edge(run.area.top, False)
        if not is_own_row:
            return source
        if run.area.top in area.rows and run.area.bottom in area.rows:
            return source._replace(top=own_row, bottom=own_row)
        return source._replace(is_guess=True)  # some of the run lies outside the table


def engine_name(name: DefinedName) -> str:
    """The engine would take a name such as Date or Rate for the function too."""
    return name.name if _is_function(name) else f"{name.name}.name"


def _is_function(name: DefinedName) -> bool:
    return "LAMBDA" in parse(name.formula).functions


def _plain_content(name: DefinedName) -> Reference | str | None:
    """That of a name for a fixed range, or for an array such as {1,2}."""
    match nested(name.formula):
        case [Reference() as cells] if cells.is_fixed and cells.prefix:
            return cells
        case [Call() as array] if array.start == ARRAY_START:
            return name.formula
    return None


def _anywhere_in(sheet: str) -> Source:
    return Source.fixed(sheet, WHOLE_SHEET)._replace(is_guess=True)


def _is_stretched(source: Source, argument: Argument, shapes: dict[int, tuple[int, int]]) -> bool:
    """SUMIF(A1:A9,"x",B1) adds up B1:B9. `shapes` keeps that of each call's first range."""
    if argument.function not in _STRETCH_THEIR_LAST_RANGE:
        return False
    if argument.position == (argument.function == "LOOKUP"):
        shapes[argument.call] = source.area().shape
    return argument.position == 2 and shapes.get(argument.call) != source.area().shape
