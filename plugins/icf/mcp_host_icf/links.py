"""Turning the `Type:key` values of a file into tags and links, once all its rows are known."""

import re
import sqlite3
from collections.abc import Collection, Mapping

from icfpy import split_tags

from mcp_host_icf.parsing import Problem
from mcp_host_icf.tables import add_problems

_REFERENCE = re.compile(r"[^\s:]{1,100}:\S.{0,400}")


def is_reference(value: str) -> bool:
    """Whether it has the shape of one. So has a URL or a time, until the types are known."""
    return _REFERENCE.fullmatch(value) is not None


def link(
    db: sqlite3.Connection,
    masters: Mapping[str, int],
    master_types: Collection[str],
    schemas: Collection[str],
) -> None:
    """A master type's reference is a tag and a link. `Schema:id` is a link to that record."""
    mentions = db.execute("SELECT number, value FROM mentions")
    while some := mentions.fetchmany(1000):
        links, tags = [], []
        for number, value in dict.fromkeys(some):
            references = [value] if value in masters else _parts(value)
            for reference in references:
                kind, _, key = reference.partition(":")
                if reference in masters:
                    links.append((number, masters[reference]))
                    tags.append((number, reference))
                elif kind in schemas and (found := _records(db, kind, key)):
                    links += [(number, target) for target in found]
                # With a space in it, a value that resolves to nothing is more likely prose.
                elif kind in master_types and len(reference.split()) == 1:
                    _note_dangling(db, number, reference)
                    tags.append((number, reference))
        db.executemany("INSERT OR IGNORE INTO links VALUES (?, ?)", links)
        db.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?)", [t for t in tags if t[0] > 0])


def _records(db: sqlite3.Connection, schema: str, name: str) -> list[int]:
    query = "SELECT number FROM entries WHERE id = ? AND schema = ? LIMIT 20"
    return [number for (number,) in db.execute(query, (name, schema))]


def _parts(value: str) -> list[str]:
    parts = split_tags(value) if "+" in value else [value]
    return parts if all(map(is_reference, parts)) else [value]


def _note_dangling(db: sqlite3.Connection, number: int, reference: str) -> None:
    name, line = db.execute("SELECT id, line FROM entries WHERE number = ?", [number]).fetchone()
    message = f'{name or f"Record {number}"} refers to "{reference}", which no master row has.'
    add_problems(db, [Problem("UNRESOLVED_MASTER_REFERENCE", message, line)], number)
