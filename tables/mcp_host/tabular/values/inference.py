"""Deciding what each column holds, from the evidence of the whole file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

from mcp_host.tabular.notices import Notice
from mcp_host.tabular.options import DeclaredType, Options, Unreadable
from mcp_host.tabular.origin import ColumnOrigin
from mcp_host.tabular.values import date_inference, number_inference
from mcp_host.tabular.values.column_stats import ColumnStats
from mcp_host.tabular.values.columns import Booleans, Column, Kind
from mcp_host.tabular.values.evidence import FileEvidence, as_text, typed_column
from mcp_host.tabular.values.mixed_cells import mixed_cell_doubts, too_long_doubts
from mcp_host.tabular.values.numbers import Numbers
from mcp_host.tabular.values.times import Times


@dataclass(frozen=True)
class Declaration:
    """What the caller and the format say of one column."""

    name: str
    origin: ColumnOrigin
    kind: DeclaredType | None = None
    unreadable_cells: Unreadable | None = None
    first_year: int | None = None


def infer_columns(
    declarations: Sequence[Declaration],
    column_stats: Sequence[ColumnStats],
    options: Options,
    delimiter: str,
) -> list[Column]:
    """A column that could be read two ways follows the file's other columns where they agree."""
    origins = [declared.origin for declared in declarations]
    evidence = _file_evidence(column_stats, origins, options, delimiter)
    columns = [
        _column(declared, stats, options, evidence)
        for declared, stats in zip(declarations, column_stats, strict=True)
    ]
    return _point_out_missing_words(columns, column_stats, _null_values(options))


def _column(
    declared: Declaration, stats: ColumnStats, options: Options, evidence: FileEvidence
) -> Column:
    origin = declared.origin
    base = Column(
        declared.name,
        padded=stats.padded,
        decomposed=stats.decomposed,
        missing=_null_values(options),
        is_nested=origin.is_nested and not declared.kind,
    )
    if declared.kind == "string" or base.is_nested:
        return base
    given = declared.kind or origin.kind
    kind = given or _likeliest_kind(stats)
    choice = declared.unreadable_cells or _choice_for_all(options, stats, kind)
    if choice and kind == "string":
        kind, given = _commonest_kind(stats), ""
    column = _infer(base, stats, kind, declared, evidence, is_loose=choice == "number")
    if given and given != "string":
        column = replace(column, kind=given)  # type: ignore[arg-type]
    elif choice and column.notation:
        column = replace(column, kind=_kind_read(column, kind))
    if (
        column.notation is None
        and not given
        and (stats.days or {".", ","} & {*"".join(stats.numbers)})
    ):
        column = replace(column, has_some_values=True)
    if column.notation is None and 0 < stats.filled == sum(stats.numbers.values()):
        column = replace(column, as_numbers=_as_declared_numbers(base, stats, origin, evidence))
    doubts = [] if choice else mixed_cell_doubts(column, stats)
    if declared.kind:
        column = replace(column, one_spelling=True)
    else:
        doubts += too_long_doubts(column, stats)
    if origin.may_be_swapped and options.swap_day_month is None:
        doubts += date_inference.half_swapped_doubts(column, stats)
    return replace(column, own_doubts=(*column.own_doubts, *doubts)) if doubts else column


def _as_declared_numbers(
    base: Column, stats: ColumnStats, origin: ColumnOrigin, evidence: FileEvidence
) -> Column | None:
    column = number_inference.as_numbers(base, replace(stats, declared=True), origin, evidence)
    return column if column.is_typed and not column.doubts else None


def _null_values(options: Options) -> tuple[str, ...]:
    return tuple(value for value in options.null_values if value)


def _choice_for_all(options: Options, stats: ColumnStats, kind: str) -> Unreadable | None:
    """`unreadable_cells` without names is for the columns that are mostly values."""
    if not isinstance(options.unreadable_cells, str) or stats.is_text:
        return None
    near_values = sum(stats.numbers.values()) + stats.near_values
    is_mostly_values = kind != "string" or 0 < stats.filled <= 2 * near_values
    return options.unreadable_cells if is_mostly_values else None


def _kind_read(column: Column, kind: str) -> Kind:
    if isinstance(column.notation, Numbers):
        return "decimal" if column.notation.scale else "integer"
    return cast(Kind, kind)


def _file_evidence(
    column_stats: Sequence[ColumnStats],
    origins: Sequence[ColumnOrigin],
    options: Options,
    delimiter: str,
) -> FileEvidence:
    evidence = FileEvidence(delimiter, options.decimal_separator)
    for stats, origin in zip(column_stats, origins, strict=True):
        if stats.text >= stats.filled / 2:
            continue
        separators = number_inference.fitting_separators(stats)
        if len(separators) == 1 and not origin.decimal_separator:
            evidence.separators.add(separators[0])
        days = date_inference.fitting_days(stats)
        if len(days) == 1:
            evidence.day_formats.add(days[0])
        evidence.has_dotted_dates |= any(day.startswith("%d.") for day in days)
    return evidence


def _cells_by_kind(stats: ColumnStats) -> dict[str, int]:
    return {
        "decimal": sum(stats.numbers.values()),
        "date": sum(stats.days.values()),
        "boolean": stats.booleans,
        "time": stats.times_of_day,
        "duration": stats.durations,
    }


def _commonest_kind(stats: ColumnStats) -> str:
    counts = _cells_by_kind(stats)
    return max(counts, key=counts.__getitem__)


def _likeliest_kind(stats: ColumnStats) -> str:
    kind = _commonest_kind(stats)
    return kind if 0 < stats.filled <= 2 * _cells_by_kind(stats)[kind] else "string"


def _infer(
    base: Column,
    stats: ColumnStats,
    kind: str,
    declared: Declaration,
    evidence: FileEvidence,
    *,
    is_loose: bool,
) -> Column:
    if kind in ("integer", "decimal"):
        origin = declared.origin
        return number_inference.as_numbers(base, stats, origin, evidence, is_loose=is_loose)
    if kind == "date":
        return date_inference.as_dates(base, stats, evidence, declared.first_year)
    if kind in ("time", "duration"):
        return _as_times(base, stats, is_duration=kind == "duration")
    if kind == "boolean":
        readable = {"boolean": stats.booleans}
        if stats.declared:
            readable |= {shape: stats.numbers.get(shape, 0) for shape in "09"}
        return typed_column(base, stats, "boolean", Booleans(stats.declared), readable)
    return as_text(base, stats)


def _as_times(base: Column, stats: ColumnStats, *, is_duration: bool) -> Column:
    if is_duration:
        readable = {"duration": stats.durations, "time": 0}
        return typed_column(base, stats, "duration", Times(duration=True), readable)
    return typed_column(base, stats, "time", Times(), {"time": stats.times_of_day})


def _point_out_missing_words(
    columns: list[Column], column_stats: Sequence[ColumnStats], null_values: Sequence[str]
) -> list[Column]:
    """NA in a text column may be Namibia, so it stays text even where the file has gaps of NA."""
    used = {word for column in columns if column.notation for word in column.missing}
    used -= set(null_values)
    noted = []
    for column, stats in zip(columns, column_stats, strict=True):
        words = sorted(word for word in stats.missing if word in used and word.strip())
        if words and not column.notation:
            notice = Notice(
                "missing_word",
                f'In "{column.name}", "{words[0]}" was taken as text, though it means no value in '
                "other columns",
                "{options}.null_values={value} makes it no value here too.",
                value=[*null_values, *words],
                column=column.name,
            )
            column = replace(column, key_notes=(notice,))
        noted.append(column)
    return noted
