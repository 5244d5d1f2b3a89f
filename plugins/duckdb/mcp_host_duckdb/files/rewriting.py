"""The two things that no view can do, done in the query's syntax tree."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any

from mcp_host.tabular import period_numbers
from mcp_host_duckdb.files.syntax import Name, Node, Scope, nodes, operands
from mcp_host_duckdb.files.views import SOURCE_LINE, View

_ORDERINGS = ("COMPARE_LESS", "COMPARE_GREATER", "COMPARE_BETWEEN", "COMPARE_NOT_BETWEEN")


def rewritten(tree: Node | None, parameters: Sequence[Any], views: Sequence[View]) -> Node | None:
    """None if the query can run as it is."""
    numbered = {view.name.lower() for view in views if view.has_source_line}
    periods = {
        name: column.periods
        for view in views
        for column, sql_name in zip(view.table.columns, view.sql_names, strict=False)
        for name in Name.all_for(view.name, sql_name)
        if column.periods
    }
    if tree is None or not (numbered or periods):
        return None
    new, scope = deepcopy(tree), Scope(tree, parameters)
    for node in list(nodes(new)):
        if node.get("type") == "SELECT_NODE":
            _hide_source_line(node, scope, numbered)
        elif str(node.get("type")).startswith(_ORDERINGS):
            _compare_in_time(node, scope, periods)
    return None if new == tree else new


def _hide_source_line(select: Node, scope: Scope, numbered: set[str]) -> None:
    """A star leaves it out."""
    tables = scope.tables_in(select.get("from_table", {}))
    waiting = list(select.get("select_list", ()))
    while waiting:
        node = waiting.pop()
        waiting += operands(node)
        own = {scope.table(node["relation_name"])} if "relation_name" in node else tables
        if node.get("class") == "STAR" and "expr" not in node and own & numbered:
            node["exclude_list"] = list({*node.get("exclude_list", ()), SOURCE_LINE})


def _compare_in_time(comparison: Node, scope: Scope, periods: dict[Name, tuple[str, ...]]) -> None:
    """DuckDB would compare a column of periods with 'Q1 2024' as text."""
    sides = operands(comparison)
    cells = next((periods[name] for name in scope.columns(*sides) if name in periods), None)
    texts = [text for text in map(scope.constant, sides) if isinstance(text, str)]
    if not (cells and texts):
        return
    numbers: dict[str, int] = {}
    for text in texts:
        numbers |= period_numbers(cells, text)
    for side in sides:
        lookup = _call("list_position", _list_of(numbers), _call("concat", dict(side)))
        number = _call("list_extract", _list_of(numbers.values()), lookup)
        side.clear()
        side.update(number)


def _call(function: str, *arguments: Node) -> Node:
    return {
        "class": "FUNCTION",
        "type": "FUNCTION",
        "function_name": function,
        "qualified_name": {"path": [function]},
        "order_bys": {"type": "ORDER_MODIFIER"},
        "arguments": [{"expression": argument} for argument in arguments],
    }


def _list_of(values: Iterable[str | int]) -> Node:
    constants = []
    for value in values:
        literal = {"kind": "STRING" if isinstance(value, str) else "INTEGER", "text": str(value)}
        constants.append({"class": "CONSTANT", "type": "VALUE_CONSTANT", "literal": literal})
    return _call("list_value", *constants)
