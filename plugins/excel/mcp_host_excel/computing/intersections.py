"""Where a formula that is no array formula takes one cell of a range, which Excel shows as @.

The engine marks too many places, and so would add up only "a" in SUM(SUMIF(A:A,{"a","b"},B:B)).
"""

from itertools import zip_longest

from mcp_host_excel.formulas.calls import ARRAY_START, Call, Expression
from mcp_host_excel.formulas.formula import Formula
from mcp_host_excel.formulas.references import Reference

_MARK = "@"
# The arguments, from 0, that are computed as arrays in any formula.
_ARRAY_ARGUMENTS = {
    "AGGREGATE": [2], "FREQUENCY": [0, 1], "GROWTH": [0, 1, 2], "INDEX": [0], "IRR": [0],
    "LINEST": [0, 1], "LOGEST": [0, 1], "LOOKUP": [1, 2], "MIRR": [0], "MODE": [0],
    "MODE.SNGL": [0], "SUMPRODUCT": range(255), "TREND": [0, 1, 2],
}  # fmt: skip
_NEED_AN_ARRAY_FORMULA = {"IF", "IFERROR", "IFNA", "CHOOSE"}
# Even of a constant such as {2,3}, these arguments take only the first value.
_SINGLE_ARGUMENTS = {"INDEX": [1, 2], "VLOOKUP": [2], "HLOOKUP": [2]}


def may_be_misread(formula: Formula) -> bool:
    ranges = (one for one, _ in formula.operands if isinstance(one, Reference) and one.is_range)
    takes_arrays = not formula.functions.isdisjoint(_ARRAY_ARGUMENTS)
    return takes_arrays or ARRAY_START in formula.pieces or any(map(_is_one_cell, ranges))


def as_in_excel(marked: Expression, *, in_array: bool = False) -> Expression:
    """From the engine's marks, Excel's."""
    kept: Expression = []
    for item, following in zip_longest(marked, marked[1:]):
        if isinstance(item, Call):
            kept.append(_call_as_in_excel(item, in_array=in_array))
        elif item != _MARK or not (in_array or _is_constant(following) or _is_one_cell(following)):
            kept.append(item)
    return kept


def _call_as_in_excel(call: Call, *, in_array: bool) -> Call:
    function, arguments = call.function, []
    stays_in_array = in_array and function not in _NEED_AN_ARRAY_FORMULA
    for position, marked in enumerate(call.arguments):
        is_array = stays_in_array or position in _ARRAY_ARGUMENTS.get(function, ())
        argument = as_in_excel(marked, in_array=is_array)
        is_single = not in_array and position in _SINGLE_ARGUMENTS.get(function, ())
        if is_single and any(map(_is_constant, argument)):
            argument = [_MARK, Call("(", [argument])]
        arguments.append(argument)
    return Call(call.start, arguments)


def _is_constant(item: object) -> bool:
    return isinstance(item, Call) and item.start == ARRAY_START


def _is_one_cell(item: object) -> bool:
    """Such as D7:D7."""
    return isinstance(item, Reference) and len(set(item.rows)) == 1 == len(set(item.columns))
