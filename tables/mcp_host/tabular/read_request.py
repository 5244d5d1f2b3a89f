"""One file to read, and what the caller's options mean for each of its columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from mcp_host.tabular.areas import Area
from mcp_host.tabular.delimited.layout import Layout
from mcp_host.tabular.options import DeclaredType, Limits, Options
from mcp_host.tabular.origin import ColumnOrigin, Origin
from mcp_host.tabular.reports.findings import Label
from mcp_host.tabular.reports.names import position_of
from mcp_host.tabular.values.column_stats import ColumnStats
from mcp_host.tabular.values.columns import Column
from mcp_host.tabular.values.inference import Declaration, infer_columns

T = TypeVar("T")


@dataclass(frozen=True)
class ReadRequest:
    path: Path
    options: Options = field(default_factory=Options)
    limits: Limits = field(default_factory=Limits)
    origin: Origin | None = None
    labels: Sequence[Label] = ()
    """A total or a doubtful row that one of these names is data after all."""
    shares_options: bool = False
    """The options serve other files too, so they may name columns that this one lacks."""
    file: str = ""
    """The reference to the file, without a part."""
    area: Area | None = None
    """The part of delimited text that the reference names."""
    copy_to: Path | None = None
    """Where a plain copy goes, if the file needs one."""

    def with_corrections(self, layout: Layout) -> Layout:
        options = self.options
        return replace(
            layout,
            filled_down=tuple(self._by_index(layout, dict.fromkeys(options.fill_down or ()))),
            swapped=tuple(self._by_index(layout, dict.fromkeys(options.swap_day_month or ()))),
            drops_malformed=options.malformed_rows == "drop",
        )

    def empty_stats(self, layout: Layout) -> list[ColumnStats]:
        """For each column, ready for a scan."""
        names = {name: name for name in self.options.date_formats}
        with_formats = self._by_index(layout, names)
        column_stats = []
        for at, declared in enumerate(self._declarations(layout)):
            kind = declared.kind or declared.origin.kind
            formats = self.options.formats_of(with_formats[at]) if at in with_formats else []
            is_declared = kind not in ("", "string") or declared.unreadable_cells is not None
            column_stats.append(ColumnStats(is_declared, formats))
        return column_stats

    def columns(self, layout: Layout, column_stats: Sequence[ColumnStats]) -> list[Column]:
        # A conversion's commas say nothing about how its text cells write numbers.
        delimiter = "\t" if self.origin and self.origin.is_sheet else layout.dialect.delimiter
        return infer_columns(self._declarations(layout), column_stats, self.options, delimiter)

    def columns_for_totals(
        self, layout: Layout, column_stats: Sequence[ColumnStats]
    ) -> list[Column]:
        """A total is a total whatever type the caller gives a column."""
        undeclared = replace(self, options=replace(self.options, column_types={}))
        return undeclared.columns(layout, column_stats)

    def _declarations(self, layout: Layout) -> list[Declaration]:
        options = self.options
        dates: dict[str, DeclaredType] = dict.fromkeys(options.date_formats, "date")
        kinds = self._by_index(layout, dates | options.column_types)
        by_name = options.unreadable_cells if isinstance(options.unreadable_cells, dict) else {}
        choices = self._by_index(layout, by_name)
        years = self._by_index(layout, options.two_digit_years_from)
        known = self.origin.columns if self.origin else []
        positions = layout.positions or range(len(layout.columns))
        declarations = []
        for at, (name, position) in enumerate(zip(layout.columns, positions, strict=True)):
            origin = known[position] if position < len(known) else ColumnOrigin()
            said = kinds.get(at), choices.get(at), years.get(at)
            declarations.append(Declaration(name, origin, *said))
        return declarations

    def _by_index(self, layout: Layout, by_name: Mapping[str, T]) -> dict[int, T]:
        return {
            layout.index(name): value
            for name, value in by_name.items()
            if not self.shares_options or position_of(name, layout.columns) is not None
        }
