"""Many tables as one: columns matched by name, and values put into one notation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from mcp_host.errors import ToolError
from mcp_host.tabular.delimited.strict_text import delimited_text
from mcp_host.tabular.formats.cell_text import plain_text
from mcp_host.tabular.formats.conversion import Conversion, OnChunk
from mcp_host.tabular.notices import Notice, condensed, listed
from mcp_host.tabular.origin import ColumnOrigin, Origin
from mcp_host.tabular.reports.names import fold, unique_names
from mcp_host.tabular.table import Table
from mcp_host.tabular.values.columns import CELL_NOTES, Column
from mcp_host.tabular.values.dates import ISO_DAY, Dates
from mcp_host.tabular.values.number_inference import mixed_units
from mcp_host.tabular.values.numbers import Numbers

SOURCE_COLUMN = "source_file"
_OF_CELLS = ("guessed_number", "guessed_date", "merged_numbers", "labels_once", *CELL_NOTES)

Named = tuple[str, Table]


def stack(name: str, tables: Sequence[Named], file: Path, on_chunk: OnChunk) -> Conversion:
    keys = [_keys(table) for _, table in tables]
    names: dict[str, str] = {}
    for (_, table), own_keys in zip(tables, keys, strict=True):
        for key, column in zip(own_keys, table.columns, strict=True):
            names.setdefault(key, column.name)
    source_column = _source_column(list(names.values()))
    notations = _Notations([column for _, table in tables for column in table.columns])
    count = 0
    with file.open("w", encoding="utf-8", newline="") as stream:
        stream.write(delimited_text([[*names.values(), source_column]]))
        for (source, table), own_keys in zip(tables, keys, strict=True):
            converters = [notations.converter(column) for column in table.columns]
            for batch in table.batches():
                if not batch.rows:
                    continue
                own = zip(own_keys, converters, zip(*batch.rows, strict=True), strict=True)
                cells = {key: list(map(fix, texts)) if fix else texts for key, fix, texts in own}
                empty = [""] * len(batch.rows)
                stacked = [*(cells.get(key, empty) for key in names), [source] * len(batch.rows)]
                stream.write(delimited_text(list(zip(*stacked, strict=True))))
                count += len(batch.rows)
                on_chunk(count)
    origins = [_origin(key, tables, keys, notations) for key in names]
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
    return Conversion(Origin(name=name, columns=[*origins, ColumnOrigin("string")]), notices)


def stacked_column(columns: Sequence[tuple[str, Column]]) -> Column:
    """The column that holds these cells as they are, given each file's name and its column.

    It is refused where 1,234 or 03/04 is written both ways, which could never be told apart again.
    """
    _refuse_mixed_notations(columns)
    used = [column for _, column in columns if column.kind != "unknown"] or [columns[0][1]]
    missing = tuple(dict.fromkeys(word for column in used for word in column.missing))
    model = max(used, key=lambda column: (bool(column.rival), _is_settled(column)))
    stacked = replace(model, missing=missing, notes=(), strays=sum(c.strays for c in used))
    notations = [column.notation for column in used]
    if len(set(map(type, notations))) > 1:
        return Column(columns[0][1].name)
    if isinstance(model.notation, Dates):
        formats = [form for n in notations if isinstance(n, Dates) for form in n.formats]
        return replace(stacked, notation=Dates(tuple(dict.fromkeys(formats))))
    if isinstance(model.notation, Numbers):
        units = sorted({n.unit for n in notations if isinstance(n, Numbers)} - {""})
        if len(units) > 1:
            return Column(model.name, notes=(mixed_units(model.name, units),))
        numbers = replace(model.notation, unit="".join(units))
        kind = "decimal" if any(column.kind == "decimal" for column in used) else model.kind
        return replace(stacked, notation=numbers, kind=kind)
    return stacked if len(set(notations)) == 1 else Column(model.name)


def _refuse_mixed_notations(columns: Sequence[tuple[str, Column]]) -> None:
    name = columns[0][1].name
    ways: dict[str, str] = {}
    has_settled = any(_is_settled(column) for _, column in columns)
    for file, column in columns:
        notation = column.notation
        if column.rival and has_settled:  # the other files' cells would settle it, perhaps wrongly
            raise ToolError(column.ambiguity().args[0].about(file))
        if isinstance(notation, Numbers) and notation.marked:
            ways[f"12{notation.decimal_separator}5"] = file
        elif isinstance(notation, Dates):
            ways |= {day: file for day in notation.days if day.startswith(("%d", "%m"))}
    if len(ways) > 1:
        spellings = " and ".join(f"as {way} in {file}" for way, file in ways.items())
        fact = (
            f'"{name}" is written {spellings}, so the stacked column would be misread. '
            "A pattern such as exports/*.csv reads each file in its own notation"
        )
        advice = "{options}.column_types={value} stacks the text as it is."
        raise ToolError(Notice("ambiguous", fact, advice, value={name: "string"}, column=name))


def _is_settled(column: Column) -> bool:
    notation = column.notation
    if isinstance(notation, Numbers):
        return notation.marked and not column.rival
    return isinstance(notation, Dates) and notation.days != (ISO_DAY,) and not column.rival


class _Notations:
    """Cells keep their text where all files agree. An ambiguous column always keeps it."""

    def __init__(self, columns: Sequence[Column]) -> None:
        settled = [column.notation for column in columns if _is_settled(column)]
        open_kinds = {type(column.notation) for column in columns if column.rival}
        separators = {n.decimal_separator for n in settled if isinstance(n, Numbers)}
        days = {n.days for n in settled if isinstance(n, Dates)}
        self.rewrites_numbers = len(separators) > 1 or ("," in separators and Numbers in open_kinds)
        self.rewrites_dates = len(days) > 1 or bool(days and Dates in open_kinds)
        self.decimal_separator = "." if self.rewrites_numbers else min(separators, default=".")

    def converter(self, column: Column) -> Callable[[str], str] | None:
        notation = column.notation
        if not _is_settled(column):
            return None
        if isinstance(notation, Numbers):
            is_due = self.rewrites_numbers and notation.decimal_separator == ","
            return plain_text(column) if is_due else None
        return plain_text(column) if self.rewrites_dates else None


def _keys(table: Table) -> list[str]:
    """Names match whatever their case, unless that is all that tells two in one file apart."""
    keys: dict[str, None] = {}
    for name in table.layout.columns:
        keys[f"={name}" if fold(name) in keys else fold(name)] = None
    return list(keys)


def _source_column(names: list[str]) -> str:
    return unique_names([*(name.lower() for name in names), SOURCE_COLUMN])[0][-1]


def _origin(
    key: str, tables: Sequence[Named], keys: Sequence[list[str]], notations: _Notations
) -> ColumnOrigin:
    kinds, is_ambiguous, has_marks = set(), False, False
    for (_, table), own_keys in zip(tables, keys, strict=True):
        if key not in own_keys:
            continue
        at, origin = own_keys.index(key), table.layout.origin
        column = table.columns[at]
        if column.kind != "unknown":
            position = (table.layout.positions or range(len(own_keys)))[at]
            kinds.add(origin.columns[position].kind if origin and origin.columns else "")
        if isinstance(column.notation, Numbers):
            is_ambiguous |= bool(column.rival)
            has_marks |= column.notation.marked
    kind = kinds.pop() if len(kinds) == 1 else ""
    return ColumnOrigin(kind, notations.decimal_separator if has_marks else "", is_ambiguous)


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
        for notice in table.warnings:
            if isinstance(notice, Notice):
                yield notice.about(source)
        for key, column in zip(own_keys, table.columns, strict=True):
            for note in (*column.notes, *column.key_notes):
                if isinstance(note, Notice) and note.code in _OF_CELLS:
                    yield note.about(source, names[key])
