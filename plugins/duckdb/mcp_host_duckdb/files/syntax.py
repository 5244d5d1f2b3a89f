"""Finding one's way in DuckDB's syntax tree."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

Node = dict[str, Any]

TIDYING = {"trim", "ltrim", "rtrim", "nullif", "ifnull", "lower", "upper", "lcase", "ucase"}
_KEEPS_CELLS = TIDYING | {"replace", "regexp_replace", "list", "array_agg", "list_value", "unnest"}
_KEEPS_CELLS |= {"first", "last", "any_value", "mode", "lag", "lead", "first_value", "last_value"}
_CHANGES = ("exclude_list", "replace_list", "columns", "relation_name")
"""What a star may have that changes its columns."""


class Name(NamedTuple):
    """A column as the query names it, in lower case."""

    table: str
    """Empty if the query does not say, or if it is a subquery."""
    column: str
    """Or `*` for all of them, or `#1` for the first."""

    @classmethod
    def all_for(cls, table: str, column: str) -> list["Name"]:
        """What a query may call this table's column."""
        return [cls("", column.lower()), cls(table.lower(), column.lower())]


def nodes(node: Any) -> Iterator[Node]:
    """Every node at or below this one."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node


def operands(node: Node) -> list[Node]:
    if "arguments" in node:
        return [argument["expression"] for argument in node["arguments"]]
    keys = ("child", "input", "left", "right", "lower", "upper")
    return [node[key] for key in keys if key in node] or node.get("children", [])


class Scope:
    """The names and the constants of one query.

    Names are not resolved as DuckDB would: one counts for every table with such a column, unless
    it is qualified by another's.
    """

    def __init__(self, tree: Node, parameters: Sequence[Any]) -> None:
        self._parameters = parameters
        self._tables: dict[str, str] = {}
        """By alias or name."""
        self._aliases: dict[str, list[Node]] = defaultdict(list)
        """The expressions that a name may stand for."""
        every = list(nodes(tree))
        named = (one for node in every for one in node.get("cte_map", {}).get("map", ()))
        self._subqueries = {one["key"].lower(): one["value"].get("query_node", {}) for one in named}
        for node in every:
            if node.get("type") == "BASE_TABLE":
                name = node["table_name"].lower()
                table = "" if name in self._subqueries else name
                self._tables[node.get("alias", name).lower()] = table
        for node in every:
            for alias, expressions in self._named_by(node):
                self._aliases[alias.lower()] += expressions

    def table(self, alias: str) -> str:
        return self._tables.get(alias.lower(), "")

    def tables_in(self, source: Node) -> set[str]:
        """Those of a FROM clause, with "" for anything else."""
        if source.get("type") == "JOIN":
            return self.tables_in(source["left"]) | self.tables_in(source["right"])
        return {self.table(source.get("alias") or source.get("table_name", ""))}

    def name(self, node: Node) -> Name:
        *qualifiers, column = node["column_names"]
        return Name(self.table(qualifiers[-1]) if qualifiers else "", column.lower())

    def columns(self, *expressions: Node) -> list[Name]:
        """The columns that expressions may be, if they are nothing more than names."""
        found = self._followed(expressions, lambda _: ())
        return [self.name(node) for node in found if node.get("class") == "COLUMN_REF"]

    def sources(self, expressions: Iterable[Node]) -> list[Name]:
        """The columns whose cells these expressions give, perhaps tidied or chosen among."""
        names = []
        for node in self._followed(expressions, _cells_passed_on):
            if node.get("class") == "COLUMN_REF":
                names.append(self.name(node))
            elif node.get("class") == "STAR":
                names.append(Name(self.table(node.get("relation_name", "")), "*"))
        return names

    def selected(self, query: Node, place: int, depth: int = 0) -> list[Node]:
        """The expressions that may give a query's column, counted from 1."""
        if "select_list" not in query:
            return [one for part in operands(query) for one in self.selected(part, place, depth)]
        items: list[Node] = query["select_list"]
        if not any(item["class"] == "STAR" for item in items[:place]):
            return items[place - 1 : place]
        is_plain_star = items[0]["class"] == "STAR" and not any(map(items[0].get, _CHANGES))
        if not is_plain_star or depth > len(self._subqueries):
            return items
        return [*self._column_of(query.get("from_table", {}), place, depth), *items[1:]]

    def constant(self, node: Node) -> Any:
        if node.get("class") == "PARAMETER":
            place = int(node["identifier"]) if node["identifier"].isdigit() else 0
            return self._parameters[place - 1] if 0 < place <= len(self._parameters) else None
        literal = node.get("literal", {})
        if literal.get("kind") == "INTEGER":
            return int(literal["text"]) if literal["text"].isdecimal() else None
        if literal.get("kind") == "NUMERIC":
            return float(literal["text"].replace("_", ""))
        return literal.get("text", "") if literal.get("kind") == "STRING" else None

    def _column_of(self, source: Node, place: int, depth: int = 0) -> list[Node]:
        name = source.get("table_name", "").lower()
        if name in self._subqueries:
            return self.selected(self._subqueries[name], place, depth + 1)
        if "subquery" in source:
            return self.selected(source["subquery"]["node"], place, depth)
        if name:
            return [{"class": "COLUMN_REF", "column_names": [name, f"#{place}"]}]
        return [{"class": "STAR"}]

    def _named_by(self, node: Node) -> Iterator[tuple[str, list[Node]]]:
        if "class" in node and "alias" in node:
            yield node["alias"], [node]
        for place, alias in enumerate(node.get("column_name_alias", ()), 1):
            yield alias, self._column_of(node, place)
        for place, alias in enumerate(node.get("aliases", ()), 1):
            yield alias, self.selected(node.get("query_node", {}), place)
        if node.get("type") == "SET_OPERATION_NODE":  # its first part names the columns of all
            for place, item in enumerate(operands(node)[0].get("select_list", ()), 1):
                name = item.get("alias") or item.get("column_names", [""])[-1]
                yield name, self.selected(node, place)

    def _followed(
        self, expressions: Iterable[Node], inner: Callable[[Node], Iterable[Node]]
    ) -> Iterable[Node]:
        """The expressions, those that their names stand for, and so on inwards."""
        waiting, found = list(expressions), {}
        while waiting:
            if id(node := waiting.pop()) not in found:
                found[id(node)] = node
                waiting += inner(node)
                if node.get("class") == "COLUMN_REF":
                    waiting += self._aliases.get(self.name(node).column, ())
        return found.values()


def _cells_passed_on(node: Node) -> list[Node]:
    function = node.get("function_name", "").lower()
    if function in _KEEPS_CELLS or node.get("type") == "OPERATOR_COALESCE":
        return operands(node)
    if function == "if":
        return operands(node)[1:]
    results = [check["then_expr"] for check in node.get("case_checks", ())]
    return [*results, node["else_expr"]] if "else_expr" in node else results
