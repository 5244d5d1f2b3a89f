"""The doubts of a pattern's files, as doubts of their stack."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from mcp_host.tabular.doubts import Doubt, Reading, Use
from mcp_host.tabular.notices import listed
from mcp_host.tabular.reports.names import fold
from mcp_host.tabular.table import Table

# The stack's own reading finds these again.
_OF_VALUES = ("ambiguous", "mixed_cells")
# These leave a file without the doubt as it is, so they need not name the files.
_HARMLESS: tuple[dict[str, object], ...] = (
    {"skip_lines": []},
    {"fill_down": []},
    {"swap_day_month": []},
    {"malformed_rows": "keep"},
)


def doubts_of_files(tables: Sequence[tuple[str, Table]], names: Mapping[str, str]) -> list[Doubt]:
    """One for each kind. `names` has the stack's name for each folded one."""

    def stacked(columns: Sequence[str]) -> tuple[str, ...]:
        return tuple(names.get(fold(name), name) for name in columns)

    alike: dict[tuple[str, tuple[str, ...]], dict[str, Doubt]] = {}
    usual = _usual(tables).layout.columns
    for source, table in tables:
        for doubt in _doubts(table, usual):
            columns = stacked(doubt.columns)
            lifted = replace(doubt, columns=columns, always_asks=stacked(doubt.always_asks))
            alike.setdefault((doubt.code, columns), {})[source] = lifted
    return list(map(_as_one, alike.values()))


def renamed_columns(tables: Sequence[tuple[str, Table]], settled: Collection[str]) -> list[Doubt]:
    """Where a file has another name in the place of a usual one, and is otherwise the same."""
    model = _usual(tables)
    files: dict[tuple[str, str], list[str]] = {}
    for source, table in tables:
        if table.layout.columns != model.layout.columns and not _may_lack_header(table):
            for pair in _in_same_place(model, table):
                files.setdefault(pair, []).append(source)
    return [_renamed(*pair, sources) for pair, sources in files.items() if pair[1] not in settled]


def _usual(tables: Sequence[tuple[str, Table]]) -> Table:
    """One with the columns that most have. A sure header outweighs any that look like data."""
    counts = Counter(table.layout.columns for _, table in tables)
    every = (table for _, table in tables)
    return max(every, key=lambda one: (not _may_lack_header(one), counts[one.layout.columns]))


def _may_lack_header(table: Table) -> bool:
    return any(doubt.code == "header" for doubt in table.row_doubts)


def _in_same_place(model: Table, table: Table) -> list[tuple[str, str]]:
    shared = {*map(fold, model.layout.columns)} & {*map(fold, table.layout.columns)}
    return [
        (usual.name, own.name)
        for usual, own in zip(model.columns, table.columns, strict=False)
        if 2 * len(shared) >= len(model.columns)
        and shared.isdisjoint([fold(usual.name), fold(own.name)])
        and type(usual.notation) is type(own.notation)
    ]


def _renamed(usual: str, other: str, files: Sequence[str]) -> Doubt:
    readings = (
        Reading("if they are one column", {"rename": {other: usual}}),
        Reading("if they are two", {"rename": {other: other}}, is_current=True),
    )
    fact = f'Where other files have "{usual}", there is "{other}" in {listed(files, 3)}'
    use = Use.KEY | Use.ORDER | Use.SUM
    return Doubt("renamed_column", fact, readings, columns=(usual, other), use=use)


def _doubts(table: Table, usual: Sequence[str]) -> Iterator[Doubt]:
    fits_usual = len(table.columns) == len(usual) and table.layout.columns != usual
    for doubt in table.row_doubts:
        if doubt.code == "header" and fits_usual:  # such as the later parts of a split file
            as_header, as_data, *_ = doubt.readings
            named = replace(as_data, options={**as_data.options, "column_names": list(usual)})
            yield replace(doubt, readings=(as_header, named))
        else:
            yield doubt
    for column in table.columns:
        yield from (doubt for doubt in column.own_doubts if doubt.code not in _OF_VALUES)


def _as_one(by_file: Mapping[str, Doubt]) -> Doubt:
    first, *others = doubts = list(by_file.values())
    facts = [f"{file}: {doubt.fact}" for file, doubt in by_file.items()]
    readings: list[Reading] = []
    for own in zip(*(doubt.readings for doubt in doubts), strict=False):
        if len(readings) < 2 or len({reading.meaning for reading in own}) == 1:
            readings.append(_for_files(dict(zip(by_file, own, strict=True))))
    always_asks = dict.fromkeys(name for doubt in doubts for name in doubt.always_asks)
    fact = listed(facts, 3, ". ") if others else facts[0]
    return replace(first, fact=fact, readings=tuple(readings), always_asks=tuple(always_asks))


def _for_files(by_file: Mapping[str, Reading]) -> Reading:
    first = next(iter(by_file.values()))
    if first.options in _HARMLESS:
        return first
    options = {"files": {file: reading.options for file, reading in by_file.items()}}
    is_current = all(reading.is_current for reading in by_file.values())
    return replace(first, options=options, is_current=is_current)
