"""One indexed document, and the queries that its database answers."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mcp_host import FileIdentity, ToolError
from mcp_host_icf.about import DocumentInfo
from mcp_host_icf.names import suggest
from mcp_host_icf.pages import Diagnostic, Item

_NEIGHBOURS = 500
_WEIGHTS = "8, 3, 1, 1"  # of the id, the summary, the text and the labels


class TagFilter(NamedTuple):
    all: Sequence[str] = ()
    any: Sequence[str] = ()
    none: Sequence[str] = ()

    def sql(self, column: str, expand: Callable[[str], list[str]]) -> tuple[str, list[str]]:
        """A condition on the record numbers in `column`, and its parameters."""
        groups = [("IN", [tag]) for tag in self.all]
        groups += [("IN", [*self.any]), ("NOT IN", [*self.none])]
        tests, parameters = [], []
        for operator, tags in groups:
            if tags:
                tagged = "SELECT number FROM tags WHERE tag IN (SELECT value FROM json_each(?))"
                tests.append(f"{column} {operator} ({tagged})")
                parameters.append(json.dumps([full for tag in tags for full in expand(tag)]))
        return " AND ".join(tests) or "1", parameters


@dataclass(frozen=True)
class Document:
    name: str
    path: Path
    identity: FileIdentity
    about: DocumentInfo
    database: Path

    @property
    def warnings(self) -> list[str]:
        """What could make an answer from this document wrong or incomplete."""
        index, found = self.about["index"], []
        if index["state"] in ("stale", "unusable"):
            found.append(f"The index of {self.name} is {index['state']}: {index.get('reason')}.")
        if index["state"] == "stale":
            found[0] += " Tags and summaries kept from it may be out of date."
        elif faults := index.get("problem_count"):
            found.append(f"The index of {self.name} has {faults} fault(s). See validate_document.")
        if errors := self.about["error_count"]:
            found.append(
                f"{self.name} has {errors} error(s), so values or records may be missing. "
                "See validate_document."
            )
        return found

    def raw(self, offset: int, size: int) -> str:
        with self.path.open("rb") as stream:
            stream.seek(offset)
            data = stream.read(size)
        if FileIdentity.of(self.path) != self.identity:
            raise ToolError(f"{self.name} changed while it was being read. Try again.")
        return data.decode()

    @contextmanager
    def open(self) -> Iterator["Store"]:
        """Nothing stays open between calls, so the cache may evict and Windows locks nothing."""
        with closing(sqlite3.connect(self.database)) as db:
            db.row_factory = sqlite3.Row
            yield Store(db)


class Store:
    """An entry is a record, numbered by its ordinal, or a master row, numbered below zero."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def numbers(self, name: str) -> list[int]:
        return self._column("SELECT number FROM entries WHERE id = ? ORDER BY number", name)

    def suggest_ids(self, name: str) -> str:
        """Only a sample is compared: the ids that sort close to the name, or contain it."""
        select = "SELECT id FROM entries WHERE"
        tests = ["id < ? ORDER BY id DESC", "id > ? ORDER BY id", "instr(lower(id), lower(?))"]
        sample = []
        for test in tests:
            sample += self._column(f"{select} {test} LIMIT {_NEIGHBOURS}", name)
        return suggest(name, sample)

    def entry(self, number: int) -> sqlite3.Row:
        row: sqlite3.Row = self._rows("SELECT * FROM entries WHERE number = ?", number)[0]
        return row

    def list_item(self, number: int) -> Item:
        """An entry as lists show it."""
        row = self.entry(number)
        if number < 0:
            return {"id": row["id"], "master": row["schema"], "label": row["summary"]}
        tags = self._column("SELECT tag FROM tags WHERE number = ? ORDER BY rowid", number)
        item = {"id": row["id"], "ordinal": number, "line": row["line"], "tags": tags}
        item["summary"] = row["summary"]
        if row["stale"]:
            item["stale"] = True
        return item

    def content(self, number: int) -> tuple[dict[str, str], Item]:
        """The attributes and the resolved data."""
        [saved] = self._column("SELECT attributes_and_data FROM contents WHERE number = ?", number)
        attributes, data = json.loads(saved)
        return attributes, data

    def linked(self, number: int, *, incoming: bool) -> list[int]:
        """Master rows first, then records, both in the file's order."""
        here, there = ("target", "source") if incoming else ("source", "target")
        order = f"{there} > 0, abs({there})"
        return self._column(f"SELECT {there} FROM links WHERE {here} = ? ORDER BY {order}", number)

    def vocabulary(self) -> list[sqlite3.Row]:
        """Every tag, and every master row that could be one."""
        return self._rows("SELECT tag, count, label FROM vocabulary")

    def tags_named(self, name: str) -> list[str]:
        """The tag of this name or, failing that and if it ends in *, all that begin so."""
        exact = self._column("SELECT tag FROM vocabulary WHERE tag = ?", name)
        if exact or not name.endswith("*"):
            return exact
        return self._column("SELECT tag FROM vocabulary WHERE instr(tag, ?) = 1", name[:-1])

    def is_used(self, tag: str) -> bool:
        return bool(self._rows("SELECT 1 FROM vocabulary WHERE tag = ? AND count", tag))

    def referred_to(self, reference: str) -> str | None:
        """The id of the master row or record that `Type:key` means, if anything refers to it."""
        schema, _, key = reference.partition(":")
        ids = self._column(
            "SELECT id FROM entries WHERE (id = ? OR id = ? AND schema = ?) "
            "AND EXISTS (SELECT 1 FROM links WHERE target = number) LIMIT 1",
            *(reference, key, schema),
        )
        return next(iter(ids), None)

    def tagged(self, tags: TagFilter) -> list[int]:
        test, values = tags.sql("number", self.tags_named)
        query = f"SELECT number FROM entries WHERE +number > 0 AND {test} ORDER BY number"
        return self._column(query, *values)

    def matches(self, query: str, tags: TagFilter, limit: int) -> tuple[int, list[sqlite3.Row]]:
        """How many records match, and the best as (score, number). Lower scores are better."""
        # The + keeps SQLite from running the text search once for each tagged record.
        test, values = tags.sql("+rowid", self.tags_named)
        source = f"FROM search WHERE search MATCH ? AND {test}"
        ranked = f"SELECT bm25(search, {_WEIGHTS}), rowid {source} ORDER BY 1, 2 LIMIT ?"
        best = self._rows(ranked, query, *values, limit)
        if len(best) < limit:
            return len(best), best
        return self._column(f"SELECT count(*) {source}", query, *values)[0], best

    def prefix_matches(
        self, index: Path, whole: str, prefixes: str, tags: TagFilter, *, need_both: bool
    ) -> list[tuple[float, int]]:
        """Every match as (score, number), best first. `whole` may be empty."""
        self._db.execute("ATTACH ? AS prefixes", [str(index)])
        scores = self._scores("unstemmed", prefixes, tags)
        if whole:
            others = self._scores("search", whole, tags)
            numbers = scores.keys() & others.keys() if need_both else scores.keys() | others.keys()
            scores = {number: scores.get(number, 0) + others.get(number, 0) for number in numbers}
        return sorted((score, number) for number, score in scores.items())

    def searched_texts(self, number: int) -> list[str]:
        [row] = self._rows("SELECT * FROM searchable WHERE number = ?", number)
        # A summary that only repeats the record's first values would fill the snippet twice.
        own = "" if row["summary"][:40] in " ".join(row["text"].split()) else row["summary"]
        return [row["text"], own, row["labels"], row["id"]]

    def problems(self, offset: int, limit: int, number: int | None = None) -> list[Diagnostic]:
        """Those of one entry or of all; errors first, then by line."""
        test, values = ("1", []) if number is None else ("number = ?", [number])
        query = f"SELECT * FROM problems WHERE {test} ORDER BY is_error DESC, line LIMIT ? OFFSET ?"
        return [
            Diagnostic(
                severity="error" if row["is_error"] else "warning",
                code=row["code"],
                line=row["line"],
                message=row["message"],
            )
            for row in self._rows(query, *values, limit, offset)
        ]

    def _scores(self, table: str, query: str, tags: TagFilter) -> dict[int, float]:
        test, values = tags.sql("+rowid", self.tags_named)
        select = f"SELECT rowid, bm25({table}, {_WEIGHTS}) FROM {table}(?) WHERE {test}"
        return dict(self._rows(select, query, *values))

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._db.execute(query, values).fetchall()

    def _column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self._db.execute(query, values)]
