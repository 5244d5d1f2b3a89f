"""Laying an ICX file's tags and summaries over those that the source gave."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from icfpy import IcfDocument

from mcp_host_icf.about import IndexState
from mcp_host_icf.freshness import check_freshness
from mcp_host_icf.icx import Icx, Row
from mcp_host_icf.lines import UnreadableError
from mcp_host_icf.loader import Loader
from mcp_host_icf.parsing import Problem
from mcp_host_icf.tables import add_problems
from mcp_host_icf.words import one_line


class Overlay:
    def __init__(self, db: sqlite3.Connection, loader: Loader, frame: IcfDocument) -> None:
        self._db = db
        self._loader = loader
        self._frame = frame
        self._covered: set[int] = set()
        self._unknown: dict[str, None] = {}
        self._ambiguous: dict[str, None] = {}

    def apply(self, index: Path, path: Path, report: Callable[[float], None]) -> IndexState:
        try:
            icx = Icx(index)
        except UnreadableError as error:
            reason = f"it {error}".removesuffix(".")
            add_problems(self._db, [Problem("UNUSABLE_INDEX", f"{index.name} {error}")])
            return IndexState(state="unusable", reason=reason)
        state, reason = check_freshness(icx.metadata, self._frame.metadata, path)
        rows: Iterable[Row] = (row for row in icx.rows(report) if not self._is_master(row))
        if state == "unverified":
            rows = list(rows)
            if any(row.id and not self._numbers("id", row.id) for row in rows):
                state, reason = "stale", "it lists records that the file does not have"
        for row in rows:
            if number := self._find(row):
                self._add(number, row, stale=state == "stale", generated=icx.is_generated)
        problems = list(self._problems(index.name, icx))
        found = IndexState(state=state)
        if reason:
            found["reason"] = reason
        if problems:
            found["problem_count"] = len(problems)
        if missing := self._loader.record_count - len(self._covered):
            found["records_not_listed"] = missing
        if state == "stale":
            problems.insert(0, Problem("STALE_INDEX", f"{index.name} is stale: {reason}."))
        add_problems(self._db, problems)
        return found

    def _is_master(self, row: Row) -> bool:
        """icf.js lists master rows among the records, with a checksum but no line."""
        return (
            not row.has_line
            and f"{row.table}:{row.id}" in self._loader.masters
            and (row.has_checksum or not self._frame.schemas.has(row.table))
        )

    def _find(self, row: Row) -> int | None:
        found = self._numbers("id", row.id)
        if len(found) != 1 and len(by_uuid := self._numbers("uuid", row.uuid)) == 1:
            found = by_uuid
        if len(found) == 1:
            return found[0]
        if row.id and not found:
            self._unknown[row.id] = None
        elif row.summary or not all(map(self._is_typed, row.tags)):
            self._ambiguous[row.id] = None
        return None

    def _numbers(self, column: str, value: str) -> list[int]:
        query = f"SELECT number FROM entries WHERE {column} = ? AND number > 0 LIMIT 2"
        return [number for (number,) in self._db.execute(query, [value])]

    def _is_typed(self, tag: str) -> bool:
        kind, colon, _ = tag.partition(":")
        return bool(colon) and kind in self._loader.master_counts

    def _add(self, number: int, row: Row, *, stale: bool, generated: bool) -> None:
        self._covered.add(number)
        # What a generator once copied from the source, the source now tells better.
        outdated = stale and (generated or row.has_checksum)
        tags = [(number, tag) for tag in row.tags if not (outdated and self._is_typed(tag))]
        changes = self._db.total_changes
        self._db.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?)", tags)
        if row.summary:
            self._db.execute(
                "UPDATE entries SET summary = ? WHERE number = ? AND NOT (? AND summary_is_stated)",
                (one_line(row.summary, 500), number, stale),
            )
        if stale and self._db.total_changes > changes:
            self._db.execute("UPDATE entries SET stale = 1 WHERE number = ?", [number])

    def _problems(self, file: str, icx: Icx) -> Iterator[Problem]:
        """None is an error, since the document itself is whole."""
        for problem in icx.problems:
            place = f"{file}, line {problem.line}" if problem.line else file
            yield Problem(f"INDEX_{problem.code}", f"{place}: {problem.message}")
        for name in self._unknown:
            yield Problem("UNKNOWN_INDEX_ID", f'{file} lists "{name}", but no record has that id.')
        for name in self._ambiguous:
            whose = f'"{name}", which several records share' if name else "rows without an id"
            message = f"{file} has tags or a summary for {whose}. They are not used."
            yield Problem("AMBIGUOUS_INDEX_ID", message)
