"""Reading the files that a pattern matches, each in its own layout and notation."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mcp_host.errors import ToolError, did_you_mean
from mcp_host.tabular.doubts import Doubt, Reading
from mcp_host.tabular.formats.conversion import Conversion, cached_conversion
from mcp_host.tabular.formats.references import Source
from mcp_host.tabular.loading import CACHE_VERSION
from mcp_host.tabular.notices import Notice, listed
from mcp_host.tabular.opening import Opener, names_of, version_of
from mcp_host.tabular.options import Options
from mcp_host.tabular.read_request import ReadRequest
from mcp_host.tabular.reports.total_words import has_total_word, is_balance_label
from mcp_host.tabular.stacking.file_doubts import renamed_columns
from mcp_host.tabular.stacking.stack import column_keys, stack
from mcp_host.tabular.table import Table
from mcp_host.tabular.values.dates import Dates
from mcp_host.tabular.values.numbers import Numbers

_OF_VALUES = ("null_values", "column_types", "unreadable_cells", "two_digit_years_from")


def open_stack(
    opener: Opener, reference: str, sources: list[Source], request: ReadRequest
) -> Table:
    progress, options = opener.progress(f"Reading {reference}"), request.options
    labels = [
        one for one in request.labels if has_total_word(one.text) or is_balance_label(one.text)
    ]
    each = replace(request, labels=labels, shares_options=True)

    def convert(file: Path) -> Conversion:
        copies = _copies(sources) if options.duplicate_files != "keep" else {}
        is_once = options.duplicate_files == "once"
        wanted = [source for source in sources if not (is_once and source.name in copies)]
        tables = _open_all(opener, wanted, each)
        named = [(source.name, table) for source, table in zip(wanted, tables, strict=True)]
        conversion = stack(reference, named, file, lambda count: progress(count, 0))
        conversion.doubts += renamed_columns(named, options.rename)
        if copies and is_once:
            conversion.notices.append(
                Notice("duplicate_files", f"{_same(copies)}, so was left out")
            )
        elif copies:
            conversion.doubts.append(_identical_files(copies))
        return conversion

    files = [(source.name, source.identity, version_of(source)) for source in sources]
    key = [CACHE_VERSION, reference, files, vars(options), vars(opener.limits), labels]
    file, conversion = cached_conversion(opener.host.cache, None, key, convert)
    # Each file was read with the rest of the options.
    whole = Options(**{name: getattr(options, name) for name in _OF_VALUES})
    return opener.open_converted(file, conversion, replace(request, options=whole))


def check_file_options(options: Options, sources: Sequence[Source]) -> None:
    known = {name for source in sources for name in names_of(source)} if options.files else set()
    for name in options.files.keys() - known:
        raise ToolError(f'files has "{name}", which is not read here.{did_you_mean(name, known)}')


def _open_all(opener: Opener, sources: Sequence[Source], request: ReadRequest) -> list[Table]:
    progress = opener.progress("Reading the files")
    tables: list[Table] = []
    for source in sources:
        progress(len(tables), len(sources))
        tables.append(_open_match(opener, source, request))
    header = _usual_header(tables)
    for at, table in enumerate(tables):
        if table.layout.regions and table.layout.own_cells(table.layout.header) != header:
            tables[at] = _open_match(opener, sources[at], request, header)
    kinds = _kinds_of_values(tables)
    for at, table in enumerate(tables):
        if declared := _with_some_values(table, kinds):
            options = request.options.updated({"column_types": declared})
            tables[at] = _open_match(opener, sources[at], replace(request, options=options), header)
    return tables


def _open_match(
    opener: Opener, source: Source, request: ReadRequest, header: Sequence[str] = ()
) -> Table:
    """A notation that is given for many files must not overrule one that shows its own."""
    options = request.options
    try:
        table = opener.open(source, request, header)
        if (options.decimal_separator or options.date_formats) and _unreadable_cells(table):
            own = replace(
                request, options=replace(options, decimal_separator=None, date_formats={})
            )
            table = min(table, opener.open(source, own, header), key=_unreadable_cells)
    except ToolError as error:
        problem = error.args[0]
        if isinstance(problem, Notice):
            raise ToolError(problem.about(source.name)) from None
        raise
    return table


def _unreadable_cells(table: Table) -> int:
    return sum(column.unreadable_cells for column in table.columns)


def _usual_header(tables: Sequence[Table]) -> Sequence[str]:
    """That of most rows. A short statement's largest table may be its summary."""
    rows: Counter[tuple[str, ...]] = Counter()
    for table in tables:
        rows[tuple(table.layout.own_cells(table.layout.header))] += table.row_count
    return max(rows, key=rows.__getitem__)


def _kinds_of_values(tables: Sequence[Table]) -> dict[str, str]:
    """The columns that some file has numbers or dates in."""
    kinds = {}
    for table in tables:
        for key, column in zip(column_keys(table), table.columns, strict=True):
            if isinstance(column.notation, Numbers | Dates):
                kinds[key] = "date" if isinstance(column.notation, Dates) else "decimal"
    return kinds


def _with_some_values(table: Table, kinds: dict[str, str]) -> dict[str, str]:
    """Of those, the ones that are mostly text in this file. Their values have its notation too."""
    return {
        column.name: kinds[key]
        for key, column in zip(column_keys(table), table.columns, strict=True)
        if key in kinds and column.notation is None and column.has_some_values
    }


def _copies(sources: Sequence[Source]) -> dict[str, str]:
    """The name of each file that has the same bytes as another, with that one's."""
    sizes = {source.name: source.path.stat().st_size for source in sources}
    counts = Counter(sizes.values())
    originals: dict[tuple[str, str], str] = {}
    copies = {}
    for source in sorted(sources, key=lambda source: len(source.name)):
        if sizes[source.name] and counts[sizes[source.name]] > 1:
            with source.path.open("rb") as stream:
                digest = hashlib.file_digest(stream, "sha256").hexdigest()
            original = originals.setdefault((digest, _place_of(source)), source.name)
            if original != source.name:
                copies[source.name] = original
    return copies


def _place_of(source: Source) -> str:
    """Files in folders such as year=2024 hold different rows, whatever their bytes."""
    return "/".join([source.part, *(part for part in source.name.split("/")[:-1] if "=" in part)])


def _same(copies: dict[str, str]) -> str:
    return listed([f"{copy} is identical to {original}" for copy, original in copies.items()])


def _identical_files(copies: dict[str, str]) -> Doubt:
    readings = (
        Reading("to count such files once", {"duplicate_files": "once"}),
        Reading("to count each", {"duplicate_files": "keep"}, is_current=True),
    )
    return Doubt("identical_files", _same(copies), readings)
