"""Tidying cells, renaming columns and dropping duplicate rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from typing import Annotated, Literal

from pydantic import Field

from mcp_host import Context, ToolError, tabular
from mcp_host_csv.arguments import ColumnTypes, ReadOptions, text_of
from mcp_host_csv.editing.edits import EditRequest, editing
from mcp_host_csv.editing.formulas import Policy
from mcp_host_csv.editing.matches import RowIndexes
from mcp_host_csv.editing.outputs import Written
from mcp_host_csv.editing.rewriting import Change
from mcp_host_csv.editing.values import ValueFormatter, with_types
from mcp_host_csv.inputs import Input, Inputs
from mcp_host_csv.querying.database import Database, open_database
from mcp_host_csv.querying.fields import describe_missing
from mcp_host_csv.rows import malformed_indexes, require_distinct

Columns = list[Sequence[str]]

_SIMPLE: dict[str, Callable[[str], str]] = {
    "trim_whitespace": str.strip,
    "lowercase": str.lower,
    "uppercase": str.upper,
}


@dataclass(frozen=True)
class Operation:
    operation: Literal[
        "trim_whitespace", "lowercase", "uppercase", "drop_duplicates", "fill", "replace", "rename"
    ]
    columns: list[str] | None = None
    value: str | int | float | None = None
    find: str | None = None
    substring: bool = False


class Cleaned(Written):
    input_rows: int
    output_rows: int
    removed_duplicates: int
    changed_cells: int


@dataclass(frozen=True)
class _Step:
    at: int
    transform: Callable[[str], str]
    value: str | None = None
    """What it writes, if the caller gave that."""
    is_number: bool = False


class _Operations:
    """The operations in order: steps that change one column, and keys that must not repeat."""

    def __init__(
        self, operations: Sequence[Operation], source: Input, formatter: ValueFormatter
    ) -> None:
        self.names = list(source.layout.columns)
        self.stages: list[_Step | list[int]] = []
        for one in operations:
            find = partial(tabular.find_column, names=self.names, file=source.name)
            indexes = list(dict.fromkeys(map(find, one.columns or self.names)))
            if (one.value is None) == (one.operation in ("fill", "replace", "rename")):
                raise ToolError(
                    f"{one.operation} {'needs a' if one.value is None else 'takes no'} value."
                )
            if one.operation == "drop_duplicates":
                self.stages.append(indexes)
            elif one.operation == "rename":
                if len(one.columns or ()) != 1 or not source.layout.header:
                    raise ToolError("rename needs a header, and one column in columns.")
                self.names[indexes[0]] = text_of(one.value)
                require_distinct(self.names, "Column names")
            else:
                self.stages += [_step(one, at, source, formatter) for at in indexes]
        self.steps = [stage for stage in self.stages if isinstance(stage, _Step)]
        self.key_count = len(self.stages) - len(self.steps)

    def apply(self, columns: Columns) -> Columns:
        columns = list(columns)
        for step in self.steps:
            columns[step.at] = list(map(step.transform, columns[step.at]))
        return columns

    def keys(self, columns: Columns) -> Iterator[list[str]]:
        """For each drop_duplicates, a digest of every row's key as it is at that point."""
        columns = list(columns)
        for stage in self.stages:
            if isinstance(stage, _Step):
                columns[stage.at] = list(map(stage.transform, columns[stage.at]))
            else:
                keys = map(repr, zip(*(columns[at] for at in stage), strict=True))
                yield [blake2b(key.encode(), digest_size=16).hexdigest() for key in keys]


def clean_csv(
    inputs: Inputs,
    context: Context,
    path: str,
    operations: Annotated[list[Operation], Field(min_length=1)],
    output_file: str | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
    spreadsheet_formula_policy: Policy = "escape",
    column_types: ColumnTypes = None,
    options: ReadOptions = None,
) -> Cleaned:
    """Apply operations in order to a copy, by default in output/. All other bytes stay.

    Args:
        operations: columns defaults to all. fill puts value in empty cells; replace puts it for
            cells equal to find (or within them, with substring); rename makes it the name.
    """
    options, policy = with_types(options, column_types), spreadsheet_formula_policy
    request = EditRequest(path, "clean", output_file, dry_run, overwrite, policy, options)
    with editing(inputs, context, request) as edit, ExitStack() as stack:
        source, formatter = edit.source, edit.formatter
        plan = _Operations(operations, source, formatter)
        duplicates = RowIndexes(iter(()))
        if plan.key_count:
            db = stack.enter_context(open_database(inputs, context))
            duplicates = RowIndexes(_duplicates(db, context, source, plan))
        cleaner = _Cleaner(plan, duplicates, formatter)
        pairs = enumerate(zip(source.layout.columns, plan.names, strict=True))
        renamed = {at: formatter.guard.protect(new, new) for at, (old, new) in pairs if new != old}
        trims_all = any(op.operation == "trim_whitespace" and not op.columns for op in operations)
        trim = trims_all and source.layout.dialect.trim_spaces
        count = edit.apply(cleaner.edit, names=renamed, trim=trim)
    return Cleaned(
        input_rows=source.table.row_count,
        output_rows=count,
        removed_duplicates=source.table.row_count - count,
        changed_cells=cleaner.changed_cells,
        **edit.result(),
    )


@dataclass
class _Cleaner:
    plan: _Operations
    duplicates: RowIndexes
    formatter: ValueFormatter
    changed_cells: int = 0

    def edit(self, start: int, block: tabular.TextBlock) -> dict[int, Change]:
        dropped = set(self.duplicates.within(start, block.row_count))
        changes: dict[int, dict[int, str]] = {}
        if self.plan.steps and block.row_count:
            changes = self._changes(block.batch, dropped | malformed_indexes(block.batch))
        return {**changes, **dict.fromkeys(dropped)}

    def _changes(self, batch: tabular.Batch, untouched: set[int]) -> dict[int, dict[int, str]]:
        old: Columns = list(zip(*batch.rows, strict=True))
        new = self.plan.apply(old)
        changes: dict[int, dict[int, str]] = {}
        for at in {step.at for step in self.plan.steps}:
            given = {step.value: step for step in self.plan.steps if step.at == at}
            for row, (before, after) in enumerate(zip(old[at], new[at], strict=True)):
                if before != after and row not in untouched:
                    is_number = after in given and given[after].is_number
                    if after in given:
                        self.formatter.check(at, after)
                    changes.setdefault(row, {})[at] = self.formatter.guarded(at, after, is_number)
                    self.changed_cells += 1
        return changes


def _step(one: Operation, at: int, source: Input, formatter: ValueFormatter) -> _Step:
    if one.operation in _SIMPLE:
        return _Step(at, _SIMPLE[one.operation])
    if one.operation == "replace" and not one.find:
        raise ToolError("replace needs find, the text to look for. For empty cells use fill.")
    if one.operation == "replace" and one.substring:
        find, part = one.find or "", text_of(one.value)
        return _Step(at, lambda cell: cell.replace(find, part))
    text, is_number = formatter.text(at, one.value)
    if one.operation == "fill":
        formatter.warnings |= dict.fromkeys(describe_missing(source.table.columns[at]))
    old = {one.find} if one.operation == "replace" else {"", *source.table.columns[at].missing}
    return _Step(at, lambda cell: text if cell in old else cell, text, is_number)


def _duplicates(db: Database, context: Context, source: Input, plan: _Operations) -> Iterator[int]:
    """The indexes of repeated rows, in order. The keys go through disk, so memory stays flat."""
    file, start = db.scratch / "keys.csv", 0
    with file.open("w") as stream:
        for batch in source.table.batches(partial(context.progress, message="Finding duplicates")):
            if batch.rows:
                keys = zip(*plan.keys(list(zip(*batch.rows, strict=True))), strict=True)
                untouched = malformed_indexes(batch)
                stream.writelines(
                    f"{start + at},{','.join(key)}\n"
                    for at, key in enumerate(keys)
                    if at not in untouched
                )
            start += len(batch.rows)
    names = [f"k{number}" for number in range(plan.key_count)]
    columns = ", ".join(f"'{name}': 'UUID'" for name in names)  # any 128 bits
    db.run(
        f"CREATE TEMP TABLE keys AS FROM read_csv({tabular.sql_path(file)}, auto_detect=false, "
        f"header=false, hive_partitioning=false, columns={{'n': 'BIGINT', {columns}}})"
    )
    db.run("CREATE TEMP TABLE dropped (n BIGINT)")
    for name in names:
        left = "keys ANTI JOIN dropped USING (n)"
        repeats = f"QUALIFY n > min(n) OVER (PARTITION BY {name})"
        db.run(f"INSERT INTO dropped SELECT n FROM {left} {repeats}")
    return db.numbers("FROM dropped ORDER BY n")
