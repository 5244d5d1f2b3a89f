"""Comparing two files, row by row under a key."""

import json
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from mcp_host import Context, ToolError, tabular
from mcp_host.tabular import sql_text
from mcp_host_csv.arguments import Count, FileOptions, ReadOptions
from mcp_host_csv.inputs import Input, Inputs
from mcp_host_csv.querying.database import Database, open_database
from mcp_host_csv.rows import Row, as_row, select


class Difference(TypedDict):
    key: Row
    left: Row
    right: Row


class Comparison(TypedDict):
    added_rows: int
    removed_rows: int
    changed_rows: int
    unchanged_rows: int
    differences: list[Difference]
    added_keys: list[Row]
    removed_keys: list[Row]
    warnings: list[str]


def compare_csv(
    inputs: Inputs,
    context: Context,
    left_path: str,
    right_path: str,
    key_columns: Annotated[list[str], Field(min_length=1)],
    sample_limit: Count = 20,
    options: ReadOptions = None,
    file_options: FileOptions = None,
) -> Comparison:
    """Find the rows added, removed and changed from left to right, by a unique key, as text."""
    most = inputs.page_size("sample_limit", sample_limit, 20)
    left, right = inputs.open_all([left_path, right_path], options, file_options, context)
    keys = [left.layout.columns[at] for at in select(left.layout, key_columns)]
    shared = [name for name in left.layout.columns if name in right.layout.columns]
    warnings = [text for one in (left, right) for text in one.warnings(shown=one.table.columns)]
    if alone := sorted({*left.layout.columns, *right.layout.columns} - {*shared, *keys}):
        warnings.append(f"Columns that only one file has were not compared: {', '.join(alone)}.")
    with open_database(inputs, context, l=left, r=right) as db:
        for view, source in (("l", left), ("r", right)):
            db.run(
                f"CREATE TEMP TABLE {view}_digests AS SELECT n, {_digest(source, keys)} AS key, "
                f"{_digest(source, shared)} AS cells FROM {view}"
            )
            _refuse_duplicates(db, view, source, keys)
        db.run(
            "CREATE TEMP TABLE pairs AS SELECT l.n AS l, r.n AS r FROM l_digests l "
            "FULL JOIN r_digests r USING (key) WHERE l.cells IS DISTINCT FROM r.cells"
        )
        [(added, removed, changed)] = db.run(
            "SELECT count(*) - count(l), count(*) - count(r), count(l + r) FROM pairs"
        )

        def sample(view: str, source: Input, condition: str) -> list[Row]:
            chosen = db.run(
                f"SELECT {view} FROM pairs WHERE {condition} ORDER BY l, r LIMIT {most}"
            )
            return _fetch(db, view, source, [n for (n,) in chosen])

        both = zip(sample("l", left, "l + r >= 0"), sample("r", right, "l + r >= 0"), strict=True)
        return Comparison(
            added_rows=added,
            removed_rows=removed,
            changed_rows=changed,
            unchanged_rows=left.table.row_count - removed - changed,
            differences=[Difference(key=_key(a, left, keys), left=a, right=b) for a, b in both],
            added_keys=[_key(row, right, keys) for row in sample("r", right, "l IS NULL")],
            removed_keys=[_key(row, left, keys) for row in sample("l", left, "r IS NULL")],
            warnings=tabular.warnings(warnings),
        )


def _digest(source: Input, names: Sequence[str]) -> str:
    """128 bits that stand for these cells, so that large files join within the memory limit."""
    cells = []
    for name in names:
        cell = f"c{source.layout.index(name)}"
        text = f"nfc_normalize({cell})" if source.table.column(name).decomposed else cell
        for null in source.options.null_values:
            text = f"nullif({text}, {sql_text(null)})"
        cells.append(f"strlen({text}), ':', {text}, ','")
    return f"md5_number(concat('', {', '.join(cells) or 'NULL'}))"


def _refuse_duplicates(db: Database, view: str, source: Input, keys: Sequence[str]) -> None:
    repeats = (
        f"SELECT min(n), max(n), count(*) FROM {view}_digests GROUP BY key HAVING count(*) > 1"
    )
    for first, last, times in db.run(f"{repeats} ORDER BY 1 LIMIT 1"):
        key = json.dumps(
            _key(_fetch(db, view, source, [first])[0], source, keys), ensure_ascii=False
        )
        first, last = map(source.table.row_number, (first, last))
        raise ToolError(
            f"The key {key} occurs {times} times in {source.name}, as in rows {first} and "
            f"{last}. Add key columns, or drop the duplicates with clean_csv."
        )


def _fetch(db: Database, view: str, source: Input, numbers: Sequence[int]) -> list[Row]:
    if not numbers:
        return []
    found = db.run(f"FROM {view} WHERE n IN ({', '.join(map(str, numbers))})")
    rows = {n: as_row(source.layout.columns, cells, source.options) for *cells, n in found}
    return [rows[n] for n in numbers]


def _key(row: Row, source: Input, keys: Sequence[str]) -> Row:
    return {name: row[source.table.column(name).name] for name in keys}
