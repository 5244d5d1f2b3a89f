"""What can mislead when a column is grouped, joined or counted, as SQL for DuckDB to look into."""

from collections.abc import Sequence
from dataclasses import dataclass

from mcp_host.tabular.notices import Notice
from mcp_host.tabular.values.columns import Column


@dataclass(frozen=True)
class KeyCheck:
    """Run `sql`, and give its first row to `notice`. No row means that all is well."""

    sql: str
    column: Column

    @classmethod
    def of(cls, column: Column, cell: str, source: str) -> "KeyCheck | None":
        """For the text expression `cell` in the table expression `source`, if there is a doubt."""
        if column.is_typed and column.one_spelling:
            return None
        key = column.sql("cell") if column.is_typed else "lower(trim(nfc_normalize(cell)))"
        spelling = "trim(cell)" if column.is_typed else "nfc_normalize(cell)"
        return cls(
            f"SELECT min(cell), max(cell), count(*) OVER () FROM "
            f"(SELECT DISTINCT {cell} AS cell FROM {source}) WHERE {key} IS NOT NULL "
            f"GROUP BY {key} HAVING min({spelling}) <> max({spelling}) ORDER BY 1 LIMIT 1",
            column,
        )

    def notice(self, row: Sequence[object]) -> Notice:
        first, second, count = row
        name = self.column.name
        pair = f'"{first}" and "{second}"'
        if self.column.is_typed:
            return Notice(
                "merged_spellings",
                f'In "{name}", {count} number(s) have several spellings that count as one, '
                f"such as {pair}",
                "If they are different codes, pass {options}.column_types={value}.",
                value={name: "string"},
                column=name,
            )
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
