"""The SQLite database that is kept in the cache for each document."""

import errno
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from mcp_host_icf.words import PREFIX_TOKENIZER, TOKENIZER, fold, one_line

if TYPE_CHECKING:
    from mcp_host_icf.parsing import Problem

FORMAT = 1
"""Raise it whenever a file would be indexed differently, so that old databases are not used."""

DATABASE = "index.sqlite"
PREFIXES = "prefixes.sqlite"
ABOUT = "about.json"

_SEARCH_STEP = 5000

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


_PREFIX_SCHEMA = f"""
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE VIRTUAL TABLE unstemmed USING fts5(
    id, summary, text, labels, content='', {PREFIX_TOKENIZER}
);
"""


@contextmanager
def create(path: Path, schema: str = _SCHEMA) -> Iterator[sqlite3.Connection]:
    """A new database, committed at the end. Lack of room is an `OSError`, for the host to word."""
    try:
        with closing(sqlite3.connect(path)) as db, db:
            db.executescript(schema)
            db.create_function("fold", 1, fold)
            yield db
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
        if error.sqlite_errorcode == sqlite3.SQLITE_IOERR_WRITE:
            raise OSError(errno.EFBIG, "A size limit, a quota or a disk fault") from error
        raise


def fill_search(
    db: sqlite3.Connection, table: str, record_count: int, report: Callable[[float], None]
) -> None:
    for start in range(0, record_count, _SEARCH_STEP):
        report(start / record_count)
        db.execute(
            f"INSERT INTO {table}(rowid, id, summary, text, labels) "
            "SELECT number, fold(id), fold(summary), fold(text), fold(labels) "
            "FROM searchable WHERE number > ? AND number <= ?",
            (start, start + _SEARCH_STEP),
        )


def build_prefixes(
    folder: Path, database: Path, record_count: int, report: Callable[[float], None]
) -> None:
    """Index the words of `database` as they are written."""
    with create(folder / PREFIXES, _PREFIX_SCHEMA) as db:
        db.execute("ATTACH ? AS document", [str(database)])
        fill_search(db, "unstemmed", record_count, report)


def add_problems(db: sqlite3.Connection, problems: Iterable["Problem"], number: int = 0) -> None:
    """Keep problems of the entry `number`, or with 0 those of the whole file."""
    db.executemany(
        "INSERT INTO problems VALUES (?, ?, ?, ?, ?)",
        [(number, p.code, one_line(p.message, 300), p.line, p.is_error) for p in problems],
    )
