"""Where qsv's default would give a wrong answer: the call is corrected, or the caller is asked."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path

from mcp_host import Cache, Context, ToolError
from mcp_host_qsv.binary.program import Binary
from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.inputs.columns import ColumnInfo


def selected(positions: str, columns: Sequence[ColumnInfo]) -> list[ColumnInfo]:
    wanted = positions.split(",")
    return [column for position, column in enumerate(columns, 1) if str(position) in wanted]


def correct_sort(call: Call, columns: Sequence[ColumnInfo]) -> None:
    """qsv compares text unless it is told otherwise, which puts 10 before 9."""
    if call.has("natural", "random") or "numeric" in call.switched_off:
        return
    keys = selected(call.text("select") or "1", columns)
    are_numbers = all(key.kind in ("integer", "decimal") for key in keys)
    if call.has("numeric"):
        if any(key.kind not in ("integer", "decimal", "unknown") and key.mostly for key in keys):
            raise ToolError("numeric sorts only numbers. For other values, use sqlp with ORDER BY.")
        return
    if all(key.sorts_as_text for key in keys):
        return
    is_whole_row = not call.has("select") and call.has("unique")
    if are_numbers and not is_whole_row and not any(key.rewritten for key in keys):
        call.values |= {"numeric": "", "select": call.text("select") or "1"}
        return
    names = ", ".join(f'"{key.name}"' for key in keys if not key.sorts_as_text)
    by_value = "Pass numeric=true" if are_numbers else "Use sqlp with ORDER BY"
    raise ToolError(
        f"{call.command} would order {names} as text, which is not the order of the values. "
        f"{by_value} for that order, or pass numeric=false for the order of the text."
    )


def require_aggregate(call: Call, file: Path) -> None:
    """Left to itself, pivotp often takes the median of the rows that share a cell."""
    if call.text("agg").lower() in ("", "smart") and _has_shared_cells(call, file):
        raise ToolError(
            "Several rows fall into one cell of this pivot. Say how to combine them: "
            'agg="sum", "mean", "median", "min", "max", "len" (a count), "first" or "last".'
        )
    call.values["agg"] = call.text("agg").lower().replace("smart", "") or "first"


def _has_shared_cells(call: Call, file: Path) -> bool:
    with file.open(encoding="utf-8", errors="replace", newline="") as stream:
        rows = csv.reader(stream)
        header = next(rows, [])
        values = call.text("values").split(",")
        keys = [*call.text("on_cols").split(","), *call.text("index").split(",")]
        if not call.has("index"):
            keys = [name for name in header if name not in values]
        indexes = [at for at, name in enumerate(header) if name in keys]
        seen = set()
        for row in rows:
            if (key := hash(tuple(row[at] for at in indexes))) in seen:
                return True
            seen.add(key)
    return False


def correct_coordinates(call: Call, binary: Binary, cache: Cache, context: Context) -> None:
    """qsv 14 writes a point with its latitude first, though GeoJSON wants the longitude first."""

    def swaps() -> bool:
        with cache.scratch() as folder:
            (folder / "point.csv").write_text("lat,lon\n1,2\n")
            argv = [
                "geoconvert",
                "--latitude=lat",
                "--longitude=lon",
                "point.csv",
                "csv",
                "geojson",
            ]
            written = json.loads(binary.run(argv, folder, context).stdout.read_bytes())
            return bool(written["features"][0]["geometry"]["coordinates"][0] == 1)

    if call.has("longitude") and cache.value("qsv.swaps", None, swaps, key=str(binary.identity)):
        call.values |= {"latitude": call.text("longitude"), "longitude": call.text("latitude")}
