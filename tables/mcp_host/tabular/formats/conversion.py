"""What a driver reads, as plain text in the cache that every engine can read."""

import json
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TextIO

from mcp_host.errors import ToolError
from mcp_host.tabular.delimited.dialects import count_lines
from mcp_host.tabular.delimited.quoting import delimited_text
from mcp_host.tabular.doubts import Doubt
from mcp_host.tabular.formats.cell_text import (
    NUMBER_TYPES,
    format_values,
    in_chunks,
    kind_of,
    types_in,
)
from mcp_host.tabular.formats.drivers import Nested, Rows
from mcp_host.tabular.notices import Notice
from mcp_host.tabular.origin import ColumnOrigin, Origin

if TYPE_CHECKING:
    from mcp_host.storage.cache import Cache

OnChunk = Callable[[int], object]
"""Called with the count of rows so far. It may raise to stop the reading."""


class FlaggedCell(NamedTuple):
    """A sheet's cell that does not hold what it shows."""

    code: str
    row: int
    column: int
    detail: str = ""


@dataclass
class Conversion:
    origin: Origin
    notices: list[Notice] = field(default_factory=list)
    """Those with a column are about that column alone."""
    doubts: list[Doubt] = field(default_factory=list)
    flagged_cells: list[FlaggedCell] = field(default_factory=list)


def cached_conversion(
    cache: "Cache", source: Path | None, key: object, convert: Callable[[Path], Conversion]
) -> tuple[Path, Conversion]:
    """The text that `convert(file)` writes, and what it returns, once for each `key`."""

    def build(folder: Path) -> None:
        (folder / "conversion.pickle").write_bytes(pickle.dumps(convert(folder / "rows.csv")))

    folder = cache.entry("tabular-converted", source, build, key=json.dumps(key))
    return folder / "rows.csv", pickle.loads((folder / "conversion.pickle").read_bytes())


class RowWriter:
    """Writes a conversion, and notes for `Origin.jumps` which line each row gets."""

    def __init__(self, stream: TextIO, *, line: int = 1, keeps_blank_rows: bool = False) -> None:
        self.jumps: list[tuple[int, int]] = []
        self._stream = stream
        self._keeps_blank_rows = keeps_blank_rows
        self._line = line

    def write(self, rows: Sequence[Sequence[str]], numbers: Sequence[int]) -> None:
        """`numbers` are the rows' own in the source, rising."""
        text = delimited_text(rows, keeps_blank_rows=self._keeps_blank_rows)
        self._stream.write(text)
        if count_lines(text) == len(rows) == numbers[-1] - numbers[0] + 1:
            self._place(numbers[0], len(rows))
            return
        for row, number in zip(rows, numbers, strict=True):
            self._place(number, count_lines(",".join([*row, "."])))

    def _place(self, number: int, lines: int) -> None:
        if not self.jumps or self.jumps[-1][1] - self.jumps[-1][0] != number - self._line:
            self.jumps.append((self._line, number))
        self._line += lines


def convert_records(
    name: str, rows: Rows, names: Sequence[str], file: Path, on_chunk: OnChunk
) -> Conversion:
    """For a format that names its columns and types its values. Its records count from 1."""
    types: list[set[type]] = [set() for _ in names]
    count = 0
    with file.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        writer = RowWriter(stream)
        if names:
            writer.write([names], [0])
        for chunk in in_chunks(rows.values, len(names)) if names else ():
            if set(map(len, chunk)) != {len(names)}:
                raise ToolError(f"The driver for {name} gave a row without {len(names)} values.")
            columns = list(zip(*chunk, strict=True))
            for seen, values in zip(types, columns, strict=True):
                seen |= types_in(values)
            texts = list(zip(*map(format_values, columns), strict=True))
            writer.write(texts, range(count + 1, count + 1 + len(chunk)))
            count += len(chunk)
            on_chunk(count)
    origins = []
    for at, seen in enumerate(types):
        kind = rows.kinds[at] if rows.kinds else kind_of(seen)
        kind = "" if rows.kinds and kind == "unknown" else kind
        has_numbers = kind in ("integer", "decimal") or bool(seen & NUMBER_TYPES)
        origins.append(ColumnOrigin(kind, "." if has_numbers else "", is_nested=seen == {Nested}))
    origin = Origin(name=name, columns=origins, jumps=writer.jumps or [(1, 0)])
    return Conversion(origin, rows.notices)
