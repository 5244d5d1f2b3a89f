"""Stacking files, and joining two by a key."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Annotated, Literal

from pydantic import Field

from mcp_host import Context, ToolError, tabular
from mcp_host.tabular.queries import Database, key_notices
from mcp_host.tabular.queries import Field as SqlField
from mcp_host_csv.arguments import ColumnTypes, FileOptions, ReadOptions
from mcp_host_csv.editing.outputs import Counted, Output, output, own_file
from mcp_host_csv.editing.values import with_types
from mcp_host_csv.inputs import Input, Inputs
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
    spreadsheet_formula_policy: tabular.Policy = "escape",
    column_types: ColumnTypes = None,
    options: ReadOptions = None,
    file_options: FileOptions = None,
) -> Merged:
    """Stack files that have the same columns, or join two by a key, into a new file."""
    if len(files) > inputs.settings.max_files:
        raise ToolError(f"That is {len(files):,} files. Raise the setting csv.max_files.")
    if mode == "join" and (len(files) != 2 or not left_key):
        raise ToolError("A join needs exactly two files and left_key. right_key defaults to it.")
    policy = spreadsheet_formula_policy
    with output(inputs, context, output_file, overwrite=overwrite, policy=policy) as out:
        shared = with_types(options, column_types)
        opened = inputs.open_all(files, shared, file_options, context, own_file(out))
        if mode == "concatenate":
            out.notices += _settled(opened, [()] * len(opened))
            names, count = _concatenate(opened, out)
        else:
            left, right = opened
            keys = _keys(left, right, left_key, right_key or left_key)
            out.notices += _settled(opened, list(zip(*keys, strict=True)))
            with inputs.engine.open(context, l=left.table, r=right.table) as db:
                names, count = _join(db, left, right, keys, join_type, out)
        for source in opened:
            source.table.check_unchanged()
    return Merged(row_count=count, columns=names, **out.result())


def _settled(opened: Sequence[Input], keys: Sequence[Sequence[int]]) -> list[tabular.Notice]:
    """The facts about the inputs. Every cell is written, so any doubt about one is asked."""
    facts, doubts = [], []
    for source, own_keys in zip(opened, keys, strict=True):
        table = source.table
        uses = table.using_all(tabular.Use.SHOW)
        uses |= {table.columns[at].name: tabular.Use.KEY for at in own_keys}
        doubts += table.worded(table.doubts_met(uses))
        facts += table.notices(uses)
    if doubts:
        raise tabular.question(doubts)
    return facts


def _concatenate(opened: Sequence[Input], out: Output) -> tuple[list[str], int]:
    first, names = opened[0], list(opened[0].layout.columns)
    for other in opened[1:]:
        if odd := sorted(set(names) ^ set(other.layout.columns)):
            raise ToolError(
                f"{first.name} and {other.name} differ in the columns {', '.join(odd[:20])}. "
                "Rename them with options.rename, or select the shared ones with query_csv."
            )
    columns = []
    for name in names:
        parts = [(source.name, source.table.column(name)) for source in opened]
        columns.append(tabular.stacked_column(parts))

    def chunks() -> Iterator[Sequence[Sequence[str]]]:
        for source in opened:
            order = [source.layout.index(name) for name in names]
            progress = partial(out.context.progress, message=f"Copying {source.name}")
            for rows in source.table.chunks(progress):
                yield rows if order == sorted(order) else list(map(itemgetter(*order), rows))

    return names, out.table(tabular.Cells(columns, chunks(), first.layout))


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
    columns = [*left.table.columns, *(right.table.columns[at] for at in rights)]
    for a, b in shared.items():
        if type(columns[a].notation) is not type(right.table.columns[b].notation):
            columns[a] = tabular.Column(names[a])
    columns = [replace(column, name=name) for column, name in zip(columns, names, strict=True)]
    on = " AND ".join(f"{_key(left, 'l', a)} = {_key(right, 'r', b)}" for a, b in keys)
    out.notices += _unmatched(db, left, right, on, join_type)
    out.notices += _key_notices(db, left, right, keys, on)
    pairs = f"l {'FULL' if join_type == 'outer' else join_type} JOIN r ON {on}"
    order = "r.n, l.n" if join_type == "right" else "l.n NULLS LAST, r.n"
    selected = [f"coalesce({cell}, '')" for cell in cells]
    chunks = db.text_rows(selected, f"FROM {pairs} ORDER BY {order}")
    return names, out.table(tabular.Cells(columns, chunks, left.layout))


def _unmatched(
    db: Database, left: Input, right: Input, on: str, join_type: JoinType
) -> Iterator[tabular.Notice]:
    for view, other, side, source in (("l", "r", "left", left), ("r", "l", "right", right)):
        if lone := db.run(f"SELECT count(*) FROM {view} ANTI JOIN {other} ON {on}")[0][0]:
            fate = "kept" if join_type in ("outer", side) else "left out"
            fact = f"{lone:,} row(s) of {source.name} had no match and were {fate}"
            yield tabular.Notice("unmatched", fact)


def _key_notices(
    db: Database, left: Input, right: Input, keys: Sequence[tuple[int, int]], on: str
) -> Iterator[tabular.Notice]:
    for view, source, indexes in zip("lr", (left, right), zip(*keys, strict=True), strict=True):
        for at in indexes:
            column = source.table.columns[at]
            if not column.notation:
                yield from key_notices(db, source.table, view, SqlField(column, f"c{at}"))
    key = ", ".join(f"r.c{at}" for _, at in keys)
    repeats = f"SELECT concat_ws(', ', {key}), count(*) OVER () FROM r SEMI JOIN l ON {on}"
    for example, count in db.run(
        f"{repeats} GROUP BY {key} HAVING count(*) > 1 ORDER BY 1 LIMIT 1"
    ):
        yield tabular.repeated_key_notice(right.name, left.name, example, count)


def _key(source: Input, view: str, at: int) -> str:
    """A key's text. An empty key matches nothing."""
    column = replace(source.table.columns[at], missing=tuple(source.options.null_values))
    return SqlField(column, f"{view}.c{at}").present
