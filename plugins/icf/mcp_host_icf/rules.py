"""Applying a schema's `!defaults` and `unique` constraints across all the parts of a file.

icfpy's `resolve_record` gives the same data, but its deep copy would take a tenth of the indexing.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from icfpy import IcfSchemas

from mcp_host_icf.parsing import Problem
from mcp_host_icf.values import schema_nodes


class Rule(NamedTuple):
    """What one declared object asks of its rows."""

    schema: str
    path: tuple[str, ...]
    defaults: dict[str, str]
    unique: list[str]

    def fill_in(self, rows: Any) -> None:
        """Give one row, or a list of them, the defaults that they lack."""
        for row in [rows] if isinstance(rows, dict) else rows or ():
            for field, value in self.defaults.items():
                row.setdefault(field, value)


def rules_of(schemas: IcfSchemas) -> list[Rule]:
    return [
        Rule(schema, path, node.defaults(), _unique_fields(node.constraints()))
        for schema, path, node in schema_nodes(schemas)
        if node.is_leaf()
    ]


class RuleChecker:
    def __init__(self) -> None:
        self._seen: defaultdict[tuple[object, ...], set[str]] = defaultdict(set)

    def apply(self, rule: Rule, rows: Any, line: int | None) -> Iterator[Problem]:
        """Fill in one row or a list of them, and report the values that were met before."""
        if isinstance(rows, dict):
            rows = [rows]
        for row in rows or ():
            for field in rule.unique:
                seen, value = self._seen[rule.schema, rule.path, field], row.get(field)
                if value in seen:
                    name = f"{rule.path[-1]}.{field}"
                    message = f"'{name}' value \"{value}\" violates the unique constraint."
                    yield Problem("UNIQUE_CONSTRAINT_VIOLATION", message, line)
                elif value:
                    seen.add(value)
        rule.fill_in(rows)


def _unique_fields(constraints: dict[str, list[str]]) -> list[str]:
    return [field for field, keywords in constraints.items() if "unique" in keywords]
