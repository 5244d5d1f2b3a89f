"""Where qsv's default would give a wrong answer: the call is corrected, or the caller is asked."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from mcp_host import ToolError
from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.inputs.columns import ColumnInfo
from mcp_host_qsv.inputs.rows import read_rows

Trial = Callable[[list[str], str], str]
"""What this qsv writes, given its arguments and the text of trial.csv."""

_USUAL_ROUNDING, _FINEST_ROUNDING, _NO_ROUNDING = 4, 28, 9999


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
    rows = read_rows(file)
    header = next(rows, [])
    keys = [*call.text("on_cols").split(","), *call.text("index").split(",")]
    if not call.has("index"):
        keys = [name for name in header if name not in call.text("values").split(",")]
    indexes = [at for at, name in enumerate(header) if name in keys]
    seen = set()
    for row in rows:
        if (key := hash(tuple(row[at] for at in indexes))) in seen:
            return True
        seen.add(key)
    return False


def keep_decimals(call: Call, columns: Sequence[ColumnInfo]) -> None:
    """Statistics are rounded to four decimals, which would make a sum of small rates zero."""
    scale = max((column.scale for column in columns), default=0)
    if scale > _USUAL_ROUNDING:
        call.values.setdefault("round", str(scale if scale <= _FINEST_ROUNDING else _NO_ROUNDING))


def correct_coordinates(call: Call, trial: Trial) -> None:
    """qsv 14 writes a point with its latitude first, though GeoJSON wants the longitude first."""
    argv = ["geoconvert", "--latitude=lat", "--longitude=lon", "trial.csv", "csv", "geojson"]
    [point] = json.loads(trial(argv, "lat,lon\n1,2\n"))["features"]
    if point["geometry"]["coordinates"][0] == 1:
        call.values |= {"latitude": call.text("longitude"), "longitude": call.text("latitude")}


def correct_nulls(call: Call, trial: Trial) -> None:
    """In qsv 14 the flag that should let empty keys match is what stops them."""
    if "empty" not in trial(["joinp", "--nulls", *["k", "trial.csv"] * 2], "k,v\n,empty\nx,y\n"):
        del call.values["nulls"]
