"""What xls and xlsb store alike: packed numbers, and formulas as tokens."""

import re
import struct

# Perhaps SUBTOTAL's first argument, then one area, then SUM in either spelling or SUBTOTAL.
_SUM = re.compile(
    rb"(?:\x1e..)?[\x25\x45\x65](?:.{4}|.{8})(..)(..)"
    rb"(?:\x19\x10..|[\x22\x42\x62].(?:\x04\x00|\x58\x01))",
    re.DOTALL,
)


def unpack_number(packed: bytes) -> float:
    """An RK number: 30 bits of an integer or of a float, perhaps in hundredths."""
    bits = int.from_bytes(packed, "little", signed=True)
    number: float = bits >> 2
    if not bits & 2:
        [number] = struct.unpack("<d", struct.pack("<ii", 0, bits & ~3))
    return number / 100 if bits & 1 else number


def tokens_add_own_column(tokens: bytes, column: int) -> bool:
    match = _SUM.fullmatch(tokens)
    if not match:
        return False
    return {int.from_bytes(edge, "little") & 0x3FFF for edge in match.groups()} == {column - 1}
