"""What a column holds, and how its cells become values in Python and in DuckDB."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Literal

from mcp_host.errors import ToolError
from mcp_host.tabular.notices import Notice
from mcp_host.tabular.sql import sql_text
from mcp_host.tabular.values.dates import Dates
from mcp_host.tabular.values.numbers import Numbers
from mcp_host.tabular.values.times import Times

Kind = Literal["string", "integer", "decimal", "boolean", "date", "time", "duration", "unknown"]

CELL_NOTES = ("error_cells", "formula_no_value", "formula_placeholder")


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

_NOUNS = {Numbers: "a number", Dates: "a date", Times: "a time", Booleans: "true or false"}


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
    key_notes: tuple[str, ...] = ()
    """What matters only where the column is grouped, joined, filtered or validated."""
    also_text: bool = False
    """SQL that uses it as text must get the cells' text, though the column has a type."""
    one_spelling: bool = True
    """No two different cells can have the same value, as 2013.1 and 2013.10 have."""

    @property
    def is_typed(self) -> bool:
        return self.notation is not None and self.kind != "string"

    @property
    def cell_notes(self) -> list[str]:
        """Those of `notes` that matter even where the cells are only shown."""
        return [note for note in self.notes if isinstance(note, Notice) and note.code in CELL_NOTES]

    @property
    def lookalike(self) -> str:
        """In a text column that looks like values, such as 9 kg, a cell that shows it."""
        return self.example if self.notation is None else ""

    def parse(self, cell: str) -> Decimal | datetime | timedelta | bool | str | None:
        """A cell's value under `notation`; None if it is missing or stray."""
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
        return ToolError(_describe_ambiguity(self))

    def order_notice(self) -> Notice:
        """For a `lookalike` column that was sorted or compared."""
        return Notice(
            "compared_as_text",
            f'"{self.name}" has cells such as "{self.example}" and was compared as text',
            "{options}.column_types or {options}.date_formats reads it as values.",
            column=self.name,
        )

    def strays_notice(self, consequence: str = "") -> Notice:
        """For a column with `strays`, and what became of them in this call."""
        noun = _NOUNS[type(self.notation)] if self.notation else "a value"
        fact = f'{self.strays:,} cell(s) of "{self.name}" are not {noun}, such as "{self.example}"'
        return Notice("strays", "; ".join(filter(None, [fact, consequence])), column=self.name)


def _describe_ambiguity(column: Column) -> Notice:
    sample = "" if column.strays else f" ({column.example})"
    if isinstance(column.notation, Dates) and isinstance(column.rival, Dates):
        readings = (column.notation.formats, column.rival.formats)
        return Notice(
            "ambiguous",
            f'The dates in "{column.name}"{sample} are ambiguous: they could be day first or month '
            "first",
            "Pass {options}.date_formats={choices}.",
            value=[{column.name: forms if len(forms) > 1 else forms[0]} for forms in readings],
            column=column.name,
        )
    return Notice(
        "ambiguous",
        f'The numbers in "{column.name}"{sample} are ambiguous: the mark could separate decimals '
        "or thousands",
        'Pass {options}.decimal_separator="." or ",".',
        column=column.name,
    )
