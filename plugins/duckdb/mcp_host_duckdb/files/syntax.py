"""Finding one's way in DuckDB's syntax tree."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

Node = dict[str, Any]


class Name(NamedTuple):
    """A column as the query names it, in lower case."""

    table: str
    """Empty if the query does not say, or if it is a subquery."""
    column: str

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
        self._aliases: dict[str, list[Name]] = {}
        every = list(nodes(tree))
        subqueries = {n["key"].lower() for n in every if "key" in n and "value" in n}
        for node in every:
            if node.get("type") == "BASE_TABLE":
                name = node["table_name"].lower()
                self._tables[node.get("alias", name).lower()] = "" if name in subqueries else name
        for node in every:
            if node.get("class") == "COLUMN_REF" and "alias" in node:
                self._aliases.setdefault(node["alias"].lower(), []).append(self.name(node))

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
        names = [self.name(node) for node in expressions if node.get("class") == "COLUMN_REF"]
        return [one for name in names for one in (name, *self._aliases.get(name.column, ()))]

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
