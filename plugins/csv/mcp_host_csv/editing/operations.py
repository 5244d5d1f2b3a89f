"""The operations of clean_csv, as steps that each change one column."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

from mcp_host import ToolError, tabular
from mcp_host_csv.arguments import text_of
from mcp_host_csv.editing import notations
from mcp_host_csv.editing.notations import Respelling
from mcp_host_csv.editing.values import ValueFormatter
from mcp_host_csv.inputs import Input
from mcp_host_csv.rows import require_distinct

Columns = list[Sequence[str]]

_CASES: dict[str, Callable[[str], str]] = {"lowercase": str.lower, "uppercase": str.upper}
_NEED_A_VALUE = ("fill", "replace", "rename")
_NORMALIZED: dict[str, Literal["date", "decimal"]] = {
    "normalize_dates": "date",
    "normalize_numbers": "decimal",
}


@dataclass(frozen=True)
class Operation:
    operation: Literal[
        "trim_whitespace", "lowercase", "uppercase", "drop_duplicates", "fill", "replace", "rename",
        "normalize_dates", "normalize_numbers", "fill_down",
    ]  # fmt: skip
    columns: list[str] | None = None
    value: str | int | float | None = None
    find: str | None = None
    substring: bool = False


@dataclass(frozen=True)
class Step:
    at: int
    transform: Callable[[str], str]
    value: str | None = None
    """What it writes, if the caller gave that."""
    respelling: Respelling | None = None
    sql: Callable[[str], str] | None = None
    """`transform` on a DuckDB expression, where the engine can do exactly the same."""


class Key(NamedTuple):
    """The columns by which drop_duplicates compares rows."""

    columns: list[int]


@dataclass
class Applied:
    columns: Columns
    keys: list[Columns] = field(default_factory=list)
    """For each drop_duplicates, its columns as they are at that point."""
    unreadable: list[tuple[int, int, str]] = field(default_factory=list)
    """The row, column and text of each cell that could not be normalized."""

    def take(self, step: Step) -> None:
        cells = self.columns[step.at]
        self.columns[step.at] = list(map(step.transform, cells))
        if step.respelling:
            rows = step.respelling.unreadable(cells)
            self.unreadable += [(row, step.at, cells[row]) for row in rows]


class Plan:
    """The operations in order, for one pass through the file: fill_down remembers as it goes."""

    def __init__(
        self, operations: Sequence[Operation], source: Input, formatter: ValueFormatter
    ) -> None:
        self.names = list(source.layout.columns)
        self._source, self._formatter = source, formatter
        self.stages: list[list[Step] | Key] = []
        for one in operations:
            self._add(one)
        self.key_count = sum(isinstance(stage, Key) for stage in self.stages)
        self.fills_down = any(one.operation == "fill_down" for one in operations)

    @property
    def steps(self) -> list[Step]:
        return [step for stage in self.stages if not isinstance(stage, Key) for step in stage]

    def apply(self, columns: Columns) -> Applied:
        applied = Applied(list(columns))
        for stage in self.stages:
            if isinstance(stage, Key):
                applied.keys.append([applied.columns[at] for at in stage.columns])
            else:
                for step in stage:
                    applied.take(step)
        return applied

    def _add(self, one: Operation) -> None:
        find = partial(tabular.find_column, names=self.names, file=self._source.name)
        indexes = list(dict.fromkeys(map(find, one.columns or self.names)))
        if one.value is None and one.operation in _NEED_A_VALUE:
            raise ToolError(f"{one.operation} needs a value.")
        if one.value is not None and one.operation not in (*_NEED_A_VALUE, *_NORMALIZED):
            raise ToolError(f"{one.operation} takes no value.")
        if one.operation == "drop_duplicates":
            self.stages.append(Key(indexes))
        elif one.operation == "rename":
            if len(one.columns or ()) != 1 or not self._source.layout.header:
                raise ToolError("rename needs a header, and one column in columns.")
            self.names[indexes[0]] = text_of(one.value)
            require_distinct(self.names, "Column names")
        elif one.operation in _NORMALIZED:
            self.stages.append(list(self._normalizing(one, indexes)))
        else:
            self.stages.append([self._step(one, at) for at in indexes])

    def _normalizing(self, one: Operation, indexes: list[int]) -> Iterator[Step]:
        columns = list(self._source.table.columns)
        for step in self.steps:
            if step.respelling:
                columns[step.at] = step.respelling.result
        of_kind = notations.dates if one.operation == "normalize_dates" else notations.numbers
        respellings, notices = of_kind(columns, indexes, text_of(one.value), self._source.layout)
        if not respellings:
            raise ToolError(
                f"{one.operation} found no such column in {self._source.name}. Name it in columns, "
                "and for unusual dates give options.date_formats."
            )
        self._formatter.warnings += notices
        for at, respelling in respellings.items():
            yield Step(at, respelling.respell, respelling=respelling)

    def _step(self, one: Operation, at: int) -> Step:
        column = self._source.table.columns[at]
        if one.operation == "trim_whitespace":
            return Step(at, str.strip, sql=tabular.sql_strip)
        if one.operation in _CASES:
            return Step(at, _CASES[one.operation])
        if one.operation == "fill_down":
            return Step(at, _filling_down())
        if one.operation == "replace" and not one.find:
            raise ToolError("replace needs find, the text to look for. For empty cells use fill.")
        if one.operation == "replace" and one.substring:
            return _replacing_parts(at, one.find or "", text_of(one.value))
        text = self._formatter.text(at, one.value)
        if one.operation == "fill":
            about = self._source.table.notices({column.name: tabular.Use.VALUE})
            self._formatter.warnings += [notice for notice in about if notice.code == "missing"]
        old = {one.find or ""} if one.operation == "replace" else {"", *column.missing}
        return _replacing_cells(at, old, text)


def columns_of(rows: Sequence[Sequence[str]]) -> Columns:
    return list(map(list, zip(*rows, strict=True)))


def _replacing_parts(at: int, old: str, new: str) -> Step:
    return Step(
        at,
        lambda cell: cell.replace(old, new),
        sql=lambda cell: f"replace({cell}, {tabular.sql_text(old)}, {tabular.sql_text(new)})",
    )


def _replacing_cells(at: int, old: set[str], new: str) -> Step:
    listed = ", ".join(map(tabular.sql_text, old))
    return Step(
        at,
        lambda cell: new if cell in old else cell,
        new,
        sql=lambda cell: f"if({cell} IN ({listed}), {tabular.sql_text(new)}, {cell})",
    )


def types_to_read(operations: Sequence[Operation]) -> dict[str, Literal["date", "decimal"]]:
    """A column that is to be normalized is read as such, however many of its cells are not."""
    original_names: dict[str, str] = {}
    types: dict[str, Literal["date", "decimal"]] = {}
    for one in operations:
        names = [original_names.get(name, name) for name in one.columns or ()]
        if one.operation == "rename" and names:
            original_names[text_of(one.value)] = names[0]
        elif one.operation in _NORMALIZED:
            types |= dict.fromkeys(names, _NORMALIZED[one.operation])
    return types


def _filling_down() -> Callable[[str], str]:
    above = ""

    def fill(cell: str) -> str:
        nonlocal above
        if cell.strip():
            above = cell
        return above or cell

    return fill
