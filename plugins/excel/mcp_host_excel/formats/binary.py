"""What xls and xlsb store alike: packed numbers, errors, and formulas as tokens."""

import re
import struct

from mcp_host.tabular import Cell
from mcp_host_excel.formulas.sums import Addends

# Perhaps SUBTOTAL's first argument, then one area, then SUM in either spelling or SUBTOTAL.
_SUM = re.compile(
    rb"(?:\x1e..)?[\x25\x45\x65](.{4}|.{8})(..)(..)"
    rb"(?:\x19\x10..|[\x22\x42\x62].(?:\x04\x00|\x58\x01))",
    re.DOTALL,
)
_ERRORS = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!"}


def unpack_number(packed: bytes) -> float:
    """An RK number: 30 bits of an integer or of a float, perhaps in hundredths."""
    bits = int.from_bytes(packed, "little", signed=True)
    number: float = bits >> 2
    if not bits & 2:
        [number] = struct.unpack("<d", struct.pack("<ii", 0, bits & ~3))
    return number / 100 if bits & 1 else number


def error_text(code: int) -> str:
    return _ERRORS.get(code, "#N/A")


def own_column_addends(tokens: bytes, cell: Cell) -> Addends:
    match = _SUM.fullmatch(tokens)
    if not match:
        return ()
    rows, *edges = match.groups()
    if {int.from_bytes(edge, "little") & 0x3FFF for edge in edges} != {cell.column - 1}:
        return ()
    top, bottom = struct.unpack("<HH" if len(rows) == 4 else "<II", rows)
    return ((top + 1 - cell.row, bottom + 1 - cell.row),)
