"""A table as a view, with the rows and values that every other plugin sees in it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from mcp_host import ToolError
from mcp_host.tabular import Column, Notice, Table, Wording
from mcp_host_duckdb.files.usage import Usage, mentions
from mcp_host_duckdb.queries import literal, quote


@dataclass
class View:
    name: str
    table: Table
    usage: Usage
    all_as_text: bool = False
    """Give the text of every column that `also_text`, since the query failed on their values."""
    sql_names: list[str] = field(init=False)

    def __post_init__(self) -> None:
        with self.wording.errors():
            self.sql_names = _sql_names(list(self.table.layout.columns), self.usage.spellings)

    @property
    def wording(self) -> Wording:
        return wording_for(self.name)

    def select(self) -> str:
        cells = [f"{self.value(at)} AS {quote(name)}" for at, name in enumerate(self.sql_names)]
        return f"SELECT {', '.join(cells)} FROM {self.table.sql_source()}"

    def is_typed(self, at: int) -> bool:
        column = self.table.columns[at]
        wants_text = self.all_as_text or mentions(self.usage.as_text, self.name, self.sql_names[at])
        return column.is_typed and not (column.also_text and wants_text)

    def has_text_to_give(self) -> bool:
        return any(self.table.columns[at].also_text and self.is_typed(at) for at in self.used())

    def value(self, at: int) -> str:
        column, cell = self.table.columns[at], f"c{at}"
        if not self.is_typed(at):
            return column.sql_present(cell) if column.missing else cell
        value = column.sql(cell)
        if column.rival is None:
            return value
        # DuckDB computes only the columns that a query uses, so no other query meets this error.
        other = column.rival.sql(column.sql_present(cell))
        as_text = Notice(
            "ambiguous",
            self.wording.word(column.ambiguity().args[0]).removesuffix("."),
            "To see the cells as text, pass {options}.column_types={value}.",
            value={column.name: "string"},
        )
        message = Wording(options=self.wording.options).word(as_text)
        agree = f"{value} IS NOT DISTINCT FROM {other}"
        return f"CASE WHEN {agree} THEN {value} ELSE error({literal(message)}) END"

    def used(self) -> list[int]:
        """The columns that the query names, or shows with a star."""
        shows_all = not self.usage.all_of.isdisjoint(["", self.name.lower()])
        named = self.usage.named
        return [
            at for at, n in enumerate(self.sql_names) if shows_all or mentions(named, self.name, n)
        ]

    def notices(self) -> list[str]:
        """Those that bear on this query."""
        found = [*self.table.warnings, *self._case_notices()]
        for at in self.used():
            found += self._column_notices(at)
        return [self.wording.word(notice) for notice in found]

    def _column_notices(self, at: int) -> Iterator[str]:
        column, usage = self.table.columns[at], self.usage
        place = (self.name, self.sql_names[at])
        if mentions(usage.tested | usage.keys, *place):
            yield from column.key_notes
        if column.lookalike and mentions(usage.ordered, *place):
            yield column.order_notice()
        if column.is_typed and not self.is_typed(at):
            yield from column.cell_notes
            yield from self._text_notices(column, place)
            return
        yield from column.notes if column.is_typed or not column.notation else column.cell_notes
        if column.strays:
            yield _strays_notice(column)
        if column.missing and column.notation:
            markers = ", ".join(f'"{marker}"' for marker in column.missing)
            yield Notice("missing", f'In "{column.name}", {markers} is read as NULL')

    def _text_notices(self, column: Column, place: tuple[str, str]) -> Iterator[Notice]:
        if self.all_as_text or mentions(self.usage.ordered | self.usage.added, *place):
            yield Notice(
                "compared_as_text",
                f'"{column.name}" is VARCHAR in this query, which uses it as text, so it sorts and '
                "compares as text",
                "{options}.column_types={value} gives it its type.",
                value={column.name: column.kind},
                column=column.name,
            )

    def _case_notices(self) -> Iterator[Notice]:
        for name, sql_name in zip(self.table.layout.columns, self.sql_names, strict=True):
            if name != sql_name:
                fact = (
                    f'"{name}" differs from another name only in case, which SQL ignores, so here '
                    f'it is called "{sql_name}"'
                )
                yield Notice("names_differ_in_case", fact)


def wording_for(table: str) -> Wording:
    return Wording(table, f"options.{table}")


def _strays_notice(column: Column) -> Notice:
    strays = f'{column.strays:,} cell(s) such as "{column.example}"'
    if column.is_typed:
        fact = f'In "{column.name}", {strays} are not of type {column.kind} and became NULL'
        return Notice("strays", fact, column=column.name)
    return Notice(
        "strays",
        f'"{column.name}" is VARCHAR, so it sorts and compares as text: {strays} do not fit '
        "the rest",
        "SQL casts round and misread local forms; instead declare its type in "
        "{options}.column_types, which makes those cells NULL.",
        column=column.name,
    )


def _sql_names(names: list[str], spellings: set[str]) -> list[str]:
    """Of names that differ only in case, the one that the query spells exactly keeps its name."""
    groups: dict[str, list[int]] = {}
    for at, name in enumerate(names):
        groups.setdefault(name.lower(), []).append(at)
    result, taken = list(names), set(groups)
    for folded, group in groups.items():
        if len(group) == 1:
            continue
        written = {spelling for spelling in spellings if spelling.lower() == folded}
        exact = [at for at in group if names[at] in written]
        if written and (len(written) > 1 or not exact):
            first, second = (names[at] for at in group[:2])
            fact = f'The columns "{first}" and "{second}" differ only in case, which SQL ignores'
            advice = "{options}.rename={value} tells them apart."
            raise ToolError(Notice("names", fact, advice, value={second: f"{second}_1"}))
        for at in set(group) - {(exact or group)[0]}:
            number = 1
            while f"{folded}_{number}" in taken:
                number += 1
            taken.add(f"{folded}_{number}")
            result[at] = f"{names[at]}_{number}"
    return result
