"""A table that was read whole, and remembering it in the cache."""

import json
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcp_host.errors import ToolError
from mcp_host.tabular.delimited.blocks import BlockRows, BlockSize, TextBlock, text_blocks
from mcp_host.tabular.delimited.dialects import Dialect
from mcp_host.tabular.delimited.encodings import Encoding
from mcp_host.tabular.delimited.layout import Layout
from mcp_host.tabular.delimited.parsing import Progress
from mcp_host.tabular.delimited.plain_copy import is_plain, write_plain_copy
from mcp_host.tabular.delimited.records import Batch
from mcp_host.tabular.formats.references import Source
from mcp_host.tabular.notices import Notice, by_seriousness
from mcp_host.tabular.options import Limits, Options
from mcp_host.tabular.reports import group_labels
from mcp_host.tabular.reports.totals import Total
from mcp_host.tabular.sql import sql_path
from mcp_host.tabular.survey import Request, Survey, survey_file
from mcp_host.tabular.values.column_stats import ColumnStats
from mcp_host.tabular.values.columns import Column

if TYPE_CHECKING:
    from mcp_host.storage.cache import Cache

CACHE_VERSION = 10
"""Raise it whenever the reading of a file changes."""


@dataclass(frozen=True, kw_only=True)
class Table:
    layout: Layout
    columns: tuple[Column, ...]
    row_count: int
    """Rows of data. Malformed ones count; blank ones and totals do not."""
    malformed_count: int
    malformed: tuple[tuple[int, str], ...]
    """Line and problem of the first hundred."""
    warnings: tuple[str, ...]
    """What anyone who uses the rows should be told. Each `Column` has its own notes."""
    plain_file: Path
    """The data as strict comma-separated UTF-8 under `layout.columns`, for any engine.

    It is the file itself if that already is so, else a copy in the cache. Never write to it.
    """
    longest_row: int
    """No row of `plain_file` has more bytes."""
    totals: tuple[Total, ...] = ()
    """The rows that were left out as totals."""
    sources: tuple[Source, ...] = ()
    """The files that `Tables.open` read it from."""
    _left_out: frozenset[int] = frozenset()
    _rows_before_left_out: Sequence[int] = ()
    _block_sizes: Sequence[Sequence[Any]] = field(default=(), repr=False)

    def column(self, name: str) -> Column:
        return self.columns[self.layout.index(name)]

    def check_unchanged(self) -> None:
        """Call it after using the rows, and before replying or replacing a file."""
        for source in self.sources:
            if source.has_changed:
                raise ToolError(
                    f"{source.name} was changed by another program during this call, "
                    "so nothing was returned or written. Try again."
                )

    def blocks(self, progress: Progress | None = None) -> Iterator[TextBlock]:
        """The text between the header and the footer. A block is parsed only when asked."""
        sizes = list(map(BlockSize._make, self._block_sizes))
        return text_blocks(self.layout, sizes, self._left_out, progress)

    def batches(self, progress: Progress | None = None) -> Iterator[Batch]:
        """The rows of `plain_file`. A total is among the records, but has no cells."""
        return (block.batch for block in self.blocks(progress))

    def chunks(self, progress: Progress | None = None) -> Iterator[Sequence[list[str]]]:
        """The same rows, for `Cells`."""
        return map(BlockRows, self.blocks(progress))

    def row_number(self, index: int) -> int:
        """A row's number: the header is 1, totals count, and titles and blank rows do not."""
        first = 2 if self.layout.header else 1
        return first + index + bisect_right(self._rows_before_left_out, index)

    def sql_source(self) -> str:
        """A DuckDB table expression for `plain_file`, with VARCHAR columns c0, c1, ...

        Empty cells are NULL. Nothing is left to DuckDB's own detection, which guesses.
        """
        path = sql_path(self.plain_file)
        columns = ", ".join(f"'c{at}': 'VARCHAR'" for at in range(len(self.columns)))
        longest = max(self.longest_row, 2_000_000)
        return (
            f"read_csv({path}, auto_detect=false, header=true, delim=',', quote='\"', escape='\"', "
            f"columns={{{columns}}}, hive_partitioning=false, compression='none', "
            f"max_line_size={longest}, buffer_size={4 * longest})"
        )


def load(
    path: Path,
    cache: "Cache",
    options: Options | None = None,
    limits: Limits | None = None,
    progress: Progress | None = None,
) -> Table:
    """Read every row of a delimited file, unless the cache remembers this version of it."""
    return load_table(Request(path, options or Options(), limits or Limits()), cache, progress)


def load_table(request: Request, cache: "Cache", progress: Progress | None = None) -> Table:
    def build(folder: Path) -> None:
        copy = folder / "plain.csv"
        survey = survey_file(replace(request, copy_to=copy), progress)
        layout, sizes = survey.layout, survey.scan.blocks
        if is_plain(layout):  # then the last scan wrote none
            copy.unlink(missing_ok=True)
            if not all(size.is_plain for size in sizes):
                blocks = text_blocks(layout, sizes, frozenset(survey.left_out), progress)
                write_plain_copy(layout, blocks, copy)
        (folder / "survey.json").write_text(json.dumps(_to_json(survey)))

    folder = cache.entry("tabular", request.path, build, key=_key(request))
    saved = json.loads((folder / "survey.json").read_text())
    layout = _layout_from_json(saved["layout"], request)
    column_stats = [ColumnStats(**stats) for stats in saved["column_stats"]]
    columns = request.columns(layout, column_stats)
    if not request.origin:
        declared = request.declared_types(layout)
        for at in set(saved["once_text"]) - set(declared):
            columns[at] = replace(columns[at], also_text=columns[at].is_typed)
    if saved["labels_once"]:
        columns[0] = group_labels.with_notice(columns[0])
    copy = folder / "plain.csv"
    longest = max((size[0] for size in saved["blocks"]), default=0)
    return Table(
        layout=layout,
        columns=tuple(columns),
        row_count=saved["row_count"],
        malformed_count=saved["malformed_count"],
        malformed=tuple((line, problem) for line, problem in saved["malformed"]),
        warnings=by_seriousness([*layout.notes, *(Notice(**one) for one in saved["notices"])]),
        plain_file=copy if copy.exists() else request.path,
        # A character takes four bytes at most, and so does an empty cell or a doubled quote.
        longest_row=4 * (longest + len(columns)),
        totals=tuple(map(Total._make, saved["totals"])),
        _left_out=frozenset(saved["left_out"]),
        _rows_before_left_out=saved["rows_before_left_out"],
        _block_sizes=saved["blocks"],
    )


def _key(request: Request) -> str:
    options = request.options
    shaping = vars(options) | {"keep_empty_strings": None}
    shaping["column_types"] = sorted(n for n, t in options.column_types.items() if t != "string")
    name = request.origin and request.origin.name
    # These differ from plugin to plugin and shape no reading, so all plugins share one scan.
    limits = vars(request.limits) | {"section": None, "max_file_size": None}
    return json.dumps(
        [CACHE_VERSION, shaping, limits, request.labels, request.shares_options, name]
    )


def _to_json(survey: Survey) -> dict[str, Any]:
    layout, scan = survey.layout, survey.scan
    apart = {"path": None, "limits": None, "origin": None}
    encoding = vars(layout.encoding) | {"note": layout.encoding.note and vars(layout.encoding.note)}
    return {
        "layout": vars(layout)
        | apart
        | {
            "encoding": encoding,
            "dialect": asdict(layout.dialect),
            "notes": list(map(vars, layout.notes)),
        },
        "column_stats": list(map(vars, scan.column_stats)),
        "row_count": scan.row_count,
        "malformed_count": scan.malformed_count,
        "malformed": scan.malformed,
        "notices": list(map(vars, [*_scan_notices(survey), *survey.notices])),
        "totals": survey.totals,
        "left_out": survey.left_out,
        "rows_before_left_out": scan.rows_before_left_out,
        "once_text": survey.once_text,
        "labels_once": survey.labels_once,
        "blocks": scan.blocks,
    }


def _layout_from_json(saved: dict[str, Any], request: Request) -> Layout:
    note = saved["encoding"]["note"]
    restored = {
        "path": request.path,
        "limits": request.limits,
        "origin": request.origin,
        "encoding": Encoding(**saved["encoding"] | {"note": note and Notice(**note)}),
        "dialect": Dialect(**saved["dialect"]),
        "notes": [Notice(**notice) for notice in saved["notes"]],
    }
    fields: dict[str, Any] = saved | restored
    fields |= {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
    return Layout(**fields)


def _scan_notices(survey: Survey) -> Iterator[Notice]:
    layout, scan = survey.layout, survey.scan
    if scan.malformed_count:
        first = "; ".join(f"{layout.place(line)} {problem}" for line, problem in scan.malformed[:5])
        fact = (
            f"{scan.malformed_count:,} malformed row(s) were read as far as they fit the columns, "
            f"so their values may be out of place: {first}"
        )
        yield Notice("malformed", fact, lines=[line for line, _ in scan.malformed])
    if scan.blank_rows:
        fact = f"Skipped {scan.blank_rows:,} blank row(s)"
        yield Notice("blank_rows", fact, "{options}.skip_blank_rows=false keeps them.")
