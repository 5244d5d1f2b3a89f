"""The SQLite database that is kept in the cache for each document."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from mcp_host_icf.words import TOKENIZER, fold, one_line

if TYPE_CHECKING:
    from mcp_host_icf.parsing import Problem

FORMAT = 1
"""Raise it whenever a file would be indexed differently, so that old databases are not used."""

DATABASE = "index.sqlite"
ABOUT = "about.json"

_SCHEMA = f"""
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA cache_size = -20000;

-- A record's number is its ordinal. Master rows count down from -1, and their id is Type:key.
CREATE TABLE entries(
    number INTEGER PRIMARY KEY, id TEXT, uuid TEXT, schema TEXT,
    line INT, byte_offset INT, size_bytes INT,
    summary TEXT, summary_is_stated INT DEFAULT 0, stale INT DEFAULT 0
);
CREATE INDEX entries_by_id ON entries(id);
CREATE INDEX entries_by_uuid ON entries(uuid) WHERE uuid NOT NULL;
CREATE TABLE contents(number INTEGER PRIMARY KEY, attributes_and_data BLOB, text TEXT);

CREATE TABLE tags(number INT, tag TEXT, UNIQUE(number, tag));
CREATE TABLE vocabulary(
    tag TEXT PRIMARY KEY, count INT DEFAULT 0, label TEXT, words TEXT
) WITHOUT ROWID;
CREATE TABLE links(source INT, target INT, PRIMARY KEY(source, target)) WITHOUT ROWID;

CREATE TABLE problems(number INT, code TEXT, message TEXT, line INT, is_error INT);
CREATE INDEX problems_by_number ON problems(number);

CREATE VIEW searchable AS
SELECT number, coalesce(id, '') AS id, summary, text, coalesce((
    SELECT group_concat(tag || coalesce(' ' || words, ''), ' | ')
    FROM tags JOIN vocabulary USING(tag) WHERE tags.number = entries.number
), '') AS labels
FROM entries JOIN contents USING(number);
CREATE VIRTUAL TABLE search USING fts5(id, summary, text, labels, content='', {TOKENIZER});

INSERT INTO search(search, rank) VALUES ('automerge', 16);

CREATE TEMP TABLE mentions(number INT, value TEXT);
"""


def create(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path)
    db.executescript(_SCHEMA)
    db.create_function("fold", 1, fold)
    return db


def add_problems(db: sqlite3.Connection, problems: Iterable["Problem"], number: int = 0) -> None:
    """Keep problems of the entry `number`, or with 0 those of the whole file."""
    db.executemany(
        "INSERT INTO problems VALUES (?, ?, ?, ?, ?)",
        [(number, p.code, one_line(p.message, 300), p.line, p.is_error) for p in problems],
    )
