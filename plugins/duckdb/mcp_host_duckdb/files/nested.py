"""The type of a column of lists or objects, so that SQL can reach into them."""

import json
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from mcp_host import Cache, tabular

_MOST_KEYS = 200
_DEEPEST = 20
_MOST_DIGITS = 38


def nested_value(table: tabular.Table, at: int, cache: Cache) -> str:
    """A DuckDB expression over the column's JSON text."""

    def find_structure() -> Any:
        shape = _Shape()
        for batch in table.batches():
            for cell in filter(None, dict.fromkeys(row[at] for row in batch.rows)):
                shape.add(json.loads(cell, parse_float=Decimal), _DEEPEST)
        return shape.structure()

    structure = cache.value("duckdb-nested", table.plain_file, find_structure, key=str(at))
    if structure == "JSON":
        return f"TRY_CAST(c{at} AS JSON)"
    return f"from_json(c{at}, {tabular.sql_text(json.dumps(structure, ensure_ascii=False))})"


@dataclass
class _Shape:
    """What has been seen at one place in the values."""

    types: set[type] = field(default_factory=set)
    members: dict[str, "_Shape"] = field(default_factory=dict)
    items: "_Shape | None" = None
    digits: int = 1
    scale: int = 0

    def add(self, value: Any, depth: int) -> None:
        if value is None:
            return
        self.types.add(type(value) if depth else object)
        if isinstance(value, dict) and depth and len(self.members) <= _MOST_KEYS:
            for key, member in value.items():
                self.members.setdefault(key, _Shape()).add(member, depth - 1)
        elif isinstance(value, list) and depth:
            self.items = self.items or _Shape()
            for item in value:
                self.items.add(item, depth - 1)
        elif type(value) in (int, Decimal):
            self.digits = max(self.digits, Decimal(value).adjusted() + 1)
            self.scale = max(self.scale, -int(Decimal(value).as_tuple().exponent))

    def structure(self) -> Any:
        """As `from_json` takes it. What has no one type stays JSON."""
        if self.types == {list} and self.items:
            return [self.items.structure()]
        if self.types == {dict}:
            # A struct cannot tell apart keys that differ only in case.
            folded = {key.lower() for key in self.members} - {""}
            if not 0 < len(folded) == len(self.members) <= _MOST_KEYS:
                return "JSON"
            return {key: member.structure() for key, member in self.members.items()}
        if self.types and self.types <= {int, Decimal}:
            if self.digits + self.scale > _MOST_DIGITS:
                return "JSON"
            is_small_integer = not self.scale and self.digits <= 18
            return "BIGINT" if is_small_integer else f"DECIMAL({_MOST_DIGITS},{self.scale})"
        if self.types == {bool}:
            return "BOOLEAN"
        return "VARCHAR" if self.types == {str} else "JSON"
