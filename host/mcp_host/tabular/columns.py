"""What a column holds, and how its cells become values in Python and in DuckDB."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal

from mcp_host.errors import ToolError
from mcp_host.tabular.dates import Dates
from mcp_host.tabular.numbers import Numbers
from mcp_host.tabular.sql import sql_text

Kind = Literal["string", "integer", "decimal", "boolean", "date", "unknown"]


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


Notation = Numbers | Dates | Booleans


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind = "string"
    """What every cell with a value is, unless it was declared. One stray cell makes it string."""
    notation: Notation | None = None
    """How to read the values. A string column has one too if most of its cells fit it."""
    rival: Notation | None = None
    """Another notation that fits as well. An answer that differs under it is a guess."""
    readable: int = 0
    """Cells that `notation` reads."""
    strays: int = 0
    """Cells with a value that `notation` cannot read."""
    example: str = ""
    """A stray cell, else an ambiguous one, else in text one that looks like a value."""
    missing: tuple[str, ...] = ()
    """Cells other than the empty one that stand for no value."""
    padded: bool = False
    """Some cell begins or ends with a space."""
    decomposed: bool = False
    """Some cell is not in Unicode's composed form."""
    notes: tuple[str, ...] = ()
    """What was inferred about the values and could surprise."""

    @property
    def lookalike(self) -> str:
        """In a text column that looks like values, such as 9:05, a cell that shows it."""
        return self.example if self.notation is None else ""

    def parse(self, cell: str) -> Decimal | datetime | bool | str | None:
        """A cell's value under `notation`; None if it is missing or stray."""
        if not cell or cell in self.missing:
            return None
        return self.notation.parse(cell) if self.notation else cell

    def sql(self, text: str) -> str:
        """`parse` as a DuckDB expression over the VARCHAR expression `text`."""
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
        return ToolError(_describe_ambiguity(self))


def _describe_ambiguity(column: Column) -> str:
    sample = "" if column.strays else f" ({column.example})"
    if isinstance(column.notation, Dates) and isinstance(column.rival, Dates):
        first, second = (
            f'{{"{column.name}": "{dates.formats[-1]}"}}'
            for dates in (column.notation, column.rival)
        )
        return (
            f'The dates in "{column.name}"{sample} are ambiguous: they could be day first or month '
            f"first. Pass options.date_formats={first} or {second}."
        )
    return (
        f'The numbers in "{column.name}"{sample} are ambiguous: the mark could separate decimals '
        'or thousands. Pass options.decimal_separator="." or ",".'
    )
