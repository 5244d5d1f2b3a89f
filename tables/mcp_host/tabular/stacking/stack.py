"""Writing many tables as one, with their columns matched by name."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from mcp_host.tabular.formats.conversion import Conversion, OnChunk, RowWriter
from mcp_host.tabular.notices import Notice, condensed, listed
from mcp_host.tabular.origin import ColumnOrigin, Origin
from mcp_host.tabular.reports.names import fold, unique_names
from mcp_host.tabular.stacking.file_doubts import doubts_of_files
from mcp_host.tabular.stacking.notations import Notations
from mcp_host.tabular.table import Table
from mcp_host.tabular.values.numbers import Numbers

SOURCE_COLUMN = "source_file"
# The stack's own reading finds the other facts about values again.
_OF_FILES = ("number_notation", "date_notation", "signs", "merged_numbers")
_PARTITION = re.compile(r"(?:^|[/#])([^/#=]+)=([^/]*)(?=/)")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"

Named = tuple[str, Table]


def stack(name: str, tables: Sequence[Named], file: Path, on_chunk: OnChunk) -> Conversion:
    keys = [column_keys(table) for _, table in tables]
    names: dict[str, str] = {}
    for (_, table), own_keys in zip(tables, keys, strict=True):
        for key, column in zip(own_keys, table.columns, strict=True):
            names.setdefault(key, column.name)
    partitions = [_partitions(source) for source, _ in tables]
    folders = [
        key for key in dict.fromkeys(k for own in partitions for k in own) if fold(key) not in names
    ]
    source_column = _source_column([*names.values(), *folders])
    notations = Notations([column for _, table in tables for column in table.columns])

    count = 0
    with file.open("w", encoding="utf-8", newline="") as stream:
        writer = RowWriter(stream)
        writer.write([[*names.values(), *folders, source_column]], [0])
        for (source, table), own_keys, own in zip(tables, keys, partitions, strict=True):
            constants = [*(own.get(key, "") for key in folders), source]
            for rows, lines in _rows(table, own_keys, list(names), constants, notations):
                writer.write(rows, lines)
                count += len(rows)
                on_chunk(count)

    origins = [_origin(key, tables, keys, notations) for key in names]
    origins += [ColumnOrigin("string")] * (len(folders) + 1)
    notices = [
        Notice("matches", f"{len(tables):,} table(s) match: {listed([n for n, _ in tables], 20)}"),
        *_partial_columns(names, tables, keys),
        *condensed(_own_notices(tables, keys, names)),
    ]
    if source_column != SOURCE_COLUMN:
        fact = f'The files have a column {SOURCE_COLUMN}, so their names are in "{source_column}"'
        notices.append(Notice("names", fact))
    if notations.rewrites_numbers or notations.rewrites_dates:
        fact = "The files differ in notation, so cells are shown as in 1234.5 and 2024-01-31"
        notices.append(Notice("notation", fact))
    origin = Origin(name=name, columns=origins, jumps=writer.jumps)
    return Conversion(origin, notices, doubts_of_files(tables, names))


def column_keys(table: Table) -> list[str]:
    """Names match whatever their case, unless that is all that tells two in one file apart."""
    keys: dict[str, None] = {}
    for name in table.layout.columns:
        keys[f"={name}" if fold(name) in keys else fold(name)] = None
    return list(keys)


def _rows(
    table: Table, own_keys: list[str], keys: list[str], constants: list[str], notations: Notations
) -> Iterator[tuple[list[tuple[str, ...]], Sequence[int]]]:
    """One table's rows under the stack's columns, with their lines."""
    converters = [notations.converter(column) for column in table.columns]
    for block in table.blocks():
        if not (rows := block.batch.rows):
            continue
        own = zip(own_keys, converters, zip(*rows, strict=True), strict=True)
        cells = {key: list(map(fix, texts)) if fix else texts for key, fix, texts in own}
        stacked = [cells.get(key) or [""] * len(rows) for key in keys]
        stacked += [[text] * len(rows) for text in constants]
        yield list(zip(*stacked, strict=True)), block.source_lines


def _partitions(source: str) -> dict[str, str]:
    """What folders such as year=2024 say."""
    pairs = _PARTITION.findall(source)
    return {unquote(key): "" if value == _NO_PARTITION else unquote(value) for key, value in pairs}


def _source_column(names: list[str]) -> str:
    return unique_names([*(name.lower() for name in names), SOURCE_COLUMN])[0][-1]


def _origin(
    key: str, tables: Sequence[Named], keys: Sequence[list[str]], notations: Notations
) -> ColumnOrigin:
    kinds, nestings, is_ambiguous, has_marks = set(), set(), False, False
    for (_, table), own_keys in zip(tables, keys, strict=True):
        if key not in own_keys:
            continue
        at, origin = own_keys.index(key), table.layout.origin
        column = table.columns[at]
        if column.kind != "unknown":
            position = (table.layout.positions or range(len(own_keys)))[at]
            kinds.add(origin.columns[position].kind if origin and origin.columns else "")
            nestings.add(column.is_nested)
        if isinstance(column.notation, Numbers):
            is_ambiguous |= bool(column.rival)
            has_marks |= column.notation.marked
    kind = kinds.pop() if len(kinds) == 1 else ""
    separator = notations.decimal_separator if has_marks else ""
    return ColumnOrigin(kind, separator, is_ambiguous, is_nested=nestings == {True})


def _partial_columns(
    names: dict[str, str], tables: Sequence[Named], keys: Sequence[list[str]]
) -> Iterator[Notice]:
    read = [(source, set(own)) for (source, _), own in zip(tables, keys, strict=True) if own]
    partial = []
    for key, name in names.items():
        having = [source for source, own in read if key in own]
        if len(having) < len(read):
            partial.append(f'"{name}" (only in {listed(having, 2)})')
    if partial:
        yield Notice(
            "partial_columns",
            f"Some columns are empty for the files that lack them: {listed(partial, 10)}",
            'If two are the same column, {options}.rename={{"Old": "New"}} joins them.',
        )


def _own_notices(
    tables: Sequence[Named], keys: Sequence[list[str]], names: dict[str, str]
) -> Iterator[Notice]:
    """What each file's reading found, that the stack's reading cannot find again."""
    for (source, table), own_keys in zip(tables, keys, strict=True):
        yield from (notice.about(source) for notice in table.warnings)
        for key, column in zip(own_keys, table.columns, strict=True):
            of_values = [n for n in (*column.notes, *column.key_notes) if n.code in _OF_FILES]
            yield from (note.about(source, names[key]) for note in (*column.cell_notes, *of_values))
