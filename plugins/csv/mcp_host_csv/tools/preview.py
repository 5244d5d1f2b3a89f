"""Pages of rows, read without the engine and no further than needed."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from mcp_host import Context, tabular
from mcp_host_csv.arguments import Count, ReadOptions
from mcp_host_csv.inputs import Inputs
from mcp_host_csv.rows import Row, as_row, select

# Up to here a page costs the whole file anyway, so its notes and later tables are known too.
_SMALL_BYTES = 1 << 18
_OF_OTHER_PAGES = ("malformed", "blank_rows", "totals")


class Page(TypedDict):
    file: str
    columns: list[str]
    rows: list[Row]
    offset: int
    returned_rows: int
    has_more: bool
    warnings: list[str]


def preview_csv(
    inputs: Inputs,
    context: Context,
    path: str,
    offset: Count = 0,
    limit: Annotated[int, Field(ge=1)] = 50,
    columns: list[str] | None = None,
    options: ReadOptions = None,
) -> Page:
    """Read a page of rows, as the text that the file has."""
    return _page(
        inputs, context, path, offset, inputs.page_size("limit", limit, 50), columns, options
    )


def read_csv(
    inputs: Inputs,
    context: Context,
    path: str,
    offset: Count = 0,
    limit: Annotated[int, Field(ge=1)] = 100,
    columns: list[str] | None = None,
    options: ReadOptions = None,
) -> Page:
    """The same as preview_csv."""
    return _page(
        inputs, context, path, offset, inputs.page_size("limit", limit, 100), columns, options
    )


def first_rows(inputs: Inputs, context: Context, name: str) -> Page:
    """A file's first ten rows."""
    return _page(inputs, context, name, 0, 10, None, None)


def records(batches: Iterable[tabular.Batch], offset: int = 0) -> Iterator[tabular.Record]:
    """The records that are rows, after the first `offset` of them."""
    for batch in batches:
        if offset < len(batch.rows):
            yield from islice((record for record in batch.records if record.cells), offset, None)
        offset = max(0, offset - len(batch.rows))


def _page(
    inputs: Inputs,
    context: Context,
    path: str,
    offset: int,
    limit: int,
    columns: list[str] | None,
    options: tabular.Options | None,
) -> Page:
    tables, options = inputs.tables(context), options or tabular.Options()
    source = tables.find(path)[0]
    notices: list[tabular.Notice | str]
    if _can_read_start(source, options):
        layout, found = _read_start(tables, source, options, range(offset, offset + limit + 1))
        indexes = select(layout, columns)
        notices = [*layout.notes, *(doubt.notice() for doubt in layout.doubts)]
    else:
        unlimited = replace(tables, limits=replace(tables.limits, max_rows=sys.maxsize))
        table = unlimited.open(path, options)
        every_row = records(table.batches(with_totals=True), offset)
        layout, found = table.layout, list(islice(every_row, limit + 1))
        indexes = select(layout, columns)
        uses = {layout.columns[at]: tabular.Use.SHOW for at in indexes}
        notices = [notice for notice in table.notices(uses) if notice.code not in _OF_OTHER_PAGES]
        notices += [doubt for doubt in table.doubts if doubt.column in ("", *uses)]
    page, names = found[:limit], [layout.columns[at] for at in indexes]
    if malformed := [f"{layout.place(r.line)} {r.problem}" for r in page if r.problem]:
        notices.append(f"{len(malformed)} row(s) here are malformed: {'; '.join(malformed[:5])}.")
    return Page(
        file=path if source.is_match else source.name,
        columns=names,
        rows=[as_row(names, (record.cells[at] for at in indexes), options) for record in page],
        offset=offset,
        returned_rows=len(page),
        has_more=len(found) > limit,
        warnings=tabular.warnings(notices),
    )


def _can_read_start(source: tabular.Source, options: tabular.Options) -> bool:
    """Whether it is a large text whose rows need nothing but their layout."""
    changes_rows = options.skip_lines or options.fill_down or options.malformed_rows == "drop"
    is_whole_text = source.format == "csv" and not (source.is_match or source.part)
    return is_whole_text and not changes_rows and source.path.stat().st_size > _SMALL_BYTES


def _read_start(
    tables: tabular.Tables, source: tabular.Source, options: tabular.Options, rows: range
) -> tuple[tabular.Layout, list[tabular.Record]]:
    assert tables.context
    progress = partial(tables.context.progress, message="Reading")

    def read(*, whole: bool) -> tuple[tabular.Layout, list[tabular.Record]]:
        layout = tabular.detect(source.path, options, tables.limits, whole=whole)
        found = records(tabular.batches(layout, progress), rows.start)
        return layout, list(islice(found, len(rows)))

    try:
        return read(whole=False)
    except tabular.WrongEncodingError:
        return read(whole=True)
