"""A table's columns as SQL, and refusing an answer that rests on a guess."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from mcp_host.errors import ToolError
from mcp_host.tabular.key_checks import KeyCheck
from mcp_host.tabular.notices import Notice
from mcp_host.tabular.queries.database import Database
from mcp_host.tabular.table import Table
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
        return self.column.sql_present(self.text if self.column.decomposed else self.cell)

    @property
    def value(self) -> str:
        """The number, date or boolean where the column has them; else `present`."""
        return self.column.sql(self.cell) if self.column.notation else self.present

    @property
    def key(self) -> str:
        """Equal for equal values: 1.1 and 1.10 are one number, but two versions."""
        return self.value if self.column.is_typed and not self.column.strays else self.present


class Fields:
    """Hands out fields, and notes what the caller should be told about the ones that were used."""

    def __init__(self, table: Table, *, use_alternatives: bool = False) -> None:
        self._table = table
        self._use_alternatives = use_alternatives
        self.ambiguous: list[Column] = []
        self.notices: list[str] = []
        self.keys: list[tuple[Field, str]] = []
        """The fields whose equal values count as one, each with the condition of its rows."""

    def get(self, name: str) -> Field:
        at = self._table.layout.index(name)
        column = self._table.columns[at]
        if column.rival:
            self.ambiguous.append(column)
            if self._use_alternatives:
                column = replace(column, notation=column.rival)
        self.notices += column.notes
        return Field(column, f"c{at}")

    def tested(self, name: str) -> Field:
        """A field that is filtered, grouped or validated."""
        field = self.get(name)
        self.notices += field.column.key_notes
        self.warn_if_padded(field)
        return field

    def key(self, name: str, rows: str = "true") -> Field:
        """A field by which `rows` are grouped or counted."""
        field = self.tested(name)
        self.keys.append((field, rows))
        return field

    def order_by(self, field: Field, direction: str, within: str = "") -> list[str]:
        """Values in order, then stray text, then empty cells. `within` aggregates the keys."""
        self.warn_of_strays(field, "they sort last")
        self.warn_if_text(field)
        self.warn_if_padded(field)
        keys = [field.value, field.present] if field.column.strays else [field.value]
        return [f"{within}({key}) {direction} NULLS LAST" for key in keys]

    def warn_if_padded(self, field: Field) -> None:
        column = field.column
        if column.padded and not column.notation:
            fact = (
                f'Some cells of "{column.name}" begin or end with a space, which counts when they '
                "are compared"
            )
            advice = "" if self._table.layout.origin else "{options}.trim_spaces=true ignores it."
            self.notices.append(Notice("padded", fact, advice, column=column.name))

    def warn_if_text(self, field: Field) -> None:
        """For a comparison in a text column whose cells look like numbers or dates."""
        if field.column.lookalike:
            self.notices.append(field.column.order_notice())

    def warn_of_strays(self, field: Field, consequence: str) -> None:
        if field.column.strays:
            self.notices.append(field.column.strays_notice(consequence))


def describe_missing(column: Column) -> list[Notice]:
    words = " or ".join(f'"{word}"' for word in column.missing[:5])
    if not (words and column.notation):
        return []
    return [Notice("missing", f'In "{column.name}", {words} means no value')]


def unambiguous(
    db: Database, table: Table, plan: Callable[[Fields], Queries]
) -> tuple[Queries, list[str]]:
    """The planned queries and their notices, provided that no other reading changes their rows."""
    fields = Fields(table)
    queries = plan(fields)
    if fields.ambiguous:
        try:
            others = plan(Fields(table, use_alternatives=True))
        except ToolError:
            raise fields.ambiguous[0].ambiguity() from None
        for query, other in zip(queries, others, strict=True):
            if query != other and _fingerprint(db, query) != _fingerprint(db, other):
                raise fields.ambiguous[0].ambiguity()
    for field, rows in dict.fromkeys(fields.keys):
        fields.notices += key_notices(db, table, "t", field, rows)
    return queries, fields.notices


def key_notices(
    db: Database, table: Table, view: str, field: Field, rows: str = "true"
) -> list[Notice]:
    """Spellings of this key that count as one, or that look as if they should, among `rows`."""
    check = KeyCheck.of(field.column, field.cell, view)
    found = db.remembered(table, check.sql) if check else []
    if found and rows != "true":
        check = KeyCheck.of(field.column, field.cell, f"{view} WHERE {rows}")
        found = db.run(check.sql) if check else []
    return [check.notice(row) for row in found if check]


def _fingerprint(db: Database, query: str) -> object:
    numbered = f"SELECT row_number() OVER (), CAST(result AS VARCHAR) FROM ({query}) result"
    return db.run(f"SELECT count(*), sum(hash(numbered)) FROM ({numbered}) numbered")
