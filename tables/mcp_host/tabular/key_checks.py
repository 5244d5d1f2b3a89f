"""What can mislead when a column is grouped, joined or counted, as SQL for DuckDB to look into."""

from collections.abc import Sequence
from dataclasses import dataclass

from mcp_host.tabular.doubts import Doubt, Reading
from mcp_host.tabular.notices import Notice
from mcp_host.tabular.values.columns import Column


@dataclass(frozen=True)
class KeyCheck:
    """Run `sql`, and give its first row to `notice`. No row means that all is well."""

    sql: str
    column: Column

    @classmethod
    def of(cls, column: Column, cell: str, source: str) -> "KeyCheck | None":
        """For the text expression `cell` in the table expression `source`, if one is needed."""
        if column.is_nested or (column.is_typed and column.one_spelling):
            return None
        key, spelling = "lower(trim(nfc_normalize(cell)))", "nfc_normalize(cell)"
        telling = f"{key} IS NOT NULL"
        if column.is_typed:
            # 5 and 5.00 are one amount, but 2013.1 and 2013.10 may be two months.
            key, spelling = column.sql("cell"), "regexp_extract(cell, '[0-9][^ )]*')"
            telling = f"{key} % 1 <> 0"
        return cls(
            f"SELECT min(cell), max(cell), count(*) OVER () FROM "
            f"(SELECT DISTINCT {cell} AS cell FROM {source}) WHERE {telling} "
            f"GROUP BY {key} HAVING min({spelling}) <> max({spelling}) ORDER BY 1 LIMIT 1",
            column,
        )

    @property
    def asks(self) -> bool:
        """What it finds is a doubt, and no fact."""
        return self.column.is_typed

    def notice(self, row: Sequence[object]) -> Notice:
        first, second, count = row
        name, pair = self.column.name, f'"{first}" and "{second}"'
        if self.asks:
            readings = (
                Reading("if they are different codes", {"column_types": {name: "string"}}),
                Reading("if they are one number", {"column_types": {name: "decimal"}}),
            )
            return Doubt("merged_spellings", f'"{name}" has both {pair}', readings).notice()
        fact = (
            f'In "{name}", {count} value(s) have spellings that differ only in case or outer '
            f"spaces and count apart, such as {pair}"
        )
        return Notice("similar_groups", fact, column=name)


def repeated_key_notice(table: str, other: str, key: str, repeated: int) -> Notice:
    """For a join in which `repeated` keys, such as `key`, stand in several rows of `table`."""
    fact = (
        f'{repeated:,} join key(s), such as "{key}", are repeated in {table}, so the matching rows '
        f"of {other} are multiplied and their sums are too"
    )
    return Notice("repeated_key", fact)
