"""Building a document's cache entry: the source, then its links, its ICX file and the search."""

import json
import sqlite3
from collections.abc import Callable
from pathlib import Path

from icfpy import IcfDocument

from mcp_host_icf import tables, values
from mcp_host_icf.about import DocumentInfo, IndexState
from mcp_host_icf.lines import UnreadableError
from mcp_host_icf.links import link
from mcp_host_icf.loader import Loader
from mcp_host_icf.overlay import Overlay
from mcp_host_icf.parsing import Problem

Report = Callable[[float], None]


def build(folder: Path, path: Path, index: Path | None, note: str, report: Report) -> None:
    """Fill `folder`. `note` says why `@index` was not followed; `report` gets the share done.

    Why a file is unreadable is saved too, so that it is not read again on every call.
    """
    about: DocumentInfo | dict[str, str]
    try:
        with tables.create(folder / tables.DATABASE) as db:
            if note:
                tables.add_problems(db, [Problem("INDEX_NOT_FOUND", note)])
            about = _fill(db, path, index, report)
    except UnreadableError as error:
        about = {"unreadable": str(error)}
    except RecursionError:
        about = {"unreadable": "nests too deeply to be parsed. Flatten it."}
    (folder / tables.ABOUT).write_text(json.dumps(about))
    report(1)


def _fill(db: sqlite3.Connection, path: Path, index: Path | None, report: Report) -> DocumentInfo:
    def stage(start: float, end: float) -> Report:
        return lambda share: report(start + share * (end - start))

    parsed = 0.6 if index else 0.85
    loader = Loader(db)
    frame = loader.load(path, stage(0, parsed))
    link(db, loader.masters, loader.master_counts, set(frame.schemas.ids()))
    _note_shared_ids(db)
    state = IndexState(state="built")
    if index:
        state = Overlay(db, loader, frame).apply(index, path, stage(parsed, 0.85))
    _prepare_lookups(db)
    tables.fill_search(db, "search", loader.record_count, stage(0.85, 1))
    problems, errors = db.execute("SELECT count(*), total(is_error) FROM problems").fetchone()
    return DocumentInfo(
        record_count=loader.record_count,
        tag_count=db.execute("SELECT count(*) FROM vocabulary WHERE count").fetchone()[0],
        error_count=int(errors),
        warning_count=problems - int(errors),
        masters=loader.master_counts,
        schemas=_layout(frame),
        metadata=dict(frame.metadata.user_metadata_as_map()),
        index=state,
    )


def _note_shared_ids(db: sqlite3.Connection) -> None:
    repeats = db.execute(
        "SELECT number, id, line, first FROM entries JOIN ("
        "  SELECT id, min(line) AS first FROM entries WHERE +number > 0"
        "  GROUP BY id HAVING count(*) > 1"
        ") USING(id) WHERE line > first"
    )
    for number, name, line, first in repeats:
        message = f'The record on line {first} has the id "{name}" too. Use ordinal={number}.'
        tables.add_problems(db, [Problem("DUPLICATE_ID", message, line)], number)


def _prepare_lookups(db: sqlite3.Connection) -> None:
    db.execute("CREATE INDEX tags_by_tag ON tags(tag, number)")
    db.execute("CREATE INDEX links_by_target ON links(target)")
    db.execute(
        "INSERT INTO vocabulary(tag, count) SELECT tag, count(*) FROM tags GROUP BY tag "
        "ON CONFLICT(tag) DO UPDATE SET count = excluded.count"
    )
    # An invoice names only its project, but is found by the name of the project's vendor too.
    db.executemany(
        "UPDATE vocabulary SET words = words || ' ' || ? WHERE tag = ?",
        db.execute(
            "SELECT substr(group_concat(far.summary, ' '), 1, 300), near.id FROM links "
            "JOIN entries near ON near.number = source JOIN entries far ON far.number = target "
            "WHERE source < 0 AND +target < 0 GROUP BY source"
        ).fetchall(),
    )


def _layout(frame: IcfDocument) -> dict[str, dict[str, list[str]]]:
    layout: dict[str, dict[str, list[str]]] = {name: {} for name in frame.schemas.ids()}
    for schema, path, node in values.schema_nodes(frame.schemas):
        if node.is_leaf():
            suffix = "[]" if node.is_collection() else ""
            layout[schema][".".join(path) + suffix] = node.fields
    return layout
