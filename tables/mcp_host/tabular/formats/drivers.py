"""What a format driver is given and gives back.

A driver is a subclass of `Format`, named by its suffix in the entry points `mcp_host.formats`.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from mcp_host.errors import ToolError, did_you_mean
from mcp_host.tabular.notices import Notice, listed
from mcp_host.tabular.options import Limits
from mcp_host.tabular.values.columns import Kind

Value = str | int | float | Decimal | bool | date | datetime | time | timedelta | None


class Code(str):
    """In a sheet, text that is meant as text however it looks, such as 00603."""


class Nested(str):
    """A list or an object, as JSON text."""


class Cell(NamedTuple):
    """A place in a sheet, counting from 1."""

    row: int
    column: int


@dataclass(frozen=True)
class Part:
    """One of the tables in a file, which a reference names after `#`."""

    name: str
    kind: str = "table"
    rows: int | None = None
    columns: int | None = None
    hidden: bool = False


class DeclaredTable(NamedTuple):
    """A table that a workbook declares. Its corners take in its header and its totals row."""

    name: str
    first: Cell
    last: Cell
    has_header: bool = True


@dataclass(kw_only=True)
class Grid:
    """What a sheet knows besides its values. Rows and columns are the sheet's own, from 1."""

    first: Cell = Cell(1, 1)  # noqa: RUF009 - a tuple
    """Where the first value is."""
    top_row: int = 1
    """The row from which `skip_rows` counts: the first of the sheet, or of a range."""
    starts_with_header: bool = False
    """The first row is known to be the header, as in a named table."""
    sheet: str = ""
    """As it stands before the `!` of a range. Without it, the sheet is taken to hold one table."""
    is_range: bool = False
    """The reference named these very cells, so they are one table."""
    tables: Sequence[DeclaredTable] = ()
    merged: Sequence[tuple[Cell, Cell]] = ()
    """The first and last cell of each merged range."""
    hidden_rows: Sequence[int] = ()
    sum_rows: Sequence[int] = ()
    """Rows that the file marks as totals: a table's totals row, or a SUM of its own column."""
    sum_columns: Mapping[int, Collection[int]] = field(default_factory=dict)
    """For each of those rows, the columns in which it is marked. Tables may stand side by side."""
    currencies: Mapping[Cell, str] = field(default_factory=dict)
    """The sign that each number's format shows, in the columns that have more than one."""
    shown_scaled: Mapping[int, int] = field(default_factory=dict)
    """The columns whose format shows thousands or millions, each with that factor."""
    uncomputed: Mapping[Cell, str] = field(default_factory=dict)
    """Formulas with no result that can be trusted, each with the cause. Their value is None."""
    error_cells: Sequence[Cell] = ()
    """The driver gives None as their value."""


@dataclass
class Rows:
    """A table's values. With `names` it is taken as it is; without, its header is looked for."""

    values: Iterable[Sequence[Value]]
    names: Sequence[str] | None = None
    kinds: Sequence[Kind] | None = None
    """Each column's type, where the values' own types do not tell it. A writer always gets it.

    With "unknown", a column's type is inferred from its text.
    """
    grid: Grid = field(default_factory=Grid)
    notices: list[Notice] = field(default_factory=list)
    """They are taken after the values, so a generator may still add to them."""
    row_count: int | None = None
    """Where the format knows it without reading the values."""
    units: Sequence[str] = ()
    """For a writer: each column's currency or "%", or "". A share of 12.5% comes as 0.125."""


class Format:
    """A file format. Raise `ToolError` with the cause for a file that cannot be read."""

    signatures: tuple[bytes, ...] = ()
    """How its files begin. One that begins otherwise goes by its content, whatever its name."""
    holds_many_tables = False
    mixes_types = False
    """A column may hold text among its numbers. Elsewhere such a column is written as text."""
    runs_in_worker = False
    """Its `parts` and `read` use native code, so they get a process that may crash or be killed."""
    is_finite = True
    """Every reading comes to an end, so one that a client gave up on is still finished."""
    version = 1
    """Raise it when `read` changes, so that the cache forgets."""

    def companions(self, path: Path) -> list[Path]:
        """Other files whose change also changes the table, such as a database's log."""
        return []

    def parts(self, path: Path, limits: Limits) -> list[Part]:
        """The tables that a reference can name. None, if a file is always one table."""
        return []

    def read(self, path: Path, part: str, limits: Limits) -> Rows:
        """`part` is what follows `#`, or "". `choose_part` handles the usual case."""
        raise NotImplementedError

    def write(self, path: Path, tables: Mapping[str, Rows]) -> None:
        """Optional. There is one table, unless `holds_many_tables`."""
        raise NotImplementedError


def choose_part(file: str, wanted: str, names: Sequence[str]) -> str:
    """The part of this name, in any case, or with no name the only one; else an error."""
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    if wanted in names:
        return wanted
    if len(alike) == 1 or (not wanted and len(names) == 1):
        return (alike or names)[0]
    if not names:
        raise ToolError(f"{file} holds no table.")
    problem = (
        f'has no "{wanted}".{did_you_mean(wanted, names)}' if wanted else "holds several tables."
    )
    raise ToolError(f"{file} {problem} Name one, as in {file}#{names[0]}: {listed(names, 30)}.")
