"""A formula as calls within calls."""

from dataclasses import dataclass, field

from mcp_host_excel.formulas.formula import Operand, function_name, parse

ARRAY_START = "{"


@dataclass
class Call:
    """Also a pair of brackets, or an array such as {1,2}."""

    start: str
    """Such as "SUM(", "(" or "{"."""
    arguments: list["Expression"] = field(default_factory=lambda: [[]])

    @property
    def function(self) -> str:
        return function_name(self.start[:-1])

    def __str__(self) -> str:
        end = "}" if self.start == ARRAY_START else ")"
        return self.start + ",".join(map(written, self.arguments)) + end


Expression = list[str | Operand | Call]


def nested(text: str) -> Expression:
    whole = Call("")
    open_calls = [whole]
    for piece in parse(text).pieces:
        arguments, is_inside = open_calls[-1].arguments, len(open_calls) > 1
        if isinstance(piece, str) and piece.endswith(("(", ARRAY_START)):
            open_calls.append(Call(piece))
            arguments[-1].append(open_calls[-1])
        elif piece in (")", "}") and is_inside:
            open_calls.pop()
        elif piece == "," and is_inside:
            arguments.append([])
        else:
            arguments[-1].append(piece)
    return whole.arguments[0]


def written(expression: Expression) -> str:
    return "".join(map(str, expression))


def only_item(expression: Expression) -> str | Operand | Call | None:
    """What an expression consists of, if that is one thing."""
    items = [item for item in expression if item != " "]
    return items[0] if len(items) == 1 else None
