"""What a query does with the columns that it names, which decides the doubts that it meets."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from mcp_host.tabular import Label, Use
from mcp_host_duckdb.files.syntax import TIDYING, Name, Node, Scope, nodes, operands

READS = Use.SHOW | Use.VALUE

_MATCHES = {"~~", "~~*", "~~~", "contains", "starts_with", "ends_with", "prefix", "suffix", "^@"}
_MATCHES |= {"regexp_matches", "regexp_full_match", "like_escape", "ilike_escape"}
_ORDERING = re.compile(r"(arg_?|list_)?(min|max)(_by)?|least|greatest|median|quantile\w*|\w+_sort")
_ADDING = {"sum", "avg", "mean", "fsum", "median", "count"}
_COUNTING = {"count", "approx_count_distinct", "mode", "histogram"}
_NUMBER_TYPE = re.compile("(?i)INT|DEC|NUMERIC|DOUBLE|FLOAT|REAL")
_EQUALITIES = {"COMPARE_EQUAL", "COMPARE_IN", "COMPARE_NOT_DISTINCT_FROM"}
_INEQUALITIES = {"COMPARE_NOTEQUAL", "COMPARE_NOT_IN", "COMPARE_DISTINCT_FROM"}


@dataclass
class Usage:
    uses: dict[Name, Use] = field(default_factory=lambda: defaultdict(lambda: Use(0)))
    spellings: set[str] = field(default_factory=set)
    """Each column name as it is written."""
    all_of: set[str] = field(default_factory=set)
    """The tables whose every column is in the result; "" stands for all."""
    groups: set[Name] = field(default_factory=set)
    """Those whose equal values count as one."""
    added: set[Name] = field(default_factory=set)
    equal_to: list[tuple[Name, list[Any]]] = field(default_factory=list)
    joins: list[list[tuple[Name, Name]]] = field(default_factory=list)
    """For each join, the pairs of left and right columns that must be equal."""
    labels: list[tuple[Name, Label]] = field(default_factory=list)
    is_ordered: bool = False
    only_describes: bool = False

    def use_of(self, table: str, column: str, place: int) -> Use:
        use = Use(0) if self.all_of.isdisjoint(["", table.lower()]) else READS
        for spelling in (column, "*", f"#{place}"):
            for name in Name.all_for(table, spelling):
                use |= self.uses.get(name, Use(0))
        return use

    def add(self, names: Iterable[Name], use: Use) -> None:
        for name in names:
            self.uses[name] |= use


def usage_of(tree: Node | None, query: str, parameters: Sequence[Any]) -> Usage:
    if tree is None:
        return _guessed(query)
    reader = _Reader(Scope(tree, parameters), Usage())
    waiting: list[tuple[Any, bool]] = [(tree, False)]
    while waiting:
        node, is_negated = waiting.pop()
        if isinstance(node, dict):
            reader.note(node, is_negated=is_negated)
            is_negated ^= node.get("type") == "OPERATOR_NOT"
            node = list(node.values())
        if isinstance(node, list):
            waiting += [(item, is_negated) for item in node]
    top, usage = tree["statements"][0]["node"], reader.usage
    usage.all_of = reader.shown_in(top)
    usage.is_ordered = any("orders" in modifier for modifier in top.get("modifiers", ()))
    usage.only_describes = top.get("from_table", {}).get("show_type", "SUMMARY") != "SUMMARY"
    return usage


def _guessed(query: str) -> Usage:
    """For a statement without a tree, such as a PIVOT that finds its own columns."""
    words = {a or b for a, b in re.findall(r'"((?:[^"]|"")+)"|(\w+)', query)}
    names = {Name("", word.replace('""', '"').lower()) for word in words}
    texts = re.findall(r"(?<![<>!])=\s*'([^']*)'", query)
    labels = [(Name("", ""), Label(text)) for text in texts]
    usage = Usage(spellings=words, all_of={""}, groups=names, labels=labels)
    usage.add(names, READS | Use.KEY)
    ordered = re.findall(r"(?i)\b(?:min|max|order\s+by)\W+(\w+)", query)
    usage.add((Name("", word.lower()) for word in ordered), Use.ORDER)
    return usage


@dataclass
class _Reader:
    scope: Scope
    usage: Usage

    def note(self, node: Node, *, is_negated: bool) -> None:
        kind, usage = str(node.get("type")), self.usage
        if kind == "COLUMN_REF":
            usage.spellings.add(node["column_names"][-1])
            usage.add(self.scope.columns(node), READS)
        elif kind in ("SELECT_NODE", "SET_OPERATION_NODE"):
            self._note_select(node)
        elif node.get("show_type") == "SUMMARY":
            usage.add(self.scope.sources(node.get("query", {}).get("select_list", ())), Use.ORDER)
        elif kind == "JOIN":
            self._note_join(node)
        elif kind == "PIVOT":
            self._note_groups([Name("", name.lower()) for name in node.get("groups", ())])
            for pivot in node.get("pivots", ()):
                self._note_groups(self.scope.columns(*pivot.get("pivot_expressions", ())))
        elif kind == "OPERATOR_CAST":
            self._note_cast(node)
        elif "function_name" in node:
            self._note_function(node, is_negated=is_negated)
        elif kind.startswith("COMPARE_"):
            self._note_comparison(node, is_negated=is_negated)

    def shown_in(self, node: Node) -> set[str]:
        """The tables that a star in the outermost query shows whole."""
        if "select_list" not in node:
            parts: list[Node] = list(filter(None, [*operands(node), node.get("query")]))
            return set().union(*(self.shown_in(part.get("node", part)) for part in parts))
        stars = [n for n in nodes(node["select_list"]) if n.get("class") == "STAR"]
        source = node.get("from_table", {})
        if stars and source.get("type") == "SUBQUERY":
            return self.shown_in(source["subquery"]["node"])
        return {self.scope.table(star.get("relation_name", "")) for star in stars}

    def _note_select(self, node: Node) -> None:
        parts = operands(node) or [node]
        selected: list[Node] = [item for part in parts for item in part.get("select_list", ())]

        def resolved(expressions: list[Node]) -> list[Node]:
            """GROUP BY 1 and ORDER BY ALL name selected expressions."""
            if any(expression.get("class") == "STAR" for expression in expressions):
                return selected
            named = []
            for expression in expressions:
                place = self.scope.constant(expression)
                named += self.scope.selected(node, place) if type(place) is int else [expression]
            return named

        modifiers = {modifier["type"]: modifier for modifier in node.get("modifiers", ())}
        groups = resolved(node.get("group_expressions", []))
        if node.get("aggregate_handling") == "FORCE_AGGREGATES":
            groups = selected
        if "DISTINCT_MODIFIER" in modifiers:
            groups = [*groups, *modifiers["DISTINCT_MODIFIER"].get("distinct_on_targets", selected)]
        self._note_groups(self.scope.columns(*(group.get("child", group) for group in groups)))
        orders = modifiers.get("ORDER_MODIFIER", {}).get("orders", ())
        self.usage.add(self.scope.sources(resolved([o["expression"] for o in orders])), Use.ORDER)
        tests = nodes([node.get("where_clause"), node.get("having"), groups])
        self.usage.add(self.scope.columns(*tests), Use.KEY)

    def _note_groups(self, names: list[Name]) -> None:
        self.usage.groups.update(names)
        self.usage.add(names, READS | Use.KEY)

    def _note_join(self, node: Node) -> None:
        left, right = self.scope.tables_in(node["left"]), self.scope.tables_in(node["right"])
        pairs = []
        for column in map(str.lower, node.get("using_columns", ())):
            pairs.append((Name(_only(left), column), Name(_only(right), column)))
        for test in nodes(node.get("condition")):
            self.usage.add(self.scope.columns(test), Use.KEY)
            sides = [self.scope.name(side) for side in operands(test) if "column_names" in side]
            if test.get("type") == "COMPARE_EQUAL" and len(sides) == 2:
                if sides[0].table in right - left or sides[1].table in left - right:
                    sides.reverse()
                pairs.append((sides[0], sides[1]))
        self._note_groups([name for pair in pairs for name in pair])
        picks_one = node.get("join_type") in ("SEMI", "ANTI") or node.get("ref_type") == "ASOF"
        # The rows of a subquery are not those of its file, so nothing is known of its keys.
        if pairs and not picks_one and "" not in left | right:
            self.usage.joins.append(pairs)

    def _note_cast(self, node: Node) -> None:
        type_name = node.get("type_expr", {}).get("type_name", "")
        if _NUMBER_TYPE.search(type_name):
            self.usage.add(self.scope.sources([node["child"]]), Use.SUM)
        elif type_name.upper().startswith(("DATE", "TIME")):
            self.usage.add(self.scope.sources([node["child"]]), Use.ORDER)

    def _note_function(self, node: Node, *, is_negated: bool) -> None:
        name, arguments, scope = node["function_name"].lower(), operands(node), self.scope
        self._note_groups(scope.columns(*node.get("partitions", ())))
        orders = [*node.get("orders", ()), *node.get("order_bys", {}).get("orders", ())]
        self.usage.add(scope.sources(order["expression"] for order in orders), Use.ORDER)
        if node.get("distinct") or name in _COUNTING - {"count"}:
            self._note_groups(scope.columns(*arguments))
        elif name in _ADDING:
            self.usage.added.update(scope.columns(*nodes(arguments)))
        if name in _COUNTING:
            self.usage.add(scope.columns(*arguments), Use.KEY)
        if _ORDERING.fullmatch(name):
            keys = arguments[1:2] if name.startswith("arg") or name.endswith("_by") else arguments
            self.usage.add(self.scope.sources(keys), Use.ORDER)
        if name in _ADDING - _COUNTING:
            self.usage.add(self.scope.sources(arguments), Use.SUM)
        if name in _MATCHES and not is_negated and isinstance(scope.constant(arguments[-1]), str):
            for text in re.split(r"[%*^$|()]|\.[*+]", scope.constant(arguments[-1])):
                self._note_label(arguments[0], text, exact=False)

    def _note_comparison(self, node: Node, *, is_negated: bool) -> None:
        kind, sides = node["type"], operands(node)
        if kind not in _EQUALITIES | _INEQUALITIES:
            self.usage.add(self.scope.sources(sides), Use.ORDER)
            return
        columns = self.scope.columns(*sides)
        values = [value for value in map(self.scope.constant, sides) if value is not None]
        self.usage.add(columns, Use.KEY)
        self.usage.equal_to += [(column, values) for column in columns if values]
        if (kind in _EQUALITIES) != is_negated:
            for side in sides:
                for text in filter(lambda value: isinstance(value, str), values):
                    self._note_label(side, text, exact=True)

    def _note_label(self, subject: Node, text: str, *, exact: bool) -> None:
        while subject.get("function_name", "").lower() in TIDYING or "try_cast" in subject:
            subject = operands(subject)[0]
        names = self.scope.columns(subject)
        self.usage.labels += [(name, Label(text, name.column, exact)) for name in names]


def _only(tables: set[str]) -> str:
    return min(tables) if len(tables) == 1 else ""
