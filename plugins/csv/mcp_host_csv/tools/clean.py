"""Tidying cells, renaming columns and dropping duplicate rows."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from mcp_host import Context, tabular
from mcp_host.tabular.queries import Database
from mcp_host_csv.arguments import ColumnTypes, ReadOptions
from mcp_host_csv.editing.edits import EditRequest, editing
from mcp_host_csv.editing.formulas import Policy
from mcp_host_csv.editing.matches import RowIndexes
from mcp_host_csv.editing.operations import Applied, Columns, Operation, Plan, types_to_read
from mcp_host_csv.editing.outputs import Written
from mcp_host_csv.editing.rewriting import Change
from mcp_host_csv.editing.values import ValueFormatter, with_types
from mcp_host_csv.inputs import Inputs
from mcp_host_csv.rows import malformed_indexes

_MOST_UNREADABLE = 20


class Unreadable(TypedDict):
    line: int
    column: str
    value: str


class Cleaned(Written):
    input_rows: int
    output_rows: int
    removed_duplicates: int
    changed_cells: int
    unreadable_cells: list[Unreadable]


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
        operations: columns defaults to all. fill puts value in empty cells, and fill_down the cell
            above; replace puts value for cells equal to find (or within them, with substring);
            rename makes it the name. normalize_dates writes ISO, or the strftime format in value;
            normalize_numbers turns $1,200.50 into 1200.50.
    """
    options, policy = with_types(options, column_types), spreadsheet_formula_policy
    options = replace(options, column_types={**types_to_read(operations), **options.column_types})
    request = EditRequest(path, "clean", output_file, dry_run, overwrite, policy, options)
    with editing(inputs, context, request) as edit, ExitStack() as stack:
        source, formatter = edit.source, edit.formatter
        plan = Plan(operations, source, formatter)
        cleaner = _Cleaner(plan, formatter, source.layout)
        if plan.key_count:
            db = stack.enter_context(inputs.engine.open(context))
            first_pass = Plan(operations, source, formatter)
            cleaner.find_duplicates(db, context, source.table, first_pass)
        pairs = enumerate(zip(source.layout.columns, plan.names, strict=True))
        renamed = {at: formatter.guard.protect(new, new) for at, (old, new) in pairs if new != old}
        trims_all = any(op.operation == "trim_whitespace" and not op.columns for op in operations)
        trim = trims_all and source.layout.dialect.trim_spaces
        respelt = {step.at: step.respelling for step in plan.steps if step.respelling}
        count = edit.apply(cleaner.edit, names=renamed, trim=trim, respelt=respelt)
    return Cleaned(
        input_rows=source.table.row_count,
        output_rows=count,
        removed_duplicates=source.table.row_count - count,
        changed_cells=cleaner.changed_cells,
        unreadable_cells=cleaner.unreadable,
        **edit.result(cleaner.notices()),
    )


@dataclass
class _Cleaner:
    plan: Plan
    formatter: ValueFormatter
    layout: tabular.Layout
    changed_cells: int = 0
    unreadable: list[Unreadable] = field(default_factory=list)
    _unreadable_count: int = 0
    _duplicates: RowIndexes = field(default_factory=lambda: RowIndexes(iter(())))
    _clean_blocks: set[int] = field(default_factory=set)
    """The first lines of blocks in which the search for duplicates saw nothing to change."""

    def find_duplicates(
        self, db: Database, context: Context, table: tabular.Table, plan: Plan
    ) -> None:
        """The keys go through disk, so memory stays flat."""
        file, start = db.scratch / "keys.csv", 0
        with file.open("w") as stream:
            for block in table.blocks(partial(context.progress, message="Finding duplicates")):
                if not block.row_count:
                    continue
                old = _columns(block.batch)
                new = plan.apply(old, with_keys=True)
                if new.columns == old and not new.unreadable and not plan.fills_down:
                    self._clean_blocks.add(block.line)
                numbers = map(str, range(start, start + block.row_count))
                lines = list(map(",".join, zip(numbers, *new.keys, strict=True)))
                for at in sorted(malformed_indexes(block.batch), reverse=True):
                    del lines[at]
                stream.write("\n".join([*lines, ""]))
                start += block.row_count
        self._duplicates = RowIndexes(_repeated_rows(db, tabular.sql_path(file), plan.key_count))

    def edit(self, start: int, block: tabular.TextBlock) -> dict[int, Change]:
        dropped = set(self._duplicates.within(start, block.row_count))
        changes: dict[int, dict[int, str]] = {}
        if self.plan.steps and block.row_count and block.line not in self._clean_blocks:
            changes = self._changes(block.batch, dropped | malformed_indexes(block.batch))
        return {**changes, **dict.fromkeys(dropped)}

    def notices(self) -> Iterator[str]:
        if self.unreadable:
            first = self.unreadable[0]
            yield (
                f"{self._unreadable_count:,} cell(s) could not be read and stay as they are, such "
                f'as "{first["value"]}" on line {first["line"]}. For other spellings of dates, '
                "options.date_formats takes a list."
            )

    def _changes(self, batch: tabular.Batch, untouched: set[int]) -> dict[int, dict[int, str]]:
        old = _columns(batch)
        new = self.plan.apply(old)
        self._note_unreadable(new, batch, untouched)
        changes: dict[int, dict[int, str]] = {}
        for at in {step.at for step in self.plan.steps if new.columns[step.at] != old[step.at]}:
            given = {step.value: step for step in self.plan.steps if step.at == at}
            is_respelt = any(step.respelling for step in self.plan.steps if step.at == at)
            for row, (before, after) in enumerate(zip(old[at], new.columns[at], strict=True)):
                if before != after and row not in untouched:
                    is_number = is_respelt or (after in given and given[after].is_number)
                    if after in given:
                        self.formatter.check(at, after)
                    changes.setdefault(row, {})[at] = self.formatter.guarded(at, after, is_number)
                    self.changed_cells += 1
        return changes

    def _note_unreadable(self, applied: Applied, batch: tabular.Batch, untouched: set[int]) -> None:
        found = sorted(cell for cell in applied.unreadable if cell[0] not in untouched)
        self._unreadable_count += len(found)
        for row, at, text in found[: _MOST_UNREADABLE - len(self.unreadable)]:
            line = self.layout.source_line(batch.row_lines[row])
            self.unreadable.append(
                Unreadable(line=line, column=self.plan.names[at], value=text[:80])
            )


def _columns(batch: tabular.Batch) -> Columns:
    return list(map(list, zip(*batch.rows, strict=True)))


def _repeated_rows(db: Database, file: str, key_count: int) -> Iterator[int]:
    """Their indexes in order, from a file of each row's index and keys."""
    names = [f"k{number}" for number in range(key_count)]
    columns = ", ".join(f"'{name}': 'UUID'" for name in names)  # any 128 bits
    db.run(
        f"CREATE TEMP TABLE keys AS FROM read_csv({file}, auto_detect=false, "
        f"header=false, hive_partitioning=false, columns={{'n': 'BIGINT', {columns}}})"
    )
    db.run("CREATE TEMP TABLE dropped (n BIGINT)")
    for name in names:
        left = "keys ANTI JOIN dropped USING (n)"
        repeats = f"QUALIFY n > min(n) OVER (PARTITION BY {name})"
        db.run(f"INSERT INTO dropped SELECT n FROM {left} {repeats}")
    return db.numbers("FROM dropped ORDER BY n")
