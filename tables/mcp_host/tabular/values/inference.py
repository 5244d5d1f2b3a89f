"""Deciding what each column holds, from the evidence of the whole file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mcp_host.tabular.notices import Notice
from mcp_host.tabular.options import DeclaredType, Options
from mcp_host.tabular.origin import ColumnOrigin
from mcp_host.tabular.values import date_inference, number_inference
from mcp_host.tabular.values.column_stats import ColumnStats
from mcp_host.tabular.values.columns import Booleans, Column
from mcp_host.tabular.values.evidence import FileEvidence, as_text, typed_column
from mcp_host.tabular.values.times import Times


def infer_columns(
    names: Sequence[str],
    column_stats: Sequence[ColumnStats],
    origins: Sequence[ColumnOrigin],
    declared: Mapping[int, DeclaredType],
    options: Options,
    delimiter: str,
) -> list[Column]:
    """A column that could be read two ways follows the file's other columns where they agree."""
    evidence = _file_evidence(column_stats, origins, options, delimiter)
    null_values = tuple(value for value in options.null_values if value)
    columns = []
    for at, (name, stats) in enumerate(zip(names, column_stats, strict=True)):
        base = Column(name, padded=stats.padded, decomposed=stats.decomposed, missing=null_values)
        if declared.get(at) == "string":
            columns.append(base)
            continue
        kind = declared.get(at) or origins[at].kind
        column = _infer(base, stats, kind or _likeliest_kind(stats), origins[at], evidence)
        if kind and kind != "string":
            column = replace(column, kind=kind, also_text=False)  # type: ignore[arg-type]
        columns.append(column)
    return _point_out_missing_words(columns, column_stats, null_values)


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


def _likeliest_kind(stats: ColumnStats) -> str:
    counts = {
        "decimal": sum(stats.numbers.values()),
        "date": sum(stats.days.values()),
        "boolean": stats.booleans,
        "time": stats.times_of_day,
        "duration": stats.durations,
    }
    kind = max(counts, key=counts.__getitem__)
    return kind if counts[kind] and counts[kind] >= stats.filled / 2 else "string"


def _infer(
    base: Column, stats: ColumnStats, kind: str, origin: ColumnOrigin, evidence: FileEvidence
) -> Column:
    if kind in ("integer", "decimal"):
        return number_inference.as_numbers(base, stats, origin, evidence)
    if kind == "date":
        return date_inference.as_dates(base, stats, evidence)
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
        column = typed_column(base, stats, "duration", Times(duration=True), readable)
    else:
        column = typed_column(base, stats, "time", Times(), {"time": stats.times_of_day})
    return replace(column, also_text=True)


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
