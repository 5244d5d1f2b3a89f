"""What a column holds, and how its cells become values in Python and in DuckDB."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Literal

from mcp_host.errors import ToolError
from mcp_host.tabular.doubts import Doubt, Reading, Use
from mcp_host.tabular.notices import Notice
from mcp_host.tabular.sql import sql_text
from mcp_host.tabular.values.dates import Dates
from mcp_host.tabular.values.numbers import Numbers
from mcp_host.tabular.values.times import Times

Kind = Literal["string", "integer", "decimal", "boolean", "date", "time", "duration", "unknown"]


@dataclass(frozen=True)
class Booleans:
    digits: bool = False
    """1 and 0 count too. They do only in a column that was declared boolean."""
    sql_type = "BOOLEAN"

    def parse(self, cell: str) -> bool | None:
        return self._words.get(cell.strip().lower())

    def sql(self, text: str) -> str:
        cases = " ".join(f"WHEN '{word}' THEN {value}" for word, value in self._words.items())
        return f"CASE lower(trim({text})) {cases} END"

    @property
    def _words(self) -> dict[str, bool]:
        return {"true": True, "false": False} | ({"1": True, "0": False} if self.digits else {})


Notation = Numbers | Dates | Times | Booleans


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind = "string"
    """What every cell with a value is, unless it was declared. One other cell makes it string."""
    notation: Notation | None = None
    """How to read the values. A string column has one too if most of its cells fit it."""
    rival: Notation | None = None
    """Another notation that fits as well. An answer that differs under it is a guess."""
    unreadable_cells: int = 0
    """Cells with a value that `notation` cannot read."""
    example: str = ""
    """One of those, or else an ambiguous one."""
    missing: tuple[str, ...] = ()
    """Cells other than the empty one that stand for no value."""
    padded: bool = False
    """Some cell begins or ends with a space."""
    decomposed: bool = False
    """Some cell is not in Unicode's composed form."""
    notes: tuple[Notice, ...] = ()
    """What was inferred about the values and could surprise."""
    key_notes: tuple[Notice, ...] = ()
    """What matters only where the column is grouped, joined, filtered or validated."""
    cell_notes: tuple[Notice, ...] = ()
    """What matters even where the cells are only shown."""
    own_doubts: tuple[Doubt, ...] = ()
    """Those besides `rival`."""
    as_numbers: "Column | None" = None
    """For text whose every cell is a number, such as codes: what arithmetic takes it for."""
    periods: tuple[str, ...] = ()
    """In a column of text such as Q1 2024: each distinct cell, in the order of time."""
    has_some_values: bool = False
    """It is mostly text, but some cells are dates, or numbers with a point or a comma."""
    is_nested: bool = False
    """Its cells are lists or objects, as JSON text."""
    one_spelling: bool = True
    """No two different cells can have the same value, as 2013.1 and 2013.10 have."""

    @property
    def is_typed(self) -> bool:
        return self.notation is not None and self.kind != "string"

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        return (_ambiguity(self), *self.own_doubts) if self.rival else self.own_doubts

    def parse(self, cell: str) -> Decimal | datetime | timedelta | bool | str | None:
        """A cell's value under `notation`; None if it is missing or unreadable."""
        if not cell or cell in self.missing:
            return None
        return self.notation.parse(cell) if self.notation else cell

    def sql(self, text: str) -> str:
        """`parse` as a DuckDB expression over the VARCHAR expression `text`."""
        if isinstance(self.notation, Numbers) and self.notation.plain and not self.missing:
            return self.notation.sql(text)  # thousands of nullif take DuckDB long to plan
        present = self.sql_present(text)
        return self.notation.sql(present) if self.notation else present

    def sql_present(self, text: str) -> str:
        """The cell's text, or NULL where it is empty or missing."""
        if not self.missing:
            return f"nullif({text}, '')"
        absent = ", ".join(map(sql_text, ("", *self.missing)))
        return f"CASE WHEN {text} NOT IN ({absent}) THEN {text} END"

    def ambiguity(self) -> ToolError:
        """The error to raise when the answer depends on choosing between the two notations."""
        return ToolError(_ambiguity(self).notice())


def _ambiguity(column: Column) -> Doubt:
    name = column.name
    sample = "" if column.unreadable_cells else f" ({column.example})"
    if isinstance(column.notation, Dates) and isinstance(column.rival, Dates):
        fact = f'The dates in "{name}"{sample} are ambiguous'
        first, second = _date_order(name, column.notation), _date_order(name, column.rival)
    else:
        fact = f'The numbers in "{name}"{sample} are ambiguous'
        first = "if a point separates decimals", {"decimal_separator": "."}
        second = "if a comma does", {"decimal_separator": ","}
    readings = Reading(*first, is_current=True), Reading(*second, takes_rival=True)
    return Doubt("ambiguous", fact, readings, columns=(name,), use=Use.VALUE | Use.ORDER | Use.SUM)


def _date_order(name: str, dates: Dates) -> tuple[str, dict[str, Any]]:
    is_day_first = dates.days[-1].startswith("%d")
    formats = list(dates.formats) if len(dates.formats) > 1 else dates.formats[0]
    return "for day first" if is_day_first else "for month first", {"date_formats": {name: formats}}
