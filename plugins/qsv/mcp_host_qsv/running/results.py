"""What a step leaves behind, and how many rows that has."""

import re
from dataclasses import dataclass
from pathlib import Path

from mcp_host_qsv.binary.processes import read_messages
from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.commands.traits import KEEPS_ROWS, POLARS
from mcp_host_qsv.inputs.columns import ColumnInfo

_MAX_COUNTED_BYTES = 4 << 20
_POLARS_SHAPE = re.compile(r"\(([\d_,]+), \d+\)$")


@dataclass
class StepResult:
    output: Path
    exit_code: int
    messages: str
    row_count: int | None
    warnings: list[str]
    columns: list[ColumnInfo]
    """The columns whose cells are still spelt as in the user's files."""
    extra_files: list[Path]
    cached: bool


def count_output_rows(
    call: Call, output: Path, messages: str, input_rows: int | None
) -> int | None:
    if call.command in POLARS and (shape := _POLARS_SHAPE.search(messages)):
        return int(re.sub(r"\D", "", shape[1]))
    if call.command == "count":
        number = re.match(r"[\d,]+", read_messages(output))
        return int(number[0].replace(",", "")) if number else None
    if call.has("no_headers", "quick", "no_output") or call.command in ("behead", "fmt"):
        return None
    if call.command in KEEPS_ROWS and input_rows is not None:
        return input_rows
    if output.suffix not in (".csv", ".tsv") or output.stat().st_size > _MAX_COUNTED_BYTES:
        return None
    unquoted = output.read_bytes().split(b'"')[::2]
    return max(0, sum(part.count(b"\n") for part in unquoted) - 1)
