"""Tidying cells, renaming columns and dropping duplicate rows."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from mcp_host import Context, tabular
from mcp_host_csv.arguments import ColumnTypes, ReadOptions
from mcp_host_csv.editing.edits import EditRequest, editing
from mcp_host_csv.editing.first_pass import FirstPass, pass_in_engine, pass_in_python, suits_engine
from mcp_host_csv.editing.matches import RowIndexes
from mcp_host_csv.editing.operations import Operation, Plan, columns_of, types_to_read
from mcp_host_csv.editing.outputs import Written
from mcp_host_csv.editing.rewriting import Change
from mcp_host_csv.editing.values import ValueFormatter, with_types
from mcp_host_csv.inputs import Inputs
from mcp_host_csv.rows import malformed_indexes

_MOST_UNREADABLE = 20
# Python gets through fewer in the time that the engine takes to start.
_MANY_CELLS = 200_000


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
    spreadsheet_formula_policy: tabular.Policy = "escape",
    column_types: ColumnTypes = None,
    options: ReadOptions = None,
) -> Cleaned:
    """Apply operations in order to a copy, by default in output/. All else stays.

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
        trial = Plan(operations, source, formatter)
        found = stack.enter_context(_first_pass(inputs, context, trial, source.table))
        cleaner = _Cleaner(plan, formatter, found.may_change, RowIndexes(found.duplicates))
        pairs = enumerate(zip(source.layout.columns, plan.names, strict=True))
        renamed = {at: formatter.guard.protect(new) for at, (old, new) in pairs if new != old}
        trims_all = any(op.operation == "trim_whitespace" and not op.columns for op in operations)
        trim = trims_all and source.layout.dialect.trim_spaces
        respelt = {step.at: step.respelling for step in plan.steps if step.respelling}
        count = edit.apply(
            cleaner.edit, names=renamed, trim=trim, respelt=respelt, spares_formulas=True
        )
    return Cleaned(
        input_rows=source.table.row_count,
        output_rows=count,
        removed_duplicates=source.table.row_count - count,
        changed_cells=cleaner.changed_cells,
        unreadable_cells=cleaner.unreadable,
        **edit.result(cleaner.notices()),
    )


@contextmanager
def _first_pass(
    inputs: Inputs, context: Context, plan: Plan, table: tabular.Table
) -> Iterator[FirstPass]:
    is_large = table.row_count * len(table.columns) > _MANY_CELLS
    if is_large and plan.stages and suits_engine(plan, table):
        with inputs.engine.open(context, t=table) as db:
            yield pass_in_engine(db, plan, table)
    elif plan.key_count:
        with inputs.engine.open(context) as db:
            yield pass_in_python(db, plan, table, context)
    else:
        yield FirstPass(bytearray([bool(plan.steps)]) * table.row_count, iter(()))


@dataclass
class _Cleaner:
    plan: Plan
    formatter: ValueFormatter
    may_change: bytearray
    duplicates: RowIndexes
    changed_cells: int = 0
    unreadable: list[Unreadable] = field(default_factory=list)
    _unreadable_count: int = 0

    def edit(self, start: int, block: tabular.TextBlock) -> dict[int, Change]:
        dropped = set(self.duplicates.within(start, block.row_count))
        flags = self.may_change[start : start + block.row_count]
        indexes = list(compress(range(block.row_count), flags))
        changes = self._changes(block, indexes, dropped) if indexes else {}
        return {**changes, **dict.fromkeys(dropped)}

    def notices(self) -> Iterator[str]:
        if self.unreadable:
            first = self.unreadable[0]
            yield (
                f"{self._unreadable_count:,} cell(s) could not be read and stay as they are, such "
                f'as "{first["value"]}" on line {first["line"]}. For other spellings of dates, '
                "options.date_formats takes a list."
            )

    def _changes(
        self, block: tabular.TextBlock, indexes: list[int], dropped: set[int]
    ) -> dict[int, dict[int, str]]:
        """Those in the block's rows at `indexes`."""
        untouched = dropped if block.is_plain else dropped | malformed_indexes(block.batch)
        rows = block.batch.rows if len(indexes) == block.row_count else block.rows_at(indexes)
        old = columns_of(rows)
        new, steps = self.plan.apply(old), self.plan.steps
        unreadable = [(indexes[row], at, text) for row, at, text in new.unreadable]
        self._note_unreadable([cell for cell in unreadable if cell[0] not in untouched], block)
        changes: dict[int, dict[int, str]] = {}
        for at in {step.at for step in steps if new.columns[step.at] != old[step.at]}:
            given = {step.value for step in steps if step.at == at}
            for row, before, after in zip(indexes, old[at], new.columns[at], strict=True):
                if before != after and row not in untouched:
                    if after in given:
                        self.formatter.check(at, after)
                    changes.setdefault(row, {})[at] = self.formatter.guard.protect(after)
                    self.changed_cells += 1
        return changes

    def _note_unreadable(self, found: list[tuple[int, int, str]], block: tabular.TextBlock) -> None:
        self._unreadable_count += len(found)
        for row, at, text in sorted(found)[: _MOST_UNREADABLE - len(self.unreadable)]:
            line = block.layout.source_line(block.batch.row_lines[row])
            self.unreadable.append(
                Unreadable(line=line, column=self.plan.names[at], value=text[:80])
            )
