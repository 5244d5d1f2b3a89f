"""The operations of clean_csv, as steps that each change one column."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2s
from typing import Literal

from mcp_host import ToolError, tabular
from mcp_host.tabular.queries import describe_missing
from mcp_host_csv.arguments import text_of
from mcp_host_csv.editing import notations
from mcp_host_csv.editing.notations import Respelling
from mcp_host_csv.editing.values import ValueFormatter
from mcp_host_csv.inputs import Input
from mcp_host_csv.rows import require_distinct

Columns = list[Sequence[str]]

_SIMPLE: dict[str, Callable[[str], str]] = {
    "trim_whitespace": str.strip,
    "lowercase": str.lower,
    "uppercase": str.upper,
}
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
    is_number: bool = False
    respelling: Respelling | None = None


@dataclass
class Applied:
    columns: Columns
    keys: list[list[str]] = field(default_factory=list)
    """For each drop_duplicates, a digest of every row's key as it is at that point."""
    unreadable: list[tuple[int, int, str]] = field(default_factory=list)
    """The row, column and text of each cell that could not be normalized."""


class Plan:
    """The operations in order, for one pass through the file: fill_down remembers as it goes."""

    def __init__(
        self, operations: Sequence[Operation], source: Input, formatter: ValueFormatter
    ) -> None:
        self.names = list(source.layout.columns)
        self._source, self._formatter = source, formatter
        self._stages: list[Step | list[int]] = []
        for one in operations:
            self._add(one)
        self.steps = [stage for stage in self._stages if isinstance(stage, Step)]
        self.key_count = len(self._stages) - len(self.steps)
        self.fills_down = any(one.operation == "fill_down" for one in operations)

    def apply(self, columns: Columns, *, with_keys: bool = False) -> Applied:
        applied = Applied(list(columns))
        for stage in self._stages:
            if isinstance(stage, Step):
                cells = applied.columns[stage.at]
                applied.columns[stage.at] = list(map(stage.transform, cells))
                if stage.respelling:
                    rows = stage.respelling.unreadable(cells)
                    applied.unreadable += [(row, stage.at, cells[row]) for row in rows]
            elif with_keys:
                applied.keys.append(_digests([applied.columns[at] for at in stage]))
        return applied

    def _add(self, one: Operation) -> None:
        find = partial(tabular.find_column, names=self.names, file=self._source.name)
        indexes = list(dict.fromkeys(map(find, one.columns or self.names)))
        if one.value is None and one.operation in _NEED_A_VALUE:
            raise ToolError(f"{one.operation} needs a value.")
        if one.value is not None and one.operation not in (*_NEED_A_VALUE, *_NORMALIZED):
            raise ToolError(f"{one.operation} takes no value.")
        if one.operation == "drop_duplicates":
            self._stages.append(indexes)
        elif one.operation == "rename":
            if len(one.columns or ()) != 1 or not self._source.layout.header:
                raise ToolError("rename needs a header, and one column in columns.")
            self.names[indexes[0]] = text_of(one.value)
            require_distinct(self.names, "Column names")
        elif one.operation in _NORMALIZED:
            self._stages += self._normalizing(one, indexes)
        else:
            self._stages += [self._step(one, at) for at in indexes]

    def _normalizing(self, one: Operation, indexes: list[int]) -> Iterator[Step]:
        columns = list(self._source.table.columns)
        for step in self._stages:
            if isinstance(step, Step) and step.respelling:
                columns[step.at] = step.respelling.result
        of_kind = notations.dates if one.operation == "normalize_dates" else notations.numbers
        respellings, notices = of_kind(columns, indexes, text_of(one.value), self._source.layout)
        if not respellings:
            raise ToolError(
                f"{one.operation} found no such column in {self._source.name}. Name it in columns, "
                "and for unusual dates give options.date_formats."
            )
        self._formatter.warnings |= dict.fromkeys(notices)
        for at, respelling in respellings.items():
            yield Step(at, respelling.respell, respelling=respelling)

    def _step(self, one: Operation, at: int) -> Step:
        column = self._source.table.columns[at]
        if one.operation in _SIMPLE:
            return Step(at, _SIMPLE[one.operation])
        if one.operation == "fill_down":
            return Step(at, _filling_down())
        if one.operation == "replace" and not one.find:
            raise ToolError("replace needs find, the text to look for. For empty cells use fill.")
        if one.operation == "replace" and one.substring:
            find, part = one.find or "", text_of(one.value)
            return Step(at, lambda cell: cell.replace(find, part))
        text, is_number = self._formatter.text(at, one.value)
        if one.operation == "fill":
            self._formatter.warnings |= dict.fromkeys(describe_missing(column))
        old = {one.find} if one.operation == "replace" else {"", *column.missing}
        return Step(at, lambda cell: text if cell in old else cell, text, is_number)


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


def _digests(columns: Columns) -> list[str]:
    """128 bits for each row. Cells that hold the separator could run together, so they get repr."""
    rows = list(zip(*columns, strict=True))
    keys = list(map("\0".join, rows))
    if "".join(keys).count("\0") > len(rows) * (len(columns) - 1):
        for at, row in enumerate(rows):
            if any("\0" in cell for cell in row):
                keys[at] = "\0" * len(columns) + repr(row)
    return [blake2s(key).hexdigest()[:32] for key in map(str.encode, keys)]
