"""Telling a total by its formula."""

import re

from mcp_host_excel.areas import Area

_SUM = re.compile(
    r"(?i)[=+ ]*(?:(?:ROUND|IFERROR)\()?(?:SUM\(|SUBTOTAL\(\d+[,;])([^()]+)\)(?:[,;][^()]*\))?"
)


def adds_own_column(formula: str, column: int) -> bool:
    """Whether it is a SUM or SUBTOTAL of several cells, all in this column of this sheet."""
    match = _SUM.fullmatch(formula)
    if not match:
        return False
    count = 0
    for argument in re.split("[,;]", match[1]):
        area = Area.parse(argument)
        if area is None or not area.left == area.right == column:
            return False
        count += 2 if ":" in argument else 1
    return count > 1
