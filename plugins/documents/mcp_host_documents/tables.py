"""A document's tables, whatever its format: their names, and their cells as a sheet."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mcp_host import ToolError
from mcp_host.tabular import Cell, Grid, Limits, Notice, Rows, choose_part

_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_INVISIBLE = str.maketrans("", "", "\u00ad\u200b\u200e\u200f\ufeff")
_MOST_NAME_CHARACTERS, _MOST_DESCRIBED = 60, 10
_BYTES_OF_A_CELL = 8


@dataclass(slots=True)
class Span:
    """A cell. It starts in the row that holds it; `column` counts from 0."""

    text: str
    column: int
    columns: int = 1
    rows: int = 1


@dataclass
class Row:
    cells: list[Span]
    is_header: bool = False
    is_footer: bool = False
    is_hidden: bool = False


@dataclass
class Table:
    rows: list[Row]
    caption: str = ""
    notices: list[Notice] = field(default_factory=list)

    @property
    def width(self) -> int:
        """A title often spans more columns than there are."""
        return max((row.cells[-1].column + 1 for row in self.rows if row.cells), default=0)

    def texts(self) -> Iterator[str]:
        return (cell.text for row in self.rows for cell in row.cells if cell.text)

    def as_sheet(self, file: str, limits: Limits) -> Rows:
        width = self.width
        if width > limits.max_columns:
            raise ToolError(
                f"{file} has a table of {width:,} columns; the limit is {limits.max_columns:,}."
            )
        size, merged = _BYTES_OF_A_CELL * width * len(self.rows), []
        for number, row in enumerate(self.rows, start=1):
            for cell in row.cells:
                columns = min(cell.columns, width - cell.column)
                size += len(cell.text) * cell.rows * columns
                if cell.rows * columns > 1:
                    last = Cell(number + cell.rows - 1, cell.column + columns)
                    merged.append((Cell(number, cell.column + 1), last))
        limits.check_unpacked(file, size)
        grid = Grid(
            starts_with_header=self._has_one_header_row(width),
            merged=merged,
            hidden_rows=[n for n, row in enumerate(self.rows, start=1) if row.is_hidden],
            sum_rows=[n for n, row in enumerate(self.rows, start=1) if row.is_footer],
        )
        return Rows((_values(row, width) for row in self.rows), grid=grid, notices=self.notices)

    def _has_one_header_row(self, width: int) -> bool:
        first, *next_one = self.rows[:2]
        names_all = first.is_header and len(first.cells) == width
        return names_all and not any(row.is_header for row in next_one)


def _values(row: Row, width: int) -> list[str]:
    values = [""] * width
    for cell in row.cells:
        values[cell.column] = cell.text
    return values


def raised(text: str) -> str:
    """The footnote's mark in 120¹ must not make it 1201."""
    return text.translate(_RAISED)


def tidied(text: str) -> str:
    """With single spaces, and no empty lines, soft hyphens or marks of direction."""
    text = text.translate(_INVISIBLE)
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return "\n".join(filter(None, lines))


def named(tables: Sequence[Table]) -> dict[str, Table]:
    """By caption, or else by number. A single cell with text is a box, and no table."""
    found = [table for table in tables if len(list(table.texts())) > 1]
    captions = [" ".join(table.caption.split()) for table in found]
    counts = Counter(captions)
    by_name = {}
    for number, (table, caption) in enumerate(zip(found, captions, strict=True), start=1):
        is_fit = counts[caption] == 1 and 0 < len(caption) <= _MOST_NAME_CHARACTERS
        is_numbered = caption.removeprefix("Table ").isdigit()
        by_name[caption if is_fit and not is_numbered else f"Table {number}"] = table
    return by_name


def choose(file: str, part: str, tables: dict[str, Table]) -> Table:
    """Among several, none is the obvious one: a statement may go on in the next."""
    if part or len(tables) < 2:
        return tables[choose_part(file, part, list(tables))]
    longest = sorted(tables, key=lambda name: len(tables[name].rows), reverse=True)
    described = "; ".join(_describe(name, tables[name]) for name in longest[:_MOST_DESCRIBED])
    raise ToolError(
        f"{file} holds {len(tables):,} tables. Name one, as in {file}#{longest[0]}. "
        f"The longest: {described}."
    )


def _describe(name: str, table: Table) -> str:
    start = " | ".join(cell.text for cell in table.rows[0].cells)[:_MOST_NAME_CHARACTERS]
    return f'{name} has {len(table.rows):,} row(s), and begins "{start}"'
