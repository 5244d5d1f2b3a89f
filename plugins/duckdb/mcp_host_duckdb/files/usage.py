"""How a query uses the columns that it names, read from DuckDB's syntax tree.

Names are not resolved as DuckDB would: a use counts for every table with a column of that name,
unless it is qualified by another's. That can add a warning, but loses none.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mcp_host.tabular import Label

Node = dict[str, Any]

_TEXT_TYPES = {"VARCHAR", "TEXT", "STRING", "CHAR", "BPCHAR", "JSON"}
_MATCHES = {"~~", "~~*", "~~~", "contains", "starts_with", "ends_with", "prefix", "suffix", "^@"}
_MATCHES |= {"regexp_matches", "regexp_full_match", "like_escape", "ilike_escape"}
_TIDYING = {"lower", "upper", "lcase", "ucase", "trim", "ltrim", "rtrim", "coalesce"}
_TEXT_FUNCTIONS = re.compile(
    r"!?~~[*~]?|\|\||\^@|(try_)?strptime|replace|translate|[lr]?trim|[lr]pad|lower|upper|[lu]case"
    r"|left|right|substr(ing)?|len(gth)?|strlen|char_length|reverse|position|strpos|instr|contains"
    r"|starts_with|ends_with|prefix|suffix|concat(_ws)?|string_agg|group_concat|listagg|md5|sha\d+"
    r"|regexp_\w+|\w*split\w*|string_to_array|i?like_escape|array_(slice|extract)|levenshtein"
)
_ORDERING_FUNCTIONS = re.compile(r"(arg_?)?(min|max)(_by)?|least|greatest|median|quantile\w*")
_ADDING_FUNCTIONS = {"sum", "avg", "mean", "fsum", "median", "count"}
_EQUALITIES = {"COMPARE_EQUAL", "COMPARE_IN", "COMPARE_NOT_DISTINCT_FROM"}
_INEQUALITIES = {"COMPARE_NOTEQUAL", "COMPARE_NOT_IN", "COMPARE_DISTINCT_FROM"}
_PLAIN_VALUE = re.compile(
    r"-?\d+(\.\d+)?|\d{4}-\d\d-\d\d([ T][\d:.+Z-]+)?|-?\d\d+:\d\d(:\d\d(\.\d+)?)?", re.ASCII
)


class Name(NamedTuple):
    """A column as the query names it, in lower case."""

    table: str
    """Empty if the query does not say, or if it is a subquery."""
    column: str


@dataclass
class Usage:
    spellings: set[str] = field(default_factory=set)
    """Each column name as it is written."""
    named: set[Name] = field(default_factory=set)
    all_of: set[str] = field(default_factory=set)
    """The tables whose every column is in the result; "" stands for all."""
    as_text: set[Name] = field(default_factory=set)
    ordered: set[Name] = field(default_factory=set)
    added: set[Name] = field(default_factory=set)
    tested: set[Name] = field(default_factory=set)
    keys: set[Name] = field(default_factory=set)
    """Those that are grouped, joined or counted as distinct."""
    equal_to: list[tuple[Name, list[Any]]] = field(default_factory=list)
    joins: list[list[tuple[Name, Name]]] = field(default_factory=list)
    """For each join, the pairs of left and right columns that must be equal."""
    labels: list[tuple[Name, Label]] = field(default_factory=list)


def mentions(names: set[Name], table: str, column: str) -> bool:
    return not names.isdisjoint(Name(own, column.lower()) for own in ("", table.lower()))


def usage_of(tree: Node | None, query: str, parameters: Sequence[Any]) -> Usage:
    if tree is None:
        return _guessed(query)
    reader = _Reader(tree, parameters)
    reader.visit(tree, is_negated=False)
    reader.usage.all_of = reader.shown_in(tree["statements"][0]["node"])
    return reader.usage


def _guessed(query: str) -> Usage:
    """For a statement without a tree, such as a PIVOT that finds its own columns."""
    words = {a or b for a, b in re.findall(r'"((?:[^"]|"")+)"|(\w+)', query)}
    names = {Name("", word.replace('""', '"').lower()) for word in words}
    texts = re.findall(r"(?<![<>!])=\s*'([^']*)'", query)
    labels = [(Name("", ""), Label(text)) for text in texts]
    return Usage(words, names, {""}, ordered=names, tested=names, keys=names, labels=labels)


def _nodes(node: Any) -> Iterator[Node]:
    """Every node at or below this one."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node


def _operands(node: Node) -> list[Node]:
    if "arguments" in node:
        return [argument["expression"] for argument in node["arguments"]]
    single = [
        node[key] for key in ("child", "input", "left", "right", "lower", "upper") if key in node
    ]
    return single or node.get("children", [])


class _Reader:
    def __init__(self, tree: Node, parameters: Sequence[Any]) -> None:
        self.usage = Usage()
        self._parameters = parameters
        self._tables: dict[str, str] = {}
        """By alias or name."""
        self._aliases: dict[str, list[Name]] = {}
        nodes = list(_nodes(tree))
        self._subqueries = {
            n["key"].lower() for n in nodes if isinstance(n.get("value"), dict) and "key" in n
        }
        for node in nodes:
            if node.get("type") == "BASE_TABLE":
                name = node["table_name"].lower()
                self._tables[node.get("alias", name).lower()] = (
                    "" if name in self._subqueries else name
                )
        for node in nodes:
            if node.get("class") == "COLUMN_REF" and "alias" in node:
                self._aliases.setdefault(node["alias"].lower(), []).append(self._name(node))

    def visit(self, root: Any, *, is_negated: bool) -> None:
        waiting = [(root, is_negated)]
        while waiting:
            node, is_negated = waiting.pop()
            if isinstance(node, list):
                waiting += [(item, is_negated) for item in node]
            elif isinstance(node, dict):
                self._note(node, is_negated=is_negated)
                is_negated ^= node.get("type") == "OPERATOR_NOT"
                waiting += [(value, is_negated) for value in node.values()]

    def shown_in(self, node: Node) -> set[str]:
        """The tables that a star in the outermost query shows whole."""
        if "select_list" not in node:
            parts: list[Node] = list(filter(None, [*_operands(node), node.get("query")]))
            return set().union(*(self.shown_in(part.get("node", part)) for part in parts))
        stars = [n for n in _nodes(node["select_list"]) if n.get("class") == "STAR"]
        source = node.get("from_table", {})
        if stars and source.get("type") == "SUBQUERY":
            return self.shown_in(source["subquery"]["node"])
        return {self._tables.get(star.get("relation_name", "").lower(), "") for star in stars}

    def _note(self, node: Node, *, is_negated: bool) -> None:
        kind, usage = node.get("type"), self.usage
        if kind == "COLUMN_REF":
            usage.spellings.add(node["column_names"][-1])
            usage.named.update(self._bare(node))
        elif kind == "SELECT_NODE":
            self._note_select(node)
        elif kind == "JOIN":
            self._note_join(node)
        elif kind == "PIVOT":
            usage.keys.update(Name("", name.lower()) for name in node.get("groups", ()))
            for pivot in node.get("pivots", ()):
                usage.keys.update(self._all_bare(pivot.get("pivot_expressions", ())))
        elif kind == "OPERATOR_CAST":
            if node.get("type_expr", {}).get("type_name", "").upper() in _TEXT_TYPES:
                usage.as_text.update(self._bare(node["child"]))
        elif "function_name" in node:
            self._note_function(node, is_negated=is_negated)
        elif str(kind).startswith("COMPARE_"):
            self._note_comparison(node, is_negated=is_negated)
        usage.ordered.update(self._all_bare([o["expression"] for o in node.get("orders", ())]))

    def _note_select(self, node: Node) -> None:
        selected: list[Node] = node.get("select_list", [])

        def resolved(expressions: list[Node]) -> list[Node]:
            """GROUP BY 1 and ORDER BY ALL name selected expressions."""
            if any(expression.get("class") == "STAR" for expression in expressions):
                return selected
            places = [self._constant(expression) for expression in expressions]
            return [
                selected[place - 1] if type(place) is int and 0 < place <= len(selected) else one
                for place, one in zip(places, expressions, strict=True)
            ]

        modifiers = {modifier["type"]: modifier for modifier in node.get("modifiers", ())}
        groups = resolved(node.get("group_expressions", []))
        if node.get("aggregate_handling") == "FORCE_AGGREGATES":
            groups = selected
        if "DISTINCT_MODIFIER" in modifiers:
            groups = [*groups, *modifiers["DISTINCT_MODIFIER"].get("distinct_on_targets", selected)]
        self.usage.keys.update(self._all_bare([group.get("child", group) for group in groups]))
        orders = [
            order["expression"] for order in modifiers.get("ORDER_MODIFIER", {}).get("orders", ())
        ]
        self.usage.ordered.update(self._all_bare(resolved(orders)))
        for test in _nodes([node.get("where_clause"), node.get("having"), groups]):
            self.usage.tested.update(self._bare(test))

    def _note_join(self, node: Node) -> None:
        left, right = self._tables_in(node["left"]), self._tables_in(node["right"])
        pairs = []
        for column in map(str.lower, node.get("using_columns", ())):
            self.usage.named.add(Name("", column))
            pairs.append((Name(_only(left), column), Name(_only(right), column)))
        for test in _nodes(node.get("condition")):
            sides = [self._name(side) for side in _operands(test) if "column_names" in side]
            if test.get("type") == "COMPARE_EQUAL" and len(sides) == 2:
                if sides[0].table in right - left or sides[1].table in left - right:
                    sides.reverse()
                pairs.append((sides[0], sides[1]))
        self.usage.keys.update(name for pair in pairs for name in pair)
        picks_one = node.get("join_type") in ("SEMI", "ANTI") or node.get("ref_type") == "ASOF"
        # The rows of a subquery are not those of its file, so nothing is known of its keys.
        if pairs and not picks_one and "" not in left | right:
            self.usage.joins.append(pairs)

    def _note_function(self, node: Node, *, is_negated: bool) -> None:
        name, operands, usage = node["function_name"].lower(), _operands(node), self.usage
        columns = self._all_bare(operands)
        usage.keys.update(self._all_bare(node.get("partitions", ())))
        if node.get("distinct") or name in ("approx_count_distinct", "mode", "histogram"):
            usage.keys.update(columns)
        elif name in _ADDING_FUNCTIONS:
            usage.added.update(name for inner in _nodes(operands) for name in self._bare(inner))
        if name == "count":
            usage.tested.update(columns)
        if _TEXT_FUNCTIONS.fullmatch(name):
            usage.as_text.update(columns)
        if _ORDERING_FUNCTIONS.fullmatch(name):
            usage.ordered.update(columns)
        if name in _MATCHES and not is_negated and isinstance(self._constant(operands[-1]), str):
            for text in re.split(r"[%*^$|()]|\.[*+]", self._constant(operands[-1])):
                self._note_label(operands[0], text, exact=False)

    def _note_comparison(self, node: Node, *, is_negated: bool) -> None:
        kind, operands = node["type"], _operands(node)
        columns = self._all_bare(operands)
        values = [value for value in map(self._constant, operands) if value is not None]
        texts = [value for value in values if isinstance(value, str)]
        if not all(map(_PLAIN_VALUE.fullmatch, texts)):
            self.usage.as_text.update(columns)  # the file's own spelling
        if kind not in _EQUALITIES | _INEQUALITIES:
            self.usage.ordered.update(columns)
            return
        self.usage.tested.update(columns)
        self.usage.equal_to += [(column, values) for column in columns if values]
        if (kind in _EQUALITIES) != is_negated:
            for operand in operands:
                for text in texts:
                    self._note_label(operand, text, exact=True)

    def _note_label(self, subject: Node, text: str, *, exact: bool) -> None:
        while subject.get("function_name", "").lower() in _TIDYING or "try_cast" in subject:
            subject = _operands(subject)[0]
        self.usage.labels += [
            (name, Label(text, name.column, exact)) for name in self._bare(subject)
        ]

    def _constant(self, node: Node) -> Any:
        if node.get("class") == "PARAMETER":
            place = int(node["identifier"]) if node["identifier"].isdigit() else 0
            return self._parameters[place - 1] if 0 < place <= len(self._parameters) else None
        literal = node.get("literal", {})
        if literal.get("kind") == "INTEGER":
            return int(literal["text"]) if literal["text"].isdecimal() else None
        if literal.get("kind") == "NUMERIC":
            return float(literal["text"].replace("_", ""))
        return literal.get("text", "") if literal.get("kind") == "STRING" else None

    def _name(self, node: Node) -> Name:
        *qualifiers, column = map(str.lower, node["column_names"])
        return Name(self._tables.get(qualifiers[-1], "") if qualifiers else "", column)

    def _bare(self, node: Node) -> list[Name]:
        """The columns that an expression may be, if it is nothing more than a name."""
        if node.get("class") != "COLUMN_REF":
            return []
        name = self._name(node)
        return [name, *self._aliases.get(name.column, ())]

    def _all_bare(self, expressions: Sequence[Node]) -> list[Name]:
        return [name for expression in expressions for name in self._bare(expression)]

    def _tables_in(self, side: Node) -> set[str]:
        if side["type"] == "JOIN":
            return self._tables_in(side["left"]) | self._tables_in(side["right"])
        name = side.get("alias") or side.get("table_name", "")
        return {self._tables.get(name.lower(), "")}


def _only(tables: set[str]) -> str:
    return min(tables) if len(tables) == 1 else ""
