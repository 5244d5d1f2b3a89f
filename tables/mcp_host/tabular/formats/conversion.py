"""What a driver reads, as plain text in the cache that every engine can read."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcp_host.errors import ToolError
from mcp_host.tabular.delimited.strict_text import delimited_text
from mcp_host.tabular.formats.cell_text import (
    NUMBER_TYPES,
    format_values,
    in_chunks,
    kind_of,
    types_in,
)
from mcp_host.tabular.formats.drivers import Rows
from mcp_host.tabular.notices import Notice
from mcp_host.tabular.origin import ColumnOrigin, Origin

if TYPE_CHECKING:
    from mcp_host.storage.cache import Cache

OnChunk = Callable[[int], object]
"""Called with the count of rows so far. It may raise to stop the reading."""


@dataclass
class Conversion:
    origin: Origin
    notices: list[Notice] = field(default_factory=list)
    """Those with a column are about that column alone."""
    flagged_cells: dict[str, list[tuple[int, int]]] = field(default_factory=dict)
    """By the code of their notice: each cell's row in the sheet, and its position in the row."""


def cached_conversion(
    cache: "Cache", source: Path | None, key: object, convert: Callable[[Path], Conversion]
) -> tuple[Path, Conversion]:
    """The text that `convert(file)` writes, and what it returns, once for each `key`."""

    def build(folder: Path) -> None:
        conversion = convert(folder / "rows.csv")
        saved = vars(conversion) | {
            "origin": asdict(conversion.origin),
            "notices": list(map(vars, conversion.notices)),
        }
        (folder / "conversion.json").write_text(json.dumps(saved))

    folder = cache.entry("tabular-converted", source, build, key=json.dumps(key))
    saved: dict[str, Any] = json.loads((folder / "conversion.json").read_text())
    columns = [ColumnOrigin(**column) for column in saved["origin"].pop("columns")]
    origin = Origin(**saved["origin"], columns=columns)
    notices = [Notice(**notice) for notice in saved["notices"]]
    return folder / "rows.csv", Conversion(origin, notices, saved["flagged_cells"])


def convert_records(
    name: str, rows: Rows, names: Sequence[str], file: Path, on_chunk: OnChunk
) -> Conversion:
    """For a format that names its columns and types its values."""
    types: list[set[type]] = [set() for _ in names]
    count = 0
    with file.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        if names:
            stream.write(delimited_text([names]))
        for chunk in in_chunks(rows.values, len(names)) if names else ():
            if set(map(len, chunk)) != {len(names)}:
                raise ToolError(f"The driver for {name} gave a row without {len(names)} values.")
            columns = list(zip(*chunk, strict=True))
            for seen, values in zip(types, columns, strict=True):
                seen |= types_in(values)
            stream.write(delimited_text(list(zip(*map(format_values, columns), strict=True))))
            count += len(chunk)
            on_chunk(count)
    origins = []
    for at, seen in enumerate(types):
        kind = rows.kinds[at] if rows.kinds else kind_of(seen)
        kind = "" if rows.kinds and kind == "unknown" else kind
        has_numbers = kind in ("integer", "decimal") or bool(seen & NUMBER_TYPES)
        origins.append(ColumnOrigin(kind, "." if has_numbers else ""))
    return Conversion(Origin(name=name, columns=origins), rows.notices)
