"""Finding tools by the words of a task, with SQLite's full-text search."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any, NamedTuple

_CREATE = (
    "CREATE VIRTUAL TABLE tools USING fts5(name, summary, details, tokenize='porter unicode61')"
)
_RANKED = "SELECT rowid FROM tools WHERE tools MATCH ? ORDER BY bm25(tools, 5, 3, 1)"
_MOST_WORDS = 32
_FILLERS = frozenset(
    """a an and any are as at be by can do does for from how i in into is it me my of on one or our
    per s some that the their these this to was were what when where which why with you
    """.split()  # noqa: SIM905
)

# The verbs that tools of any kind are named by.
_SYNONYMS = (
    ("add", "append", "insert"),
    ("change", "edit", "modify", "update"),
    ("check", "validate", "verify"),
    ("compare", "diff", "difference", "differences"),
    ("create", "make", "new"),
    ("delete", "drop", "erase", "remove"),
    ("fetch", "get", "read"),
    ("find", "search"),
    ("join", "merge"),
    ("save", "write"),
)


class Match(NamedTuple):
    name: str
    fits: bool
    """It has at least half of the query's words. BM25 alone finds something for nearly anything."""


def search(query: str, listings: Mapping[str, Mapping[str, Any]]) -> list[Match]:
    """Every tool that has a word of the query, best first."""
    words = dict.fromkeys(word for word in _words(query) if word not in _FILLERS)
    terms = [_term(word) for word in words][:_MOST_WORDS]
    if not terms:
        return []
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute(_CREATE)
        index.executemany("INSERT INTO tools VALUES (?, ?, ?)", map(_columns, listings.values()))
        found = Counter(row for term in terms for (row,) in index.execute(_RANKED, [term]))
        ranked = index.execute(_RANKED, [" OR ".join(terms)]).fetchall()
    names = list(listings)
    return [Match(names[row - 1], 2 * found[row] >= len(terms)) for (row,) in ranked]


def _term(word: str) -> str:
    alike = next((group for group in _SYNONYMS if word in group), [word])
    return "({})".format(" OR ".join(f'"{each}"' for each in alike))


def _words(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return re.findall(r"[^\W_]+", spaced.lower())


def _columns(listing: Mapping[str, Any]) -> list[str]:
    summary, _, rest = listing["description"].partition("\n")
    name = f"{listing['name']} {listing.get('title', '')}"
    details = " ".join([rest, *_texts(listing["inputSchema"])])
    return [" ".join(_words(text)) for text in (name, summary, details)]


def _texts(schema: Any) -> Iterator[str]:
    """The names, descriptions and choices of the arguments."""
    if not isinstance(schema, dict):
        return
    yield str(schema.get("description", ""))
    yield str(schema.get("enum", ""))
    if isinstance(properties := schema.get("properties"), dict):
        for name, part in properties.items():
            yield name
            yield from _texts(part)
    yield from _texts(schema.get("items"))
    yield from _texts(schema.get("additionalProperties"))
