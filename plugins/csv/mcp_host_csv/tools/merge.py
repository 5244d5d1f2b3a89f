"""Stacking files, and joining two by a key."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Annotated, Literal

from pydantic import Field

from mcp_host import Context, ToolError, tabular
from mcp_host_csv.arguments import ColumnTypes, ReadOptions
from mcp_host_csv.editing.formulas import FormulaGuard, Policy
from mcp_host_csv.editing.outputs import Counted, Output, output
from mcp_host_csv.editing.values import with_types
from mcp_host_csv.inputs import Input, Inputs, named_warnings
from mcp_host_csv.querying.database import Database, open_database
from mcp_host_csv.querying.fields import Field as SqlField
from mcp_host_csv.rows import require_distinct

JoinType = Literal["inner", "left", "right", "outer"]
Key = str | list[str] | None


class Merged(Counted):
    columns: list[str]


def merge_csv(
    inputs: Inputs,
    context: Context,
    files: Annotated[list[str], Field(min_length=2)],
    mode: Literal["concatenate", "join"],
    output_file: str,
    left_key: Key = None,
    right_key: Key = None,
    join_type: JoinType = "inner",
    overwrite: bool = False,
    spreadsheet_formula_policy: Policy = "escape",
    column_types: ColumnTypes = None,
    options: ReadOptions = None,
) -> Merged:
    """Stack files that have the same columns, or join two by a key, into a new UTF-8 file."""
    if len(files) > inputs.settings.max_files:
        raise ToolError(f"That is {len(files):,} files. Raise the setting csv.max_files.")
    if mode == "join" and (len(files) != 2 or not left_key):
        raise ToolError("A join needs exactly two files and left_key. right_key defaults to it.")
    guard = FormulaGuard(spreadsheet_formula_policy)
    with output(inputs, context, output_file, overwrite=overwrite) as out:
        opened = [_open(inputs, context, path, with_types(options, column_types)) for path in files]
        if mode == "concatenate":
            names, count = _concatenate(opened, out, guard)
        else:
            left, right = opened
            with open_database(inputs, context, l=left, r=right) as db:
                keys = _keys(left, right, left_key, right_key or left_key)
                names, count = _join(db, left, right, keys, join_type, out, guard)
        guard.count_copied([names])
        for source in opened:
            source.check_unchanged()
    return Merged(
        row_count=count, columns=names, **out.result(named_warnings(opened), guard.warnings())
    )


def _open(inputs: Inputs, context: Context, path: str, options: tabular.Options) -> Input:
    """One set of options serves all the files, so each takes the entries for its own columns."""
    if not options.column_types and not options.date_formats:
        return inputs.open(path, options, context)
    names = inputs.open(
        path, replace(options, column_types={}, date_formats={}), context
    ).layout.columns
    types = {name: kind for name, kind in options.column_types.items() if name in names}
    formats = {name: form for name, form in options.date_formats.items() if name in names}
    return inputs.open(path, replace(options, column_types=types, date_formats=formats), context)


def _concatenate(
    opened: Sequence[Input], out: Output, guard: FormulaGuard
) -> tuple[list[str], int]:
    first, names = opened[0], list(opened[0].layout.columns)
    for other in opened[1:]:
        if odd := sorted(set(names) ^ set(other.layout.columns)):
            raise ToolError(
                f"{first.name} and {other.name} differ in the columns {', '.join(odd[:20])}. "
                "Rename them with clean_csv, or select the shared ones with query_csv."
            )
    for name in names:
        _refuse_mixed_notations(name, opened)

    def chunks() -> Iterator[Sequence[Sequence[str]]]:
        for source in opened:
            order = [source.layout.index(name) for name in names]
            progress = partial(out.context.progress, message=f"Copying {source.name}")
            for batch in tabular.batches(source.layout, progress):
                yield (
                    batch.rows
                    if order == sorted(order)
                    else list(map(itemgetter(*order), batch.rows))
                )

    return names, out.table(names, chunks(), guard, _columns(opened), first)


def _columns(opened: Sequence[Input]) -> list[tabular.Column]:
    return [column for source in opened for column in source.table.columns]


def _refuse_mixed_notations(name: str, opened: Sequence[Input]) -> None:
    """In one column, 1,234 or 03/04 written both ways could never be told apart again."""
    ways: dict[str, str] = {}
    for source in opened:
        column = source.table.column(name)
        notation = column.notation
        if column.rival and any(not s.table.column(name).rival for s in opened):
            raise column.ambiguity()  # the other files' cells would settle it, perhaps wrongly
        if isinstance(notation, tabular.Numbers) and notation.marked:
            ways[f"12{notation.decimal_separator}5"] = source.name
        elif isinstance(notation, tabular.Dates) and notation.formats[0][:2] in ("%d", "%m"):
            ways[notation.formats[0][:8]] = source.name
    if len(ways) > 1:
        listed = " and ".join(f"as {way} in {file}" for way, file in ways.items())
        raise ToolError(
            f'"{name}" is written {listed}, so the stacked column would be misread. Make them '
            f'agree first, or pass column_types={{"{name}": "string"}} to stack the text as it is.'
        )


def _keys(left: Input, right: Input, left_key: Key, right_key: Key) -> list[tuple[int, int]]:
    lefts, rights = ([key] if isinstance(key, str) else key or [] for key in (left_key, right_key))
    if len(lefts) != len(rights):
        raise ToolError("left_key and right_key must name the same number of columns.")
    return [
        (left.layout.index(a), right.layout.index(b)) for a, b in zip(lefts, rights, strict=True)
    ]


def _join(
    db: Database,
    left: Input,
    right: Input,
    keys: Sequence[tuple[int, int]],
    join_type: JoinType,
    out: Output,
    guard: FormulaGuard,
) -> tuple[list[str], int]:
    # A key that has one name in both files becomes one column.
    shared = {a: b for a, b in keys if left.layout.columns[a] == right.layout.columns[b]}
    rights = {at: name for at, name in enumerate(right.layout.columns) if at not in shared.values()}
    in_both = set(left.layout.columns) & set(rights.values())
    names = [f"{name}_left" if name in in_both else name for name in left.layout.columns]
    names += [f"{name}_right" if name in in_both else name for name in rights.values()]
    require_distinct(names, "The joined file's column names")
    cells = [
        f"l.c{at}, r.c{shared[at]}" if at in shared else f"l.c{at}"
        for at in range(len(left.layout.columns))
    ]
    cells += [f"r.c{at}" for at in rights]
    on = " AND ".join(f"{_key(left, 'l', a)} = {_key(right, 'r', b)}" for a, b in keys)
    for view, other, source in (("l", "r", left), ("r", "l", right)):
        if lone := db.run(f"SELECT count(*) FROM {view} ANTI JOIN {other} ON {on}")[0][0]:
            kept = join_type in ("outer", "left" if view == "l" else "right")
            fate = "kept" if kept else "left out"
            out.warnings.append(f"{lone:,} row(s) of {source.name} had no match and were {fate}.")
    pairs = f"l {'FULL' if join_type == 'outer' else join_type} JOIN r ON {on}"
    order = "r.n, l.n" if join_type == "right" else "l.n NULLS LAST, r.n"
    selected = ", ".join(f"coalesce({cell}, '')" for cell in cells)
    count = out.table(
        names,
        db.chunks(f"SELECT {selected} FROM {pairs} ORDER BY {order}"),
        guard,
        _columns([left, right]),
        left,
    )
    return names, count


def _key(source: Input, view: str, at: int) -> str:
    """A key's text. An empty key matches nothing."""
    column = replace(source.table.columns[at], missing=tuple(source.options.null_values))
    return SqlField(column, f"{view}.c{at}").present
