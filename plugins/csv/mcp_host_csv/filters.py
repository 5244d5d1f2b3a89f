"""A call's filters, as SQL."""

import math
import operator
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Annotated, Literal

from mcp_host import Brief, ToolError
from mcp_host.tabular import Dates, Label, Numbers, Times, Use, period_numbers, sql_text
from mcp_host.tabular.queries import Field, Fields
from mcp_host_csv.arguments import Value, text_of

Operator = Literal[
    "=", "!=", ">", ">=", "<", "<=", "between", "in", "not_in",
    "contains", "starts_with", "ends_with", "is_null", "not_null",
]  # fmt: skip

_ORDERINGS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_OPPOSITES = {"!=": "=", "not_in": "in", "not_null": "is_null"}
Typed = Decimal | datetime | timedelta | bool
_EXACT = Context(prec=100)


@dataclass(frozen=True)
class Filter:
    column: str | None = None
    operator: Operator | None = None
    value: Value | list[str | bool | int | float] = None
    any: "Annotated[list[Filter] | None, Brief('Instead: filters of which one must hold.')]" = None
    all: "Annotated[list[Filter] | None, Brief('Instead: filters that must all hold.')]" = None


Filters = Annotated[list[Filter] | None, Brief("As in query_csv.")]
Match = Annotated[list[Filter], Brief("Filters, as in query_csv.")]


def where(filters: Sequence[Filter] | None, fields: Fields, connector: str = "AND") -> str:
    """A condition that is true or false for every row, never NULL."""
    conditions = [_condition(one, fields) for one in filters or ()]
    return f"({f' {connector} '.join(conditions)})" if conditions else "true"


def labels_in(filters: Sequence[Filter] | None) -> list[Label]:
    """The texts that filters ask for. One that names a total by its word brings that row back."""
    labels = []
    for one in filters or ():
        labels += labels_in([*(one.any or ()), *(one.all or ())])
        if one.column and one.operator in ("=", "in", "contains", "starts_with", "ends_with"):
            values = one.value if isinstance(one.value, list) else [one.value]
            exact = one.operator in ("=", "in")
            labels += [Label(text, one.column, exact) for text in values if isinstance(text, str)]
    return labels


def _condition(one: Filter, fields: Fields) -> str:
    forms = [one.column is not None, bool(one.any), bool(one.all)]
    if sum(forms) != 1 or (one.column is None) != (one.operator is None):
        raise ToolError(
            'A filter is {"column", "operator", "value"}, {"any": [...]} or {"all": [...]}.'
        )
    if one.column is None or one.operator is None:
        return where(one.any or one.all, fields, "OR" if one.any else "AND")
    field, name = fields.tested(one.column), _OPPOSITES.get(one.operator, one.operator)
    values = one.value if isinstance(one.value, list) else [one.value]
    wants_list = name in ("in", "between")
    if name != "is_null" and (
        one.value is None
        or wants_list != isinstance(one.value, list)
        or (name == "between" and len(values) != 2)
    ):
        wanted = {"between": "[low, high]", "in": "a list"}.get(name, "one value")
        raise ToolError(
            f'The operator "{one.operator}" needs {wanted}. For empty cells use is_null.'
        )
    test = f"coalesce({_test(field, name, values, fields)}, false)"
    return f"NOT {test}" if one.operator in _OPPOSITES else test


def _test(field: Field, name: str, values: Sequence[Value], fields: Fields) -> str:
    if name == "is_null":
        return f"{field.present} IS NULL"
    if name in ("=", "in"):
        condition = one_of(field, values)
        if field.column.is_typed:
            fields.keys.append((field, f"({condition})"))
        return condition
    if name == "between":
        low, high = values
        return f"{_ordering(field, '>=', low, fields)} AND {_ordering(field, '<=', high, fields)}"
    if name in _ORDERINGS:
        return _ordering(field, name, values[0], fields)
    return f"{name}({field.text}, {_text(values[0])})"


def one_of(field: Field, values: Sequence[Value]) -> str:
    choices: dict[str, list[str]] = {}
    for value in values:
        typed = None if _is_exact_text(field, value) else _parse(field, value)
        if typed is None or not field.column.is_typed:
            choices.setdefault(field.text, []).append(_text(value))
        if typed is not None and (literal := _literal(field, typed)):
            choices.setdefault(_subject(field, value, typed), []).append(literal)
    return (
        " OR ".join(f"{sql} IN ({', '.join(found)})" for sql, found in choices.items()) or "false"
    )


def _is_exact_text(field: Field, value: Value) -> bool:
    """Among other text, a text in the column's notation stands for itself: 3.1 is not 3.10."""
    notation = field.column.notation
    if field.column.is_typed or not isinstance(notation, Numbers):
        return False
    return isinstance(value, str) and notation.parse(value) is not None


def _ordering(field: Field, name: str, value: Value, fields: Fields) -> str:
    field = fields.get(field.column.name, Use.SUM if _is_number(value) else Use.ORDER)
    column, typed = field.column, _parse(field, value)
    if column.periods:
        numbers = period_numbers(column.periods, text_of(value))
        wanted = numbers[text_of(value)]
        cells = [cell for cell, number in numbers.items() if _ORDERINGS[name](number, wanted)]
        return f"{field.text} IN ({', '.join(map(sql_text, cells))})" if cells else "false"
    if column.kind == "string" and column.notation is None and _is_number(value):
        raise ToolError(f'"{column.name}" holds text, so it cannot be compared with {value}.')
    if column.notation is None:
        return f"{field.present} {name} {_text(value)}"
    if typed is None:
        form = (
            "a date, such as 2024-01-31" if isinstance(column.notation, Dates) else "of that kind"
        )
        raise ToolError(
            f'"{column.name}" holds {type(column.notation).__name__.lower()}, and {value!r} is not '
            f'{form}. To compare as text, pass options.column_types={{"{column.name}": "string"}}.'
        )
    if (
        isinstance(typed, Decimal)
        and isinstance(column.notation, Numbers)
        and column.notation.is_exact
    ):
        if typed.copy_abs() >= 10**column.notation.digits:  # beyond every cell
            return f"{field.value} IS NOT NULL AND {_ORDERINGS[name](0, typed)}"
        # Round towards the column's own steps, so that the comparison needs no wider type.
        step = Decimal(1).scaleb(-column.notation.scale)
        below = typed.quantize(step, ROUND_FLOOR, _EXACT)
        above = typed.quantize(step, ROUND_CEILING, _EXACT)
        if below != above:
            upwards = name in (">", ">=")
            if typed > 0:
                typed, name = below, ">" if upwards else "<="
            else:
                typed, name = above, ">=" if upwards else "<"
    return f"{_subject(field, value, typed)} {name} {_literal(field, typed)}"


def _parse(field: Field, value: Value) -> Typed | None:
    """A filter's value in the column's kind. It may be in the file's notation or the usual one."""
    notation = field.column.notation
    if isinstance(notation, Numbers) and _is_number(value):
        return Decimal(str(value))
    if notation is None:
        return None
    text = text_of(value)
    own = notation.parse(text)
    if isinstance(notation, Numbers):
        usual = Numbers().parse(text)
        if None not in (own, usual) and own != usual and not field.column.rival:
            raise ToolError(f'"{text}" could mean {own} or {usual}. Pass it as a JSON number.')
        return usual if own is None else own
    if isinstance(notation, Dates) and own is None:
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
        return Dates(notation.days).parse(text)
    return own


def _subject(field: Field, value: Value, typed: object) -> str:
    """A day with no time stands for the whole day, also in a column that has times."""
    whole_day = isinstance(typed, datetime) and ":" not in str(value) and typed.time() == time()
    return f"CAST({field.value} AS DATE)" if whole_day else field.value


def _literal(field: Field, typed: Typed) -> str | None:
    """None for a number that no cell of the column can equal."""
    notation = field.column.notation
    if isinstance(typed, Decimal) and isinstance(notation, Numbers):
        scaled = typed.scaleb(notation.scale, _EXACT)
        fits = typed.copy_abs() < 10**notation.digits and scaled == scaled.to_integral_value()
        return (
            f"CAST('{typed:f}' AS {notation.sql_type})" if fits or not notation.is_exact else None
        )
    if isinstance(typed, timedelta) and isinstance(notation, Times):
        return f"{notation.sql_type} '{notation.format(typed)}'"
    return f"TIMESTAMP '{typed.isoformat(' ')}'" if isinstance(typed, datetime) else str(typed)


def _text(value: Value) -> str:
    return sql_text(unicodedata.normalize("NFC", text_of(value)))


def _is_number(value: object) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))
