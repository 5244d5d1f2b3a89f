"""A table's columns as SQL, and asking where an answer would rest on a guess."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from mcp_host.errors import ToolError
from mcp_host.tabular.doubts import Use
from mcp_host.tabular.key_checks import KeyCheck
from mcp_host.tabular.notices import Notice
from mcp_host.tabular.queries.database import Database
from mcp_host.tabular.questions import ask_unless_settled
from mcp_host.tabular.sql import sql_text
from mcp_host.tabular.table import SOURCE_LINE, Table
from mcp_host.tabular.values.columns import Column

Queries = TypeVar("Queries", bound=tuple[str, ...])


@dataclass(frozen=True)
class Field:
    """One column in a query."""

    column: Column
    cell: str
    """SQL for its text, NULL where empty."""

    @property
    def text(self) -> str:
        """For comparing as text: never NULL, and with accents in one form."""
        text = f"coalesce({self.cell}, '')"
        return f"nfc_normalize({text})" if self.column.decomposed else text

    @property
    def present(self) -> str:
        """The text, or NULL where there is no value."""
        if not (self.column.missing or self.column.decomposed):
            return self.cell  # DuckDB plans thousands of nullif in quadratic time
        return self.column.sql_present(self.text if self.column.decomposed else self.cell)

    @property
    def value(self) -> str:
        """The number, date or boolean where the column has them; else `present`."""
        return self.column.sql(self.cell) if self.column.notation else self.present

    @property
    def key(self) -> str:
        """Equal for equal values: 1.1 and 1.10 are one number, but two versions."""
        is_read = self.column.is_typed and not self.column.unreadable_cells
        return self.value if is_read else self.present

    @property
    def order(self) -> str:
        """`value`, or for periods such as Q1 2024 their place in time."""
        if not self.column.periods:
            return self.value
        return f"TRY_CAST({self.cell} AS ENUM({', '.join(map(sql_text, self.column.periods))}))"


class Fields:
    """Hands out fields, and notes what the call does with each."""

    def __init__(self, table: Table, *, is_trial: bool = False) -> None:
        self.table = table
        self.is_trial = is_trial
        """The queries are only for comparing readings, so they should give just the answer."""
        self.uses: dict[str, Use] = {}
        self.notices: list[Notice | str] = []
        self.keys: list[tuple[Field, str]] = []
        """The fields whose equal values count as one, each with the condition of its rows."""
        self.has_source_line = False

    def get(self, name: str, use: Use = Use.VALUE) -> Field:
        column = self.table.column(name)
        if use == Use.SUM and column.as_numbers:
            column, use = column.as_numbers, Use.VALUE
        self.uses[column.name] = self.uses.get(column.name, Use(0)) | use
        self.has_source_line |= column is SOURCE_LINE
        return Field(column, f"c{self.table.index(name)}")

    def shown(self, name: str) -> Field:
        """A field whose cells are passed on as text."""
        return self.get(name, Use.SHOW)

    def number(self, name: str) -> Field:
        """A field that is taken for numbers."""
        return self.get(name, Use.SUM)

    def tested(self, name: str) -> Field:
        """A field that is filtered, grouped or validated."""
        return self.get(name, Use.KEY | Use.VALUE)

    def key(self, name: str, rows: str = "true") -> Field:
        """A field by which `rows` are grouped or counted."""
        field = self.tested(name)
        self.keys.append((field, rows))
        return field

    def order_by(self, field: Field, direction: str, within: str = "") -> list[str]:
        """Values in order, then other text, then empty cells. `within` aggregates the keys."""
        self.get(field.column.name, Use.ORDER)
        keys = [field.order, field.present] if field.column.unreadable_cells else [field.order]
        return [f"{within}({key}) {direction} NULLS LAST" for key in keys]


def unambiguous(
    db: Database, table: Table, plan: Callable[[Fields], Queries]
) -> tuple[Queries, list[Notice | str]]:
    """The planned queries of the view `t`, and the facts that bear on them.

    It raises a question if some other reading of the table would change their rows.
    """

    def answer(tables: Sequence[Table]) -> object:
        trial = Fields(tables[0], is_trial=True)
        queries = plan(trial)
        db.show(tables[0], "t", with_lines=trial.has_source_line)
        return [db.digest(query) for query in queries]

    fields = Fields(table)
    try:
        queries = plan(fields)
    except ToolError:  # another reading may suit the call
        ask_unless_settled([(table, fields.uses)], answer)
        raise
    db.show(table, "t", with_lines=fields.has_source_line)
    facts: list[Notice | str] = [*table.notices(fields.uses), *fields.notices]
    doubts: list[Notice] = []
    for field, rows in dict.fromkeys(fields.keys):
        found = key_notices(db, table, "t", field, rows)
        (doubts if field.column.is_typed else facts).extend(found)
    ask_unless_settled([(table, fields.uses)], answer, also=doubts)
    db.show(table, "t", with_lines=fields.has_source_line)
    return queries, facts


def key_notices(
    db: Database, table: Table, view: str, field: Field, rows: str = "true"
) -> list[Notice]:
    """Spellings of this key that count as one, or that look as if they should, among `rows`."""
    check = KeyCheck.of(field.column, field.cell, view)
    found = db.remembered(table, check.sql) if check else []
    if found and rows != "true":
        check = KeyCheck.of(field.column, field.cell, f"{view} WHERE {rows}")
        found = db.run(check.sql) if check else []
    return [table.wording.word(check.notice(row)) for row in found if check]
