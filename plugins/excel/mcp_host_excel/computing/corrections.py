"""Calls that the engine gets wrong, put in words that it gets right. No file has these words."""

from collections.abc import Callable, Iterator

from mcp_host_excel.formulas.calls import ARRAY_START, Call, Expression, nested, only_item, written
from mcp_host_excel.formulas.formula import Name
from mcp_host_excel.formulas.references import Edge, Reference

ADDRESSES = "addresses_by_name_"
"""A name that the engine's workbook must define: rows of a name and its address."""

# The arguments, from 0, for which Excel takes an array and gives one, and the engine fails.
_ONE_AT_A_TIME = {
    "CODE": [0], "HLOOKUP": [2], "LOOKUP": [0], "NETWORKDAYS": [0, 1], "RANK": [0], "RANK.AVG": [0],
    "NETWORKDAYS.INTL": [0, 1], "RANK.EQ": [0], "VLOOKUP": [2], "WEEKNUM": [0], "WORKDAY": [0, 1],
    "WORKDAY.INTL": [0, 1],
}  # fmt: skip
# Given an array there, these make an array of ranges, which the functions below them can read.
_MAKE_RANGES = {"INDIRECT": [0], "OFFSET": [1, 2, 3, 4]}
_READ_RANGES = {
    "AVERAGEIF", "AVERAGEIFS", "COUNTBLANK", "COUNTIF", "COUNTIFS", "N", "SUBTOTAL", "SUMIF",
    "SUMIFS", "T",
}  # fmt: skip
_GIVE_ONE_VALUE = {"COLUMNS", "COUNT", "COUNTA", "MAX", "MIN", "ROWS", "SUM", "SUMPRODUCT"}
_NO_ARRAYS = {"TRUE", "FALSE", ADDRESSES.upper()}
_FIRST = (Edge(1, is_fixed=True),)
_DAYS_IN_EVERY_MONTH = {str(day) for day in range(29)}


def corrected(expression: Expression) -> Expression:
    """It reads as an array formula: a range stands for one cell only after an @."""
    return [_corrected_call(item) if isinstance(item, Call) else item for item in expression]


def _corrected_call(original: Call) -> Call:
    call = Call(original.start, list(map(corrected, original.arguments)))
    if correct := _CORRECTIONS.get(call.function):
        call = correct(call)
    arrays = list(_arrays_in(call))
    return _for_each_value(call, arrays) if arrays else call


def _arrays_in(call: Call) -> Iterator[Expression]:
    """The arguments that the engine must be given one value at a time."""
    takers = [(call, _ONE_AT_A_TIME)]
    if call.function in _READ_RANGES:
        inner = map(only_item, call.arguments)
        takers += [(item, _MAKE_RANGES) for item in inner if isinstance(item, Call)]
    for taker, positions in takers:
        for position, argument in enumerate(taker.arguments):
            if position in positions.get(taker.function, ()) and _may_be_array(argument):
                yield argument


def _may_be_array(expression: Expression) -> bool:
    for before, item in zip(["", *expression], expression, strict=False):
        if before != "@" and _may_give_array(item):
            return True
    return False


def _may_give_array(item: object) -> bool:
    if isinstance(item, Reference):
        return item.is_range
    if not isinstance(item, Call):
        return isinstance(item, Name) and item.name.upper() not in _NO_ARRAYS
    if item.start == ARRAY_START or item.function in ("INDIRECT", "OFFSET", "SEQUENCE"):
        return True
    if item.function in ("MATCH", "XMATCH"):
        return _may_be_array(item.arguments[0])
    return item.function not in _GIVE_ONE_VALUE and any(map(_may_be_array, item.arguments))


def _for_each_value(call: Call, arrays: list[Expression]) -> Call:
    """`arrays` are arguments within the call. Each is replaced by a variable."""
    variables = [f"one_value_{number}" for number in range(len(arrays))]
    bound = []
    for variable, argument in zip(variables, arrays, strict=True):
        bound.append(f"{variable},{written(argument)}")
        argument[:] = [variable]
    ones = "+".join(f"0*ISERROR({variable})" for variable in variables) + "+1"
    stretched = ",".join(f"IF({ones},{variable})" for variable in variables)
    mapped = f"MAP({stretched},LAMBDA({','.join(variables)},{call}))"
    return _let(Call("LET(", [[",".join(bound)], [f"IF(SUM({ones})=1,{call},{mapped})"]]))


def _let(call: Call) -> Call:
    """SUMPRODUCT takes a bare LET for 0."""
    return Call("IF(", [["TRUE"], [call]])


def _date(call: Call) -> Call:
    """When days carry a date across February 1900, the engine misses Excel's 29th."""
    if len(call.arguments) != 3 or written(call.arguments[2]).strip() in _DAYS_IN_EVERY_MONTH:
        return call
    first_day = Call(call.start, [*call.arguments[:2], ["1"]])
    return Call("(", [[call, f"+TRUNC((SIGN({first_day}-60)-SIGN({call}-60))/2)"]])


def _devsq(call: Call) -> Call:
    return Call("(", [[call, f"+IF({Call('COUNT(', call.arguments)},0,#NUM!)"]])


def _indirect(call: Call) -> Call:
    """The engine reads only addresses there, and no name or table."""
    text = written(call.arguments[0])
    address = f"IFERROR(VLOOKUP({text},{ADDRESSES},2,FALSE),{text})"
    return Call(call.start, [nested(address), *call.arguments[1:]])


def _mode(call: Call) -> Call:
    """Text and empty cells are skipped in a range, but not where they stand alone."""
    arguments: list[Expression] = []
    for argument in call.arguments:
        item = only_item(argument)
        if item is not None and not isinstance(item, Call) and not _may_give_array(item):
            argument = [f"IF(OR(ISNUMBER({item}),ISERROR({item})),{item},#VALUE!)"]
        arguments.append(argument)
    return Call(call.start, arguments)


def _as_range(argument: Expression) -> Expression:
    """Some functions take no name for a range, and only the first cell of one that is computed."""
    item = only_item(argument)
    is_indirect = isinstance(item, Call) and item.function == "INDIRECT"
    if isinstance(item, Name) or is_indirect or ":" in argument:
        return [Call("INDEX(", [argument, ["0"], ["0"]])]
    return argument


def _of_range(call: Call) -> Call:
    return Call(call.start, [_as_range(call.arguments[0]), *call.arguments[1:]])


def _aggregate(call: Call) -> Call:
    """Those from 14 on have one range, and then a number."""
    kind = written(call.arguments[0]).strip()
    end = len(call.arguments) if kind.isdecimal() and int(kind) < 14 else 3
    ranges = map(_as_range, call.arguments[2:end])
    return Call(call.start, [*call.arguments[:2], *ranges, *call.arguments[end:]])


def _with_last_range_stretched(call: Call) -> Call:
    """SUMIF(A1:B9,"x",C1:C2) adds up from C1:D9, and LOOKUP reads on past its results too."""
    is_lookup = call.function == "LOOKUP"
    match list(map(only_item, call.arguments)):
        case [first, second, Reference() as last]:
            model = second if is_lookup else first
        case _:
            return call
    if not isinstance(model, Reference) or model.area.shape == last.area.shape:
        return call
    if not is_lookup:  # from one cell, the engine does stretch it
        corner = Reference(last.prefix, last.rows[:1] or _FIRST, last.columns[:1] or _FIRST)
        return Call(call.start, [*call.arguments[:2], [corner]])
    length = f"ROWS({model})*COLUMNS({model})"
    size = f"1,{length}" if len(last.area.rows) == 1 else f"{length},1"
    return Call(call.start, [*call.arguments[:2], nested(f"OFFSET({last},0,0,{size})")])


def _sumproduct(call: Call) -> Call:
    """Of single cells it is a plain product, which takes only numbers."""
    items = list(map(only_item, call.arguments))
    if not all(isinstance(item, Reference) for item in items):
        return call
    is_single = f"ROWS({items[0]})*COLUMNS({items[0]})=1"
    lacks_numbers = f"{Call('COUNT(', call.arguments)}<{len(items)}"
    return Call("(", [[call, f"+IF({is_single},IF({lacks_numbers},#VALUE!,0),0)"]])


_CORRECTIONS: dict[str, Callable[[Call], Call]] = {
    "AGGREGATE": _aggregate,
    "AVERAGEIF": _with_last_range_stretched,
    "COLUMN": _of_range,
    "DATE": _date,
    "DEVSQ": _devsq,
    "INDIRECT": _indirect,
    "LET": _let,
    "LOOKUP": _with_last_range_stretched,
    "MODE": _mode,
    "MODE.SNGL": _mode,
    "OFFSET": _of_range,
    "ROW": _of_range,
    "SUMIF": _with_last_range_stretched,
    "SUMPRODUCT": _sumproduct,
}
