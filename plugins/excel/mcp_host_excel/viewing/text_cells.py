"""Delimited text as cells. A row's number is the line on which it begins."""

from collections.abc import Iterator, Sequence
from typing import Any

from mcp_host.tabular import Cell, Layout
from mcp_host_excel.areas import Area
from mcp_host_excel.viewing.pages import Entry, Page, paged


def text_range(layout: Layout, areas: Sequence[Area], room: int) -> tuple[dict[str, Any], Page]:
    page = paged(areas, [_entries(layout, area) for area in areas], room)
    return {"cells": page.by_address("cells"), "warnings": []}, page


def _entries(layout: Layout, area: Area) -> Iterator[Entry]:
    with layout.path.open(encoding=layout.encoding.codec, errors="replace", newline="") as stream:
        if stream.read(1) != "\ufeff":
            stream.seek(0)
        records, line = layout.dialect.reader(stream), 1
        for texts in records:
            if line > area.bottom:
                return
            for column, text in enumerate(texts, 1) if line >= area.top else ():
                if text and column in area.columns:
                    yield Cell(line, column), {"cells": text}
            line = records.line_num + 1
