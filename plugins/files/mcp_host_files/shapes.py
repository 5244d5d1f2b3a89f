"""A table's size, columns and problems, found without reading all of a large file."""

import gzip
import io
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from mcp_host import Cache, ToolError, tabular

_READ_WHOLE_BYTES = 1 << 20
_SAMPLE_BYTES = 256 << 10
_MOST_PARTS = 50
_TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".ssv")
_NOT_READ = "Large, so not read here. inspect_csv reads it whole."
# What only says how a file was read.
_ROUTINE = ("blank_rows", "part", "other_sheets", "padded")


@dataclass
class Shape:
    file: str
    part: str = ""
    rows: int | None = None
    is_estimate: bool = False
    columns: dict[str, str] = field(default_factory=dict)
    attention: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ShapeReader:
    tables: tabular.Tables

    def shapes(self, file: Path) -> Iterator[Shape]:
        """One for each table in the file. What cannot be read says why."""
        name = self.tables.host.workspace.display(file)
        try:
            is_large = file.stat().st_size > _READ_WHOLE_BYTES
            if is_large and file.name.lower().removesuffix(".gz").endswith(_TEXT_SUFFIXES):
                yield self._estimated(name, file)
                return
            parts = self.tables.parts(name)
        except (ToolError, OSError, EOFError) as error:
            yield Shape(name, attention=[f"Unreadable: {error}"])
            return
        parts = [part for part in parts if _is_table(part)]
        for part in parts[:_MOST_PARTS] or [tabular.Part("")]:
            shape = Shape(name, part.name)
            try:
                shape = self._unread(shape, part) if is_large else self._read(shape)
            except (ToolError, OSError) as error:
                shape.attention.append(f"Unreadable: {error}")
            if part.hidden:
                shape.attention.append("A hidden sheet.")
            yield shape
        if len(parts) > _MOST_PARTS:
            yield Shape(name, attention=[f"{len(parts) - _MOST_PARTS:,} more tables, not shown."])

    def _read(self, shape: Shape) -> Shape:
        reference = f"{shape.file}#{shape.part}" if shape.part else shape.file
        [source] = self.tables.find(reference)
        return _of_table(shape, self.tables.glance(source))

    def _unread(self, shape: Shape, part: tabular.Part) -> Shape:
        """For a large file of another format: what its driver knows without the rows."""
        rows, columns = part.rows, {}
        if part.kind != "member" and not shape.file.lower().endswith((".gz", ".jsonl", ".json")):
            [source] = self.tables.find(f"{shape.file}#{part.name}" if part.name else shape.file)
            if source.format == "csv":
                return self._estimated(shape.file, source.path)
            if part.kind != "sheet":
                found = self.tables.outline(source)
                rows = found.row_count or rows
                kinds = found.kinds or ["unknown"] * len(found.names or ())
                columns = dict(zip(found.names or (), map(str, kinds), strict=True))
        attention = [] if columns else [_NOT_READ]
        is_estimate = part.kind == "sheet"  # its titles and header count too
        return Shape(shape.file, shape.part, rows, is_estimate, columns, attention)

    def _estimated(self, name: str, file: Path) -> Shape:
        head, share = _head_of(file)
        with self.tables.host.cache.scratch() as folder:
            sample = folder / file.name.removesuffix(".gz")
            sample.write_bytes(head)
            options = tabular.Options(notes="keep")  # the last row is cut short
            layout = tabular.detect(sample, options, self.tables.limits)
            whole_rows = _whole_rows(head.decode(layout.encoding.codec, "ignore"))
            share *= sample.write_bytes(whole_rows.encode(layout.encoding.codec)) / len(head)
            try:
                table = tabular.load(sample, Cache(folder), options, self.tables.limits)
            except ToolError:  # which may be about where the sample was cut
                return Shape(name, attention=[_NOT_READ])
        if not table.row_count:
            return Shape(name, attention=[_NOT_READ])
        rows = round(float(f"{table.row_count / share:.2g}"))
        return replace(_of_table(Shape(name), table), rows=rows, is_estimate=True)


def _is_table(part: tabular.Part) -> bool:
    if part.kind == "member":
        return part.name.lower().endswith(tuple(tabular.table_suffixes()))
    return part.kind != "range" and (part.rows != 0 or part.kind != "sheet")


def _head_of(file: Path) -> tuple[bytes, float]:
    """The start of its text, and what share of the file that is."""
    with file.open("rb") as raw:
        if file.suffix.lower() == ".gz":
            text = gzip.GzipFile(fileobj=raw).read(16 * _SAMPLE_BYTES)
        else:
            text = raw.read(_SAMPLE_BYTES)
        head = text[:_SAMPLE_BYTES]
        return head, len(head) / len(text) * raw.tell() / file.stat().st_size


def _whole_rows(text: str) -> str:
    """Without its last row, which is cut short, perhaps inside quotes."""
    lines = io.StringIO(text, newline="").readlines()[:-1]
    quotes = sum(line.count('"') for line in lines)
    # A quote that stays open for half the text is no quote, but such as the inches in 5".
    for count in range(len(lines), len(lines) // 2, -1):
        if quotes % 2 == 0:
            return "".join(lines[:count])
        quotes -= lines[count - 1].count('"')
    return "".join(lines)


def _of_table(shape: Shape, table: tabular.Table) -> Shape:
    notices = [*table.doubts, *table.notices(table.using_all(tabular.Use.KEY))]
    facts = {str(notice): notice.fact for notice in notices if notice.code not in _ROUTINE}
    attention = [facts[text] for text in tabular.warnings(notices) if text in facts]
    columns = {column.name: str(column.kind) for column in table.columns}
    return replace(shape, rows=table.row_count, columns=columns, attention=attention)
