"""A table as a view, with the rows and values that every other plugin sees in it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from mcp_host import ToolError
from mcp_host.tabular import Notice, Numbers, Table, Tables, Use, Wording, sql_text
from mcp_host_duckdb.files.nested import nested_value
from mcp_host_duckdb.files.syntax import Name
from mcp_host_duckdb.files.usage import Usage
from mcp_host_duckdb.jobs import InputFile
from mcp_host_duckdb.queries import quote

SOURCE_LINE = "source_line"
# DuckDB multiplies two decimals of up to 18 digits within 18 digits, and wider ones within 38.
_MOST_NARROW_DIGITS = 9


@dataclass
class View:
    name: str
    table: Table
    usage: Usage
    tables: Tables
    sql_names: list[str] = field(init=False)

    def __post_init__(self) -> None:
        with self.table.wording.errors():
            self.sql_names = _sql_names(list(self.table.layout.columns), self.usage.spellings)

    @property
    def has_source_line(self) -> bool:
        """Whether the query asks for that column, and the table has none of its own."""
        is_named = any(name in self.usage.uses for name in Name.all_for(self.name, SOURCE_LINE))
        return is_named and self.table.index(SOURCE_LINE) == len(self.table.columns)

    @property
    def engine_table(self) -> Table:
        return self.tables.with_source_line(self.table) if self.has_source_line else self.table

    def for_worker(self) -> InputFile:
        cells = [f"{self._value(at)} AS {quote(name)}" for at, name in enumerate(self.sql_names)]
        if self.has_source_line:
            cells.append(f"CAST(c{len(cells)} AS BIGINT) AS {SOURCE_LINE}")
        table = self.engine_table
        select = f"SELECT {', '.join(cells)} FROM {table.sql_source()}"
        return InputFile(self.name, table.plain_file, select)

    def uses(self) -> dict[str, Use]:
        uses = {}
        for at, column in enumerate(self.table.columns):
            if use := self.usage.use_of(self.name, self.sql_names[at], at + 1):
                uses[column.name] = use
        return uses

    def notices(self) -> list[Notice]:
        """Those that bear on this query."""
        return [*self.table.notices(self.uses()), *map(self.table.wording.word, self._renamed())]

    def _value(self, at: int) -> str:
        column, cell = self.table.columns[at], f"c{at}"
        if column.is_nested:
            return nested_value(self.table, at, self.tables.host.cache)
        if not column.is_typed:
            text = column.sql_present(cell) if column.missing else cell
            if list(column.periods) == sorted(column.periods):
                return text
            return f"CAST({text} AS ENUM({', '.join(map(sql_text, column.periods))}))"
        numbers = column.notation
        if not (isinstance(numbers, Numbers) and numbers.sql_type.startswith("DECIMAL(18")):
            return column.sql(cell)
        width = 18 if numbers.digits + numbers.scale <= _MOST_NARROW_DIGITS else 38
        return f"CAST({column.sql(cell)} AS DECIMAL({width},{numbers.scale}))"

    def _renamed(self) -> Iterator[Notice]:
        for name, sql_name in zip(self.table.layout.columns, self.sql_names, strict=True):
            if name != sql_name:
                fact = (
                    f'"{name}" differs from another name only in case, which SQL ignores, so here '
                    f'it is called "{sql_name}"'
                )
                yield Notice("names_differ_in_case", fact)


def wording_for(table: str) -> Wording:
    return Wording(table, f"options.{table}")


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
