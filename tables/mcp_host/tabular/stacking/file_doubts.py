"""The doubts of a pattern's files, as doubts of their stack."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from mcp_host.tabular.doubts import Doubt, Reading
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
    for source, table in tables:
        for doubt in _doubts(table):
            columns = stacked(doubt.columns)
            lifted = replace(doubt, columns=columns, always_asks=stacked(doubt.always_asks))
            alike.setdefault((doubt.code, columns), {})[source] = lifted
    return list(map(_as_one, alike.values()))


def _doubts(table: Table) -> Iterator[Doubt]:
    yield from table.row_doubts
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
