"""Loading an ICF file's records and master rows into the database."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, cast

from icfpy import IcfDocument, IcfNode, IcfObject, IcfRecord

from mcp_host_icf import values
from mcp_host_icf.checks import UniqueValues, check_directives, check_lines, unique_fields
from mcp_host_icf.links import is_reference
from mcp_host_icf.parsing import Problem, batches, parse_frame, parse_records, parse_rows
from mcp_host_icf.scan import Piece, Scan
from mcp_host_icf.tables import add_problems
from mcp_host_icf.words import one_line

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
_UNSEARCHED_ATTRIBUTES = {"id", "schema", "primary", "summary", "checksum"}


class Source:
    """One pass over the file. Values that look like references are left in `mentions`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.record_count = 0
        self.master_counts: Counter[str] = Counter()
        self.masters: dict[str, int] = {}
        """The number of each master row, by `Type:key`."""
        self._db = db
        self._unique = UniqueValues()
        self._saw_tab = False

    def load(self, path: Path, report: Callable[[float], None]) -> IcfDocument:
        """Returns the file's directives, metadata and schemas."""
        scan, size = Scan(path), path.stat().st_size or 1
        for batch in batches(scan):
            first = batch[0]
            report(first.offset / size)
            if first.section == "data":
                self._add_records(batch)
                continue
            for (document, problems), done in parse_rows(first, first.lines):
                self._note(problems)
                for name in document.masters.get_types():
                    self._add_masters(document, name)
                report((first.offset + done * first.size) / size)
        frame, problems = parse_frame(scan.frame)
        self._note([*problems, *check_directives(frame, self.record_count)])
        return frame

    def _add_records(self, batch: list[Piece]) -> None:
        document, found = parse_records(batch)
        found.sort(key=lambda problem: problem.line or 0, reverse=True)
        unique = [
            (schema, path, field)
            for schema, path, node in values.schema_nodes(document.schemas)
            for field in unique_fields(node)
        ]
        known = document.schemas.ids()
        usual = "" if "" in known or not known else known[0]
        for piece, record in zip(batch, document.records, strict=True):
            problems = []
            while found and (found[-1].line or 0) < piece.line + len(piece.lines):
                problems.append(found.pop())
            schema = record.schema_id if record.schema_id in known else usual
            for owner, path, field in unique:
                if owner == schema:
                    rows: IcfNode = record.data
                    for name in path:
                        rows = rows.path(name)
                    problems += self._unique.check(owner, path, field, rows, piece.line)
            self._add_record(document, record, record.schema_id or usual, piece, problems)

    def _add_record(
        self,
        document: IcfDocument,
        record: IcfRecord,
        schema: str,
        piece: Piece,
        problems: list[Problem],
    ) -> None:
        self.record_count = number = self.record_count + 1
        attributes, raw = dict(record.attributes), "".join(piece.lines)
        try:
            data = values.plain(document.resolve_record(record))
        except RecursionError:
            data = {}
            message = f"The record nests more than {values.MAX_DEPTH} levels. Read it raw."
            problems.append(Problem("TOO_DEEP", message, piece.line, is_error=True))
        problems += check_lines(piece, data, document.metadata.get_escape_char())
        if not record.id:
            message = f"The record has no id. Fetch it with ordinal={number}."
            problems.append(Problem("MISSING_ID", message, piece.line))
        texts = values.texts(data)
        stated = one_line(values.stated_summary(attributes, data), 500)
        summary = stated or values.first_values(texts)
        place = (piece.line, piece.offset, piece.size)
        self._db.execute(
            "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
            (number, record.id or None, record.uuid or None, schema, *place, summary, bool(stated)),
        )
        extra = [value for name, value in attributes.items() if name not in _UNSEARCHED_ATTRIBUTES]
        # Where the parser lost something, the raw text keeps it within reach of a search.
        lossy = any(p.is_error or p.code == "ATTRIBUTE_WITHOUT_VALUE" for p in problems)
        text = raw if lossy else " | ".join([*texts, *extra, attributes.get("summary", "")])
        self._add_content(number, attributes, data, text.removesuffix(" | "))
        mentioned: Iterable[str] = filter(is_reference, texts)
        if (
            "primary" in attributes
        ):  # the part has no masters, so only the record's own rows resolve
            mentioned = (v for v in mentioned if document.resolve_reference(record, v) is None)
        self._mention(number, mentioned)
        if problems:
            self._note(problems, number)

    def _add_masters(self, document: IcfDocument, name: str) -> None:
        rows = document.masters.as_map()[name]
        self.master_counts[name] += rows.size()
        declared = [
            found for found in values.schema_nodes(document.schemas) if found[2].name == name
        ]
        # As in icfpy, a declaration under `masters:` comes before any other.
        declared.sort(key=lambda found: found[1] != ("masters", name))
        defaults: dict[str, str] = {}
        for schema, path, node in declared[:1]:
            defaults = node.defaults()
            for field in unique_fields(node):
                self._note(self._unique.check(schema, path, field, rows, None))
        for row in cast(list[IcfObject], rows.elements()):
            data = values.plain(row)
            reference = f"{name}:{next(iter(data.values())) or ''}"
            data |= {field: value for field, value in defaults.items() if field not in data}
            self._add_master(name, reference, data | row.overrides())

    def _add_master(self, name: str, reference: str, data: dict[str, Any]) -> None:
        if reference in self.masters:
            message = f'Two master rows are "{reference}". References mean the first.'
            self._note([Problem("DUPLICATE_MASTER_KEY", message)], self.masters[reference])
            return
        self.masters[reference] = number = -len(self.masters) - 1
        texts, label = values.texts(data)[1:], values.label(data)
        self._db.execute(
            "INSERT INTO entries(number, id, schema, summary) VALUES (?, ?, ?, ?)",
            (number, reference, name, label),
        )
        words = one_line(" ".join(dict.fromkeys([label, *texts])), 300)
        self._db.execute("INSERT INTO vocabulary VALUES (?, 0, ?, ?)", (reference, label, words))
        self._add_content(number, {}, data, "")
        self._mention(number, filter(is_reference, texts))

    def _add_content(self, number: int, attributes: object, data: object, text: str) -> None:
        row = (number, _encode(attributes), _encode(data), text)
        self._db.execute("INSERT INTO contents VALUES (?, ?, ?, ?)", row)

    def _mention(self, number: int, references: Iterable[str]) -> None:
        rows = [(number, value) for value in dict.fromkeys(references)]
        self._db.executemany("INSERT INTO mentions VALUES (?, ?)", rows)

    def _note(self, problems: Iterable[Problem], number: int = 0) -> None:
        kept = []
        for problem in problems:
            if problem.code != "TAB_INDENT":
                kept.append(problem)
            elif not self._saw_tab:  # icfpy warns on every line
                self._saw_tab = True
                once = problem._replace(message=f"{problem.message} Other lines are not listed.")
                add_problems(self._db, [once])
        add_problems(self._db, kept, number)
