"""An edit into another format, or of one: the table is written anew, with its totals in place."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from mcp_host import tabular
from mcp_host_csv.editing.notations import Respelling
from mcp_host_csv.editing.outputs import Output
from mcp_host_csv.editing.rewriting import Editor
from mcp_host_csv.inputs import Input

_CHUNK_ROWS = 2048


class Converter:
    def __init__(
        self, source: Input, out: Output, scratch: Path, respelt: Mapping[int, Respelling]
    ) -> None:
        self._table = source.table
        self._out = out
        self._spool = scratch / "edited.csv"
        self._columns = list(source.table.columns)
        self._respelt = respelt
        for at, respelling in respelt.items():
            self._columns[at] = respelling.result
        self._rows = 0

    def rewrite(self, edit: Editor, names: Mapping[int, str], appended: Sequence[list[str]]) -> int:
        """The rows go through a file, since new cells may change what a column's type can be."""
        with self._spool.open("w", encoding="utf-8", newline="") as stream:
            edited = self._edited_rows(edit, appended)
            while chunk := list(islice(edited, _CHUNK_ROWS)):
                stream.write(tabular.delimited_text(chunk))
        columns = [replace(c, name=names.get(at, c.name)) for at, c in enumerate(self._columns)]
        with self._spool.open(encoding="utf-8", newline="") as stream:
            rows = csv.reader(stream)
            chunks = iter(lambda: list(islice(rows, _CHUNK_ROWS)), [])
            self._out.table(tabular.Cells(columns, chunks, self._table.layout))
        return self._rows

    def _edited_rows(self, edit: Editor, appended: Sequence[list[str]]) -> Iterator[list[str]]:
        totals = {total.line: total.cells for total in self._table.totals}
        progress = partial(self._out.context.progress, message="Editing")
        waiting: list[list[str]] = []  # totals, which go below any new rows if they are the last
        start = 0
        for block in self._table.blocks(progress):
            changes, index = edit(start, block), 0
            for record in block.batch.records:
                if record.line in totals:
                    waiting.append(self._total(totals[record.line]))
                elif record.cells:
                    yield from waiting
                    waiting = []
                    if (change := changes.get(index, {})) is not None:
                        self._rows += 1
                        yield self._noted(change, record.cells)
                    index += 1
            start += block.row_count
        for row in appended:
            self._rows += 1
            yield self._noted(dict(enumerate(row)), [])
        yield from waiting

    def _total(self, cells: list[str]) -> list[str]:
        new = dict(enumerate(cells))
        new |= {at: respelling.respell(cells[at]) for at, respelling in self._respelt.items()}
        return self._noted(new, [])

    def _noted(self, new: Mapping[int, str], cells: list[str]) -> list[str]:
        """The row with its new cells, each of which its column's type must now make room for."""
        row = cells or [""] * len(self._columns)
        for at, text in new.items():
            row[at] = text
            self._columns[at] = _widened(self._columns[at], text)
        return row


def _widened(column: tabular.Column, text: str) -> tabular.Column:
    if not column.notation or not text or text in column.missing:
        return column
    value = column.parse(text)
    if value is None:
        return replace(column, kind="string", unreadable_cells=column.unreadable_cells + 1)
    if isinstance(column.notation, tabular.Numbers) and column.notation.decimal_separator in text:
        kind = "decimal" if column.kind == "integer" else column.kind
        return replace(column, kind=kind, notation=replace(column.notation, marked=True))
    return column
