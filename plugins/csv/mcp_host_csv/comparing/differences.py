"""Pairing the rows of two tables, and finding those that differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from mcp_host.tabular.queries import Database
from mcp_host_csv.comparing.columns import ColumnPair, Side

_CHANGED_ROWS = "pairs p JOIN l ON l.n = p.l JOIN r ON r.n = p.r"
# DuckDB's time to plan a query grows with the square of its aggregates.
_COLUMNS_AT_ONCE = 200


@dataclass
class Differences:
    """The temporary table `pairs` holds the indexes `l` and `r` of all rows that differ."""

    db: Database
    keys: Sequence[ColumnPair]
    columns: Sequence[ColumnPair]
    """Those that are compared, without the keys."""
    by_value: bool
    tolerance: Decimal

    def pair_rows(self) -> None:
        """A key that either side repeats pairs with nothing, and goes to `repeated`."""
        for at, view in enumerate("lr"):
            key, cells = self._digest(self.keys, at), self._digest(self.columns, at)
            self.db.run(
                f"CREATE TEMP TABLE {view}_digests AS "
                f"SELECT n, {key} AS key, {cells} AS cells FROM {view}"
            )
        self.db.run(
            "CREATE TEMP TABLE repeated AS "
            "SELECT key FROM l_digests GROUP BY key HAVING count(*) > 1 UNION "
            "SELECT key FROM r_digests GROUP BY key HAVING count(*) > 1"
        )
        single = "(FROM {}_digests ANTI JOIN repeated USING (key))"
        self.db.run(
            f"CREATE TEMP TABLE pairs AS SELECT l.n AS l, r.n AS r FROM {single.format('l')} l "
            f"FULL JOIN {single.format('r')} r USING (key) WHERE l.cells IS DISTINCT FROM r.cells"
        )
        if self.tolerance:
            close = f"SELECT p.l FROM {_CHANGED_ROWS} WHERE NOT ({' OR '.join(self._tests())})"
            self.db.run(f"DELETE FROM pairs WHERE l IN ({close})")

    def count_rows(self) -> tuple[int, int, int]:
        """Added, removed and changed."""
        counts = "count(*) - count(l), count(*) - count(r), count(l + r)"
        added, removed, changed = self.db.run(f"SELECT {counts} FROM pairs")[0]
        return added, removed, changed

    def count_cells(self) -> tuple[dict[str, int], int]:
        """The changed cells of each column, and the changed rows that are equal by value."""
        counts, cells = [f"count_if({test})" for test in self._tests()], list[int]()
        for start in range(0, len(counts), _COLUMNS_AT_ONCE):
            some = ", ".join(counts[start : start + _COLUMNS_AT_ONCE])
            cells += self.db.run(f"SELECT {some} FROM {_CHANGED_ROWS}")[0]
        changed = [(pair, count) for pair, count in zip(self.columns, cells, strict=True) if count]
        only_notation = 0
        if not self.by_value and any(pair.value_type for pair, _ in changed):
            differs = " OR ".join(pair.differs(by_value=True) for pair, _ in changed)
            [(only_notation,)] = self.db.run(
                f"SELECT count_if(NOT ({differs})) FROM {_CHANGED_ROWS}"
            )
        return {pair.name: count for pair, count in changed}, only_notation

    def repeated_rows(self, view: str) -> str:
        return f"{view}_digests SEMI JOIN repeated USING (key)"

    def totals(self) -> dict[str, tuple[Decimal, Decimal]]:
        """Of each numeric column, over all rows of each side."""
        numeric = [pair for pair in self._numeric_columns if pair.can_be_summed]
        sums: list[tuple[Any, ...]] = []
        for at, view in enumerate("lr"):
            values = [f"coalesce(sum({p.value(p.sides[at])}), 0)::VARCHAR" for p in numeric]
            sums += self.db.run(f"SELECT {', '.join(values)} FROM {view}") if numeric else [()]
        return {
            pair.name: (Decimal(left), Decimal(right))
            for pair, left, right in zip(numeric, *sums, strict=True)
        }

    def lines(self) -> Iterator[list[list[str]]]:
        """Each difference: its key, kind, column, both cells and their difference."""
        if self.columns:
            yield from self._changed_lines()
        for kind, at, rows in (
            ("removed", 0, "(SELECT l AS n FROM pairs WHERE r IS NULL)"),
            ("added", 1, "(SELECT r AS n FROM pairs WHERE l IS NULL)"),
            ("repeated_left", 0, f"(FROM {self.repeated_rows('l')})"),
            ("repeated_right", 1, f"(FROM {self.repeated_rows('r')})"),
        ):
            yield from self._unpaired_lines(kind, at, rows)

    def _unpaired_lines(self, kind: str, at: int, rows: str) -> Iterator[list[list[str]]]:
        """A line for each numeric column, with zero for the other side; else the key alone."""
        numeric = self._numeric_columns
        names = [pair.name for pair in numeric] or [""]
        cells = [_texts(pair.alone(pair.sides[at])) for pair in numeric] or ["['', '', '']"]
        selected = ", ".join([self._key_cells(at), *cells])
        sql = f"SELECT {selected} FROM {'lr'[at]} SEMI JOIN {rows} USING (n) ORDER BY n"
        return self._lines_of(sql, kind, names)

    def _changed_lines(self) -> Iterator[list[list[str]]]:
        cells = []
        for pair, test in zip(self.columns, self._tests(), strict=True):
            shown = [pair.left.cell, pair.right.cell, f"CAST({pair.difference} AS VARCHAR)"]
            cells.append(f"CASE WHEN {test} THEN {_texts(shown)} END")
        sql = f"SELECT {self._key_cells(0)}, {', '.join(cells)} FROM {_CHANGED_ROWS} ORDER BY p.l"
        return self._lines_of(sql, "changed", [pair.name for pair in self.columns])

    def _lines_of(self, sql: str, kind: str, names: Sequence[str]) -> Iterator[list[list[str]]]:
        """`sql` gives a row's key, then for each name its three cells, or NULL for no line."""
        for chunk in self.db.chunks(sql):
            yield [
                [*key, kind, name, *shown]
                for key, *found in chunk
                for name, shown in zip(names, found, strict=True)
                if shown
            ]

    @property
    def _numeric_columns(self) -> list[ColumnPair]:
        return [pair for pair in self.columns if pair.is_numeric]

    def _key_cells(self, at: int) -> str:
        return _texts([pair.sides[at].cell for pair in self.keys])

    def _tests(self) -> list[str]:
        tests = [p.differs(by_value=self.by_value, tolerance=self.tolerance) for p in self.columns]
        return tests or ["false"]

    def _digest(self, pairs: Sequence[ColumnPair], at: int) -> str:
        """128 bits that stand for these cells, so that large files join within the memory limit."""
        texts = [self._compared_text(pair, pair.sides[at]) for pair in pairs]
        cells = ", ".join(f"strlen({text}), ':', {text}, ','" for text in texts)
        return f"md5_number(concat('', {cells or 'NULL'}))"

    def _compared_text(self, pair: ColumnPair, side: Side) -> str:
        return pair.canonical(side) if self.by_value else side.text


def _texts(cells: Sequence[str]) -> str:
    return "[" + ", ".join(f"coalesce({cell}, '')" for cell in cells) + "]"
