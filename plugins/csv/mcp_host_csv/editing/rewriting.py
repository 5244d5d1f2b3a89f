"""Copying a file with some rows changed, and every other byte as it was."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from mcp_host import ToolError, tabular
from mcp_host_csv.editing.cells import CellWriter
from mcp_host_csv.editing.outputs import Output
from mcp_host_csv.inputs import Input

Change = Mapping[int, str] | None
"""New text for a row's cells by column index, or None to remove the row."""

Editor = Callable[[int, tabular.TextBlock], Mapping[int, Change]]
"""Takes the index of a block's first row and the block; gives changes by index among its rows."""


@dataclass
class Rewriter:
    source: Input
    out: Output
    trim: bool = False
    """Also take out the spaces that a file typed as "a, b" has around its cells."""

    def __post_init__(self) -> None:
        self._layout = self.source.layout
        self._writer = CellWriter(self._layout.dialect, len(self._layout.columns))
        self._formulas = tabular.FormulaGuard("preserve")
        self._rows = 0

    def rewrite(self, edit: Editor, names: Mapping[int, str], appended: Sequence[list[str]]) -> int:
        """Write the edited file, checking all that is not a copy, and return its number of rows."""
        layout = self._layout
        title, header, footer = tabular.margins(layout)
        new_rows = "".join(self._new_rows(appended, header)) if appended else ""
        header = self._header(header, names)
        with self.out.text(layout.encoding) as stream:
            stream.write(title)
            if not self.source.table.row_count and appended:
                header = self._ended(header) + new_rows
                self._rows, new_rows = len(appended), ""
            stream.write(header)
            for text in self._body(edit, new_rows, len(appended)):
                self._formulas.count_in(text, layout.dialect.delimiter)
                stream.write(text)
            stream.write(footer)
            self.out.check_rows(self._rows)
        self.out.notices += self._formulas.notices()
        return self._rows

    def _header(self, text: str, names: Mapping[int, str]) -> str:
        """The header may have more rows, such as one of units. Those stay as they are."""
        header = self._layout.header
        if not header or not (names or self.trim):
            return text
        end = len(text) - len(self._writer.split(text)[1].lstrip("\r\n"))
        first, rest = text[:end], text[end:]
        if names:
            unnamed = [""] * (len(self._layout.columns) - len(header))
            if unnamed and names.keys() - range(len(header)):
                raise ToolError("A column that the header does not name cannot be renamed.")
            first = self._edited(tabular.Record(1, list(header), first), names)
        return (self._writer.trim(first) if self.trim else first) + rest

    def _body(self, edit: Editor, new_rows: str, added: int) -> Iterator[str]:
        table, start = self.source.table, 0
        progress = partial(self.out.context.progress, message=f"Writing {self.out.name}")
        for block in table.blocks(progress):
            changes = edit(start, block)
            start += block.row_count
            self._rows += block.row_count
            takes_new_rows = bool(new_rows) and start == table.row_count
            if not (changes or self.trim or takes_new_rows):
                yield block.text
                continue
            growth = -sum(change is None for change in changes.values())
            self._rows += growth
            is_simple = not (self.trim or takes_new_rows)
            if is_simple and (text := self._with_rows_changed(block, changes)) is not None:
                yield text
                continue
            texts = self._changed(block.batch, changes)
            if takes_new_rows:
                self._insert(texts, block.batch, new_rows)
                new_rows, growth = "", growth + added
                self._rows += added
            yield self._checked(block, "".join(texts), growth)

    def _with_rows_changed(
        self, block: tabular.TextBlock, changes: Mapping[int, Change]
    ) -> str | None:
        """A plain block's new text, parsing only the edited rows. None if that will not do."""
        if not (row_texts := block.row_texts):
            return None
        texts = ["" if at in changes else text for at, text in enumerate(row_texts)]
        edited = {at: change for at, change in sorted(changes.items()) if change is not None}
        wanted = block.rows_at(list(edited))
        for (at, change), cells in zip(edited.items(), wanted, strict=True):
            texts[at] = self._writer.replace(tabular.Record(0, cells, row_texts[at]), change)
            for column, text in change.items():
                cells[column] = text
        found = block.with_text("".join(texts[at] for at in edited))
        return "".join(texts) if found.rows == wanted and not found.malformed else None

    def _changed(self, batch: tabular.Batch, changes: Mapping[int, Change]) -> list[str]:
        """The new text of each record."""
        texts, index = [], 0
        for record in batch.records:
            if not record.cells or index not in changes:
                texts.append(self._finished(record, record.text))
            elif (change := changes[index]) is None:
                texts.append("")
            else:
                texts.append(self._finished(record, self._edited(record, change)))
            if record.cells:
                index += 1
        return texts

    def _insert(self, texts: list[str], batch: tabular.Batch, new_rows: str) -> None:
        """After the last row of data, so that totals stay below."""
        last = max(at for at, record in enumerate(batch.records) if record.cells)
        if not self.source.table.totals:
            last = len(texts) - 1
        texts[last] = self._ended(texts[last]) + new_rows

    def _ended(self, text: str) -> str:
        return text + self._layout.newline if text and not text.endswith(("\n", "\r")) else text

    def _checked(self, block: tabular.TextBlock, text: str, growth: int) -> str:
        """The block's new text, if it parses as the old one did with `growth` more rows."""
        rows, malformed = block.row_count, 0
        if not block.is_plain:
            old = block.with_text(block.text)
            rows, malformed = len(old.rows), len(old.malformed)
        new = block.with_text(text)
        if (len(new.rows), len(new.malformed)) != (rows + growth, malformed):
            self.source.table.check_unchanged()
            raise ToolError(
                f"{self.out.name} was not written: from line {block.line} it read back as "
                f"{len(new.rows):,} rows ({len(new.malformed):,} malformed), not "
                f"{rows + growth:,} ({malformed:,}). "
                "If the source has an unclosed quote, fix that first."
            )
        return text

    def _finished(self, record: tabular.Record, text: str) -> str:
        tight = self.trim and record.cells and not record.problem
        return self._writer.trim(text) if tight else text

    def _edited(self, record: tabular.Record, change: Mapping[int, str]) -> str:
        text = self._writer.replace(record, change)
        size = len(record.cells)
        written = [*next(self._layout.dialect.reader([record.text]), ()), *[""] * size][:size]
        wanted = [change.get(at, cell) for at, cell in enumerate(written)]
        found = next(self._layout.dialect.reader([text]))[: len(wanted)]
        if found != wanted and [c.strip(" ") for c in found] != [c.strip(" ") for c in wanted]:
            raise ToolError(
                f"Line {record.line} of {self.source.name} cannot be edited without changing its "
                "other cells, so nothing was written. Check its quoting."
            )
        return text

    def _new_rows(self, rows: Sequence[list[str]], header: str) -> Iterator[str]:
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
