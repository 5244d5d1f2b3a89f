"""Copying a file with some rows changed, and every other byte as it was."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from mcp_host import ToolError, tabular
from mcp_host_csv.editing.cells import CellWriter
from mcp_host_csv.editing.formulas import FormulaGuard
from mcp_host_csv.editing.outputs import Output
from mcp_host_csv.inputs import Input

Change = Mapping[int, str] | None
"""New text for a row's cells by column index, or None to remove the row."""

Editor = Callable[[int, tabular.Batch], Mapping[int, Change]]
"""Takes the index of a batch's first row and the batch; gives changes by index in `batch.rows`."""


@dataclass
class Rewriter:
    source: Input
    out: Output
    guard: FormulaGuard
    trim: bool = False
    """Also take out the spaces that a file typed as "a, b" has around its cells."""

    def __post_init__(self) -> None:
        self._layout = self.source.layout
        self._writer = CellWriter(self._layout.dialect, len(self._layout.columns))
        self._removed = 0
        if not self._layout.columns:
            raise ToolError(f"{self.source.name} is empty. Start it with create_csv.")

    def rewrite(
        self,
        edit: Editor | None = None,
        *,
        names: Mapping[int, str] | None = None,
        appended: list[list[str]] | None = None,
    ) -> int:
        """Write the edited file, check it, and return its number of rows."""
        layout = self._layout
        title, header, footer = tabular.margins(layout)
        if names:
            header = self._edited(tabular.Record(1, list(layout.header), header), names)
        header = self._writer.trim(header) if self.trim else header
        with self.out.text(layout.encoding) as stream:
            last = title + header
            stream.write(last)
            for text in self._body(edit):
                stream.write(text)
                last = text or last
            if appended:
                unended = last and not last.endswith(("\n", "\r"))
                stream.write(layout.newline if unended else "")
                stream.writelines(self._new_rows(appended, header))
            stream.write(footer)
        rows = self.source.table.row_count - self._removed + len(appended or ())
        if self.out.draft:
            self.out.verify(self._layout_of_draft(), rows, self.source.table.malformed_count)
        self.source.check_unchanged()
        return rows

    def _body(self, edit: Editor | None) -> Iterator[str]:
        start = 0
        progress = partial(self.out.context.progress, message=f"Writing {self.out.name}")
        for batch in tabular.batches(self._layout, progress):
            self.guard.count_copied(batch.rows)
            changes = edit(start, batch) if edit else None
            start += len(batch.rows)
            yield self._changed(batch, changes or {}) if changes or self.trim else batch.text

    def _changed(self, batch: tabular.Batch, changes: Mapping[int, Change]) -> str:
        texts, gone, index = [], [], 0
        for record in batch.records:
            if not record.cells or index not in changes:
                texts.append(self._finished(record, record.text))
            elif (change := changes[index]) is None:
                self._removed += 1
                gone.append(record.cells)
            else:
                texts.append(self._finished(record, self._edited(record, change)))
                gone.append([record.cells[at] for at in change])
            index += bool(record.cells)
        self.guard.count_copied(gone, sign=-1)
        return "".join(texts)

    def _finished(self, record: tabular.Record, text: str) -> str:
        tight = self.trim and record.cells and not record.problem
        return self._writer.trim(text) if tight else text

    def _edited(self, record: tabular.Record, change: Mapping[int, str]) -> str:
        text = self._writer.replace(record, change)
        wanted = [change.get(at, cell) for at, cell in enumerate(record.cells)]
        found = next(self._layout.dialect.reader([text]))[: len(wanted)]
        if found != wanted and [c.strip(" ") for c in found] != [c.strip(" ") for c in wanted]:
            raise ToolError(
                f"Line {record.line} of {self.source.name} cannot be edited without changing its "
                "other cells, so nothing was written. Check its quoting."
            )
        return text

    def _new_rows(self, rows: list[list[str]], header: str) -> Iterator[str]:
        """Quote the columns that the file's first row quotes without needing to."""
        layout, writer = self._layout, self._writer
        first = next((batch.records for batch in tabular.batches(layout)), [])
        model = next((r for r in first if r.cells and not r.problem), None)
        model = model or tabular.Record(1, list(layout.header), header)
        written = writer.split(model.text)[0]
        quoted = [
            writer.is_quoted(raw)
            and (not writer.needs_quotes(cell) or all(map(writer.is_quoted, written)))
            for raw, cell in zip(written, model.cells, strict=False)
        ]
        quoted = [*quoted, *[False] * layout.width][: layout.width]
        padding = [""] * (layout.width - len(layout.columns))
        return (writer.row([*row, *padding], quoted) + layout.newline for row in rows)

    def _layout_of_draft(self) -> tabular.Layout:
        assert self.out.draft
        layout = replace(self._layout, path=self.out.draft, last_line=None)
        footer_rows = self.source.options.skip_footer_rows
        return layout.without_footer(footer_rows) if footer_rows else layout
