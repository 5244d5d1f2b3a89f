"""What a caller should hear of how qsv was given its input."""

from collections.abc import Iterator, Mapping, Sequence

from mcp_host.tabular import Notice, Use
from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.commands.reviewed import unreviewed_parts
from mcp_host_qsv.commands.traits import input_mode
from mcp_host_qsv.inputs.columns import ColumnInfo


def about_unreviewed(call: Call) -> Iterator[Notice]:
    if parts := ", ".join(f'"{part}"' for part in unreviewed_parts(call)):
        given = "a plain copy of the table's rows (UTF-8, commas), not the file's own bytes"
        if input_mode(call) in ("bytes", "text"):
            given = "the file as it is"
        yield Notice("options", f"Not reviewed for this server: {parts}. qsv was given {given}")


def about_values(columns: Sequence[ColumnInfo], uses: Mapping[str, Use]) -> Iterator[Notice]:
    """For a command that computes."""
    used = [column for column in columns if column.name in uses]
    if names := _names([one for one in used if one.kind == "decimal" and not one.fits_a_float]):
        yield Notice("rounded", f"Read as floats, which have 15 to 17 digits: {names}")
    if names := _names([one for one in used if one.rewritten]):
        fact = f"Read with plain numbers, ISO dates and empty cells for missing values: {names}"
        yield Notice("notation", fact)


def _names(columns: Sequence[ColumnInfo]) -> str:
    return ", ".join(column.name for column in columns)[:300]
