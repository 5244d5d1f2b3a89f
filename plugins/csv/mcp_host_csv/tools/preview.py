"""Pages of rows, read without the engine and no further than needed."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from mcp_host import Context, tabular
from mcp_host_csv.arguments import Count, ReadOptions
from mcp_host_csv.inputs import Inputs
from mcp_host_csv.rows import Row, as_row, select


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


def records(layout: tabular.Layout, context: Context, offset: int = 0) -> Iterator[tabular.Record]:
    """The records that are rows, after the first `offset` of them."""
    for batch in tabular.batches(layout, partial(context.progress, message="Reading")):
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
    file, options = inputs.file(path), options or tabular.Options()

    def read(*, whole: bool) -> tuple[tabular.Layout, list[tabular.Record]]:
        layout = tabular.detect(file, options, inputs.limits, whole=whole)
        return layout, list(islice(records(layout, context, offset), limit + 1))

    try:
        layout, found = read(whole=False)
    except tabular.WrongEncodingError:
        layout, found = read(whole=True)
    indexes, page = select(layout, columns), found[:limit]
    names = [layout.columns[at] for at in indexes]
    warnings = list(layout.notes)
    if malformed := [f"line {record.line} {record.problem}" for record in page if record.problem]:
        warnings.append(f"{len(malformed)} row(s) here are malformed: {'; '.join(malformed[:5])}.")
    return Page(
        file=inputs.host.workspace.display(file),
        columns=names,
        rows=[as_row(names, (record.cells[at] for at in indexes), options) for record in page],
        offset=offset,
        returned_rows=len(page),
        has_more=len(found) > limit,
        warnings=warnings,
    )
