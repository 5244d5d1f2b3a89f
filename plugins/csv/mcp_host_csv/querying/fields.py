"""A table's columns as SQL, and refusing an answer that rests on a guess."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from mcp_host import ToolError, tabular
from mcp_host_csv.querying.database import Database

Queries = TypeVar("Queries", bound=tuple[str, ...])

_NOUNS = {"Numbers": "a number", "Dates": "a date", "Booleans": "true or false"}


@dataclass(frozen=True)
class Field:
    """One column in a query."""

    column: tabular.Column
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
    def is_typed(self) -> bool:
        return self.column.notation is not None and self.column.kind != "string"

    @property
    def key(self) -> str:
        """Equal for equal values: 1.1 and 1.10 are one number, but two versions."""
        return self.value if self.is_typed and not self.column.strays else self.present


class Fields:
    """Hands out fields, and notes what the caller should be told about the ones that were used."""

    def __init__(self, table: tabular.Table, *, use_alternatives: bool = False) -> None:
        self._table = table
        self._use_alternatives = use_alternatives
        self.ambiguous: list[tabular.Column] = []
        self.warnings: dict[str, None] = dict.fromkeys(table.warnings)

    def get(self, name: str) -> Field:
        at = self._table.layout.index(name)
        column = self._table.columns[at]
        if column.rival:
            self.ambiguous.append(column)
            column = replace(column, notation=column.rival) if self._use_alternatives else column
        if column.padded and not column.notation:
            self.warn(
                f'Some cells of "{column.name}" begin or end with a space, which counts when they '
                "are compared; options.trim_spaces=true ignores it."
            )
        for note in column.notes:
            self.warn(note)
        return Field(column, f"c{at}")

    def warn(self, warning: str) -> None:
        self.warnings[warning] = None

    def warn_if_text(self, field: Field) -> None:
        """For a comparison in a text column whose cells look like numbers or dates."""
        column = field.column
        if column.lookalike:
            self.warn(
                f'"{column.name}" has cells such as "{column.lookalike}" and was compared as text; '
                "options.column_types or options.date_formats reads it as values."
            )

    def warn_of_missing(self, column: tabular.Column) -> None:
        for note in describe_missing(column):
            self.warn(note)

    def warn_of_strays(self, field: Field, consequence: str) -> None:
        if field.column.strays:
            self.warn(f"{describe_strays(field.column)}; {consequence}.")


def describe_strays(column: tabular.Column) -> str:
    noun = _NOUNS[type(column.notation).__name__]
    return (
        f'{column.strays:,} cell(s) of "{column.name}" are not {noun}, such as "{column.example}"'
    )


def describe_missing(column: tabular.Column) -> list[str]:
    words = " or ".join(f'"{word}"' for word in column.missing[:5])
    return [f'In "{column.name}", {words} means no value.'] if words and column.notation else []


def unambiguous(
    db: Database, table: tabular.Table, plan: Callable[[Fields], Queries]
) -> tuple[Queries, list[str]]:
    """The planned queries and their warnings, provided that no other reading changes their rows."""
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
    return queries, list(fields.warnings)


def _fingerprint(db: Database, query: str) -> object:
    numbered = f"SELECT row_number() OVER (), CAST(result AS VARCHAR) FROM ({query}) result"
    return db.run(f"SELECT count(*), sum(hash(numbered)) FROM ({numbered}) numbered")
