"""Writing a column's dates or numbers in another notation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from mcp_host import ToolError, tabular

_SAMPLE_MOMENT = datetime(2024, 1, 31, 13, 45, tzinfo=UTC)


class Respelling:
    def __init__(
        self, column: tabular.Column, spell: Callable[[Any], str], notation: tabular.Notation
    ) -> None:
        if doubts := [
            d for d in column.own_doubts if d.is_met_by({column.name: tabular.Use.VALUE})
        ]:
            raise tabular.question(doubt.notice() for doubt in doubts)
        self.result = replace(column, notation=notation, rival=None)
        """The column once it is respelt."""
        self._column, self._spell = column, spell
        self._new_text = lru_cache(maxsize=1 << 14)(self._read_and_spell)

    def respell(self, cell: str) -> str:
        return self._new_text(cell) or cell

    def unreadable(self, cells: Sequence[str]) -> list[int]:
        no_value = {"", *self._column.missing}
        return [
            row
            for row, cell in enumerate(cells)
            if cell.strip() not in no_value and not self._new_text(cell)
        ]

    def _read_and_spell(self, cell: str) -> str | None:
        column = self._column
        value = column.parse(cell)
        if value is None:
            return None
        if column.rival and column.rival.parse(cell) != value:
            raise column.ambiguity()
        return self._spell(value)


Planned = tuple[dict[int, Respelling], list[tabular.Notice | str]]
"""By column, and what the caller should be told."""


def dates(
    columns: Sequence[tabular.Column], indexes: Sequence[int], form: str, _layout: tabular.Layout
) -> Planned:
    if form and ("%" not in form or not _can_format(form)):
        raise ToolError(f'The date format "{form}" needs strftime codes, as in "%d/%m/%Y".')
    respellings: dict[int, Respelling] = {}
    notices: list[tabular.Notice | str] = []
    for at in indexes:
        column = columns[at]
        if not isinstance(column.notation, tabular.Dates):
            continue
        is_zoned = column.notation.sql_type == "TIMESTAMPTZ"
        new = tabular.Dates((form,) if form else _iso_formats(column.notation))
        respellings[at] = Respelling(column, _date_speller(form, new, is_zoned), new)
        notices += column.notes
        if column.notation.has_time and not new.has_time:
            notices.append(f'The format has no time of day, so "{column.name}" lost its times.')
        if is_zoned:
            notices.append(f'The times in "{column.name}" are now in UTC.')
    return respellings, notices


def numbers(
    columns: Sequence[tabular.Column], indexes: Sequence[int], mark: str, layout: tabular.Layout
) -> Planned:
    if mark not in ("", ".", ","):
        raise ToolError('The value of normalize_numbers is the decimal separator: "." or ",".')
    notices: list[tabular.Notice | str] = []
    others = [c.notation for at, c in enumerate(columns) if at not in indexes and not c.rival]
    marks = {n.decimal_separator for n in others if isinstance(n, tabular.Numbers) and n.marked}
    if not mark and marks == {","}:
        notices.append("The decimal comma was kept, since other columns have it.")
        mark = ","
    mark = mark or "."
    respellings = {}
    for at in indexes:
        column = columns[at]
        if not isinstance(column.notation, tabular.Numbers):
            continue
        new = replace(
            column.notation, decimal_separator=mark, unit="", needs_unit=False, ledger_marks=""
        )
        respellings[at] = Respelling(column, lambda value: f"{value:f}".replace(".", mark), new)
        notices += column.notes
        if new.scale == 3 and (mark, layout.dialect.delimiter) != (".", ","):
            notices.append(
                f'"{column.name}" now has cells such as 1{mark}234, which could be taken for '
                f'thousands. Read the copy with options.decimal_separator="{mark}".'
            )
    return respellings, notices


def _can_format(form: str) -> bool:
    try:
        return bool(_SAMPLE_MOMENT.strftime(form))
    except ValueError:
        return False


def _iso_formats(old: tabular.Dates) -> tuple[str, ...]:
    if not old.has_time:
        return ("%Y-%m-%d",)
    zone = "%z" if old.sql_type == "TIMESTAMPTZ" else ""
    return f"%Y-%m-%d %H:%M:%S{zone}", f"%Y-%m-%d %H:%M:%S.%f{zone}"


def _date_speller(form: str, new: tabular.Dates, is_zoned: bool) -> Callable[[datetime], str]:
    def spell(moment: datetime) -> str:
        moment = moment.replace(tzinfo=UTC) if is_zoned else moment
        if form:
            return moment.strftime(form)
        return moment.isoformat(" ") if new.has_time else moment.date().isoformat()

    return spell
