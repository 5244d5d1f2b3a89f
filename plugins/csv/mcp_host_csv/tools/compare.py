"""Comparing two tables, row by row under a key."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from decimal import MAX_PREC, Decimal
from decimal import Context as Precision
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from mcp_host import Context, ToolError, tabular
from mcp_host.tabular.queries import Database, as_json
from mcp_host_csv.arguments import Count, FileOptions, ReadOptions
from mcp_host_csv.comparing.columns import ColumnPair, Side
from mcp_host_csv.comparing.differences import Differences
from mcp_host_csv.editing.outputs import optional_output, own_file
from mcp_host_csv.inputs import Input, Inputs
from mcp_host_csv.rows import Row, as_row

_OUTPUT_NAMES = ("kind", "column", "left", "right", "difference")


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
    compared_by: str
    changed_columns: dict[str, int]
    totals: dict[str, dict[str, Any]]
    repeated_keys: NotRequired[list[Row]]
    output_file: NotRequired[str]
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
    compare: Literal["text", "value"] | None = None,
    tolerance: Annotated[float, Field(ge=0, lt=1e15)] = 0,
    rename: dict[str, str] | None = None,
    ignore_columns: list[str] | None = None,
    output_file: str | None = None,
    overwrite: bool = False,
    spreadsheet_formula_policy: tabular.Policy = "escape",
) -> Comparison:
    """Reconcile two tables by a key: rows added (right only), removed and changed, and totals.

    Args:
        compare: "value" takes 274.0 and 274,00 as equal. Two CSV files default to "text".
        tolerance: Numbers this close are equal.
        rename: The right table's column names to the left's.
        output_file: Saves every difference, as .csv or .xlsx.
    """
    most = inputs.page_size("sample_limit", sample_limit, 20)
    if tolerance and compare == "text":
        raise ToolError('tolerance is for numbers, so it needs compare="value".')
    with ExitStack() as stack:
        policy = spreadsheet_formula_policy
        writing = optional_output(inputs, context, output_file, overwrite=overwrite, policy=policy)
        out = stack.enter_context(writing)
        paths = [left_path, right_path]
        left, right = inputs.open_all(paths, options, file_options, context, own_file(out))
        are_text = all(s.format == "csv" for one in (left, right) for s in one.table.sources)
        by_value = compare == "value" or bool(tolerance) or (compare is None and not are_text)
        keys, columns, notices = _pair_columns(
            left, right, key_columns, rename or {}, ignore_columns or ()
        )
        notices += _about_inputs(keys, columns, by_value=by_value)
        db = stack.enter_context(inputs.engine.open(context, l=left.table, r=right.table))
        found = Differences(db, keys, columns, by_value, Decimal(repr(tolerance)))
        found.pair_rows()
        result = _Reply(db, found, left, right, most).build()
        if out:
            out.table(tabular.Cells(_output_columns(keys), found.lines()))
            result["output_file"] = out.name
            notices += out.notices
    result["warnings"] = tabular.warnings([*result["warnings"], *notices])
    return result


def _pair_columns(
    left: Input,
    right: Input,
    key_columns: Sequence[str],
    rename: Mapping[str, str],
    ignored: Sequence[str],
) -> tuple[list[ColumnPair], list[ColumnPair], list[tabular.Notice | str]]:
    """The keys, the other columns that both have, and a warning of those that only one has."""
    left_names, right_names = list(left.layout.columns), list(right.layout.columns)
    for old, new in rename.items():
        right_names[right.layout.index(old)] = left.table.column(new).name
    if len(set(right_names)) < len(right_names):
        raise ToolError(f"rename would give two columns of {right.name} the same name.")
    every_name = list(dict.fromkeys([*left_names, *right_names]))
    skipped = {every_name[tabular.find_column(name, every_name, "either file")] for name in ignored}

    def pair(name: str) -> ColumnPair:
        at = tabular.find_column(name, right_names, right.name)
        return ColumnPair(Side("l", left, left.layout.index(name)), Side("r", right, at))

    keys = [pair(name) for name in dict.fromkeys(left.table.column(n).name for n in key_columns)]
    skipped |= {name for key in keys for name in (key.name, right_names[key.right.at])}
    columns = [pair(name) for name in left_names if name in right_names and name not in skipped]
    alone = ", ".join(sorted((set(left_names) ^ set(right_names)) - skipped))
    warning = f"Columns that only one file has were not compared: {alone}. rename pairs them."
    return keys, columns, [warning] if alone else []


def _about_inputs(
    keys: Sequence[ColumnPair], columns: Sequence[ColumnPair], *, by_value: bool
) -> Iterator[tabular.Notice | str]:
    """Every cell takes part, so any doubt about them is asked."""
    pairs, doubts = [*keys, *columns], []
    use = tabular.Use.VALUE if by_value else tabular.Use.SHOW
    for at in (0, 1):
        table = keys[0].sides[at].source.table
        uses = {pair.sides[at].column.name: use for pair in columns}
        uses |= {pair.sides[at].column.name: use | tabular.Use.KEY for pair in keys}
        # Where both sides can be read in the same two ways, equal cells are equal in either.
        alike = [pair.sides[at].column.name for pair in pairs if not pair.in_doubt]
        met = table.doubts_met(uses)
        doubts += table.worded(d for d in met if d.code != "ambiguous" or d.columns[0] not in alike)
        yield from table.notices(uses)
    if doubts:
        raise tabular.question(doubts)
    for pair in pairs if by_value else ():
        if not pair.value_type and any(side.column.notation for side in pair.sides):
            yield f'"{pair.name}" differs in kind or unit between the files: compared as text.'


def _output_columns(keys: Sequence[ColumnPair]) -> list[tabular.Column]:
    names = [f"key_{key.name}" if key.name.lower() in _OUTPUT_NAMES else key.name for key in keys]
    texts = [tabular.Column(name) for name in (*names, *_OUTPUT_NAMES[:-1])]
    return [*texts, tabular.Column(_OUTPUT_NAMES[-1], "decimal", tabular.Numbers(marked=True))]


class _Reply:
    def __init__(
        self, db: Database, found: Differences, left: Input, right: Input, most: int
    ) -> None:
        self._db, self._found, self._most = db, found, most
        self._sources = {"l": left, "r": right}

    def build(self) -> Comparison:
        repeated = [self._count_repeated(view) for view in "lr"]
        added, removed, changed = self._found.count_rows()
        changed_columns, only_notation = self._found.count_cells() if changed else ({}, 0)
        both = zip(self._sample("l", "l + r >= 0"), self._sample("r", "l + r >= 0"), strict=True)
        result = Comparison(
            added_rows=added,
            removed_rows=removed,
            changed_rows=changed,
            unchanged_rows=self._sources["l"].table.row_count - removed - changed - repeated[0],
            differences=[Difference(key=self._key("l", a), left=a, right=b) for a, b in both],
            added_keys=[self._key("r", row) for row in self._sample("r", "l IS NULL")],
            removed_keys=[self._key("l", row) for row in self._sample("l", "r IS NULL")],
            compared_by="value" if self._found.by_value else "text",
            changed_columns=changed_columns,
            totals={name: _totals(*sums) for name, sums in self._found.totals().items()},
            warnings=[],
        )
        if only_notation:
            result["warnings"].append(
                f"{only_notation:,} of the {changed:,} changed row(s) differ only in notation, as "
                '274.00 and 274.0 do. compare="value" takes them as equal.'
            )
        if any(repeated):
            result["repeated_keys"] = self._repeated_keys()
            fact = (
                f"{repeated[0]:,} left and {repeated[1]:,} right row(s) have a key that one side "
                "repeats. They count in the totals, but were not paired or compared"
            )
            result["warnings"].append(f"{fact}. Add key columns.")
        return result

    def _count_repeated(self, view: str) -> int:
        """By text, a repeated key is an error."""
        repeats = f"FROM {self._found.repeated_rows(view)}"
        groups = f"SELECT min(n), max(n), count(*) {repeats} GROUP BY key HAVING count(*) > 1"
        refused = [] if self._found.by_value else self._db.run(f"{groups} ORDER BY 1 LIMIT 1")
        for first, last, times in refused:
            source = self._sources[view]
            key = json.dumps(self._key(view, self._rows(view, [first])[0]), ensure_ascii=False)
            first, last = map(source.table.source_line, (first, last))
            raise ToolError(
                f"The key {key} occurs {times} times in {source.name}, as on lines {first} and "
                f"{last}. Add key columns, or drop the duplicates with clean_csv. "
                'compare="value" sets such keys aside and compares the rest.'
            )
        return int(self._db.run(f"SELECT count(*) {repeats}")[0][0])

    def _repeated_keys(self) -> list[Row]:
        keys = []
        for view, others in (("l", ""), ("r", "ANTI JOIN l_digests USING (key)")):
            rows = f"(FROM {self._found.repeated_rows(view)}) {others}"
            sql = f"SELECT min(n) FROM {rows} GROUP BY key ORDER BY 1 LIMIT {self._most}"
            keys += [self._key(view, row) for row in self._rows(view, list(self._db.numbers(sql)))]
        return keys[: self._most]

    def _sample(self, view: str, condition: str) -> list[Row]:
        sql = f"SELECT {view} FROM pairs WHERE {condition} ORDER BY l, r LIMIT {self._most}"
        return self._rows(view, list(self._db.numbers(sql)))

    def _rows(self, view: str, numbers: Sequence[int]) -> list[Row]:
        if not numbers:
            return []
        source = self._sources[view]
        found = self._db.run(f"FROM {view} WHERE n IN ({', '.join(map(str, numbers))})")
        rows = {n: as_row(source.layout.columns, cells, source.options) for *cells, n in found}
        return [rows[n] for n in numbers]

    def _key(self, view: str, row: Row) -> Row:
        sides = [(key.name, key.sides["lr".index(view)]) for key in self._found.keys]
        return {name: row[side.column.name] for name, side in sides}


def _totals(left: Decimal, right: Decimal) -> dict[str, Any]:
    difference = Precision(prec=MAX_PREC).subtract(right, left)
    return {"left": as_json(left), "right": as_json(right), "difference": as_json(difference)}
