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
    return ":" in value and _REFERENCE.fullmatch(value) is not None


def link(
    db: sqlite3.Connection,
    masters: Mapping[str, int],
    master_types: Collection[str],
    schemas: Collection[str],
) -> None:
    """A master type's reference is a tag and a link. `Schema:id` is a link to that record."""
    for number, value in db.execute("SELECT number, value FROM mentions"):
        for reference in [value] if value in masters else _parts(value):
            kind, _, key = reference.partition(":")
            targets = [masters[reference]] if reference in masters else []
            if not targets and kind in schemas:
                query = "SELECT number FROM entries WHERE id = ? AND schema = ? LIMIT 20"
                targets = [target for (target,) in db.execute(query, (key, kind))]
            for target in targets:
                db.execute("INSERT OR IGNORE INTO links VALUES (?, ?)", (number, target))
            # With a space in it, a value that resolves to nothing is more likely prose.
            dangles = not targets and kind in master_types and len(reference.split()) == 1
            if dangles:
                _note_dangling(db, number, reference)
            if number > 0 and (dangles or reference in masters):
                db.execute("INSERT OR IGNORE INTO tags VALUES (?, ?)", (number, reference))


def _parts(value: str) -> list[str]:
    parts = split_tags(value) if "+" in value else [value]
    return parts if all(map(is_reference, parts)) else [value]


def _note_dangling(db: sqlite3.Connection, number: int, reference: str) -> None:
    name, line = db.execute("SELECT id, line FROM entries WHERE number = ?", [number]).fetchone()
    message = f'{name or f"Record {number}"} refers to "{reference}", which no master row has.'
    add_problems(db, [Problem("UNRESOLVED_MASTER_REFERENCE", message, line)], number)
