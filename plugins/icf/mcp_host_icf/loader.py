"""Loading an ICF file's records and master rows into the database."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from icfpy import IcfDocument, IcfRecord
from pydantic_core import to_json

from mcp_host_icf import values
from mcp_host_icf.checks import check_directives, check_lines
from mcp_host_icf.links import is_reference
from mcp_host_icf.parsing import Problem, batches, parse_frame, parse_records, parse_rows
from mcp_host_icf.rules import RuleChecker, rules_of
from mcp_host_icf.scan import Scanner, Segment
from mcp_host_icf.tables import add_problems
from mcp_host_icf.words import one_line

_UNSEARCHED_ATTRIBUTES = {"id", "schema", "primary", "checksum"}


class Loader:
    """One pass over the file. Values that look like references are left in `mentions`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.record_count = 0
        self.master_counts: Counter[str] = Counter()
        self.masters: dict[str, int] = {}
        """The number of each master row, by `Type:key`."""
        self._db = db
        self._rule_checker = RuleChecker()
        self._entries: list[tuple[object, ...]] = []
        self._contents: list[tuple[object, ...]] = []
        self._mentions: list[tuple[object, ...]] = []
        self._saw_tab = False

    def load(self, path: Path, report: Callable[[float], None]) -> IcfDocument:
        """Returns the file's directives, metadata and schemas."""
        scan, size = Scanner(path), path.stat().st_size or 1
        for batch in batches(scan):
            first = batch[0]
            report(first.offset / size)
            if first.section == "data":
                self._add_records(batch)
            else:
                for (document, problems), done in parse_rows(first, first.lines):
                    self._add_problems(problems)
                    for name in document.masters.get_types():
                        self._add_masters(document, name)
                    report((first.offset + done * first.size) / size)
            self._flush()
        frame, problems = parse_frame(scan.frame)
        self._add_problems([*problems, *check_directives(frame, self.record_count)])
        return frame

    def _add_records(self, batch: list[Segment]) -> None:
        document, found = parse_records(batch)
        found.sort(key=lambda problem: problem.line or 0, reverse=True)
        rules = [rule for rule in rules_of(document.schemas) if rule.defaults or rule.unique]
        known = document.schemas.ids()
        default_schema = "" if "" in known or not known else known[0]
        for segment, record in zip(batch, document.records, strict=True):
            problems = []
            while found and (found[-1].line or 0) < segment.line + len(segment.lines):
                problems.append(found.pop())
            try:
                data = values.plain(record.data)
            except RecursionError:
                data = {}
                message = f"The record nests more than {values.MAX_DEPTH} levels. Read it raw."
                problems.append(Problem("TOO_DEEP", message, segment.line, is_error=True))
            schema = record.schema_id if record.schema_id in known else default_schema
            for rule in rules:
                if rule.schema == schema:
                    problems += self._rule_checker.apply(
                        rule, values.find(data, rule.path), segment.line
                    )
            problems += check_lines(segment, data, document.metadata.get_escape_char())
            texts = self._add_record(
                record, record.schema_id or default_schema, segment, data, problems
            )
            if record.primary:  # this part has no masters, so only the record's own rows resolve
                texts = [text for text in texts if document.resolve_reference(record, text) is None]
            self._mention(self.record_count, texts)

    def _add_record(
        self,
        record: IcfRecord,
        schema: str,
        segment: Segment,
        data: dict[str, Any],
        problems: list[Problem],
    ) -> list[str]:
        """Returns the record's values."""
        self.record_count = number = self.record_count + 1
        attributes, texts = dict(record.attributes), values.texts(data)
        if not record.id:
            message = f"The record has no id. Fetch it with ordinal={number}."
            problems.append(Problem("MISSING_ID", message, segment.line))
        stated = one_line(values.stated_summary(attributes, data), 500)
        summary = stated or values.first_values(texts)
        place = (segment.line, segment.offset, segment.size)
        self._entries.append(
            (number, record.id or None, record.uuid or None, schema, *place, summary, bool(stated))
        )
        extra = [value for name, value in attributes.items() if name not in _UNSEARCHED_ATTRIBUTES]
        text = " | ".join(texts + extra)
        if problems:
            self._add_problems(problems, number)
            if any(p.is_error or p.code == "ATTRIBUTE_WITHOUT_VALUE" for p in problems):
                text = "".join(segment.lines)  # keeps what the parser lost within reach of a search
        self._contents.append((number, to_json([attributes, data]), text))
        return texts

    def _add_masters(self, document: IcfDocument, name: str) -> None:
        rows = document.masters.as_map()[name].elements()
        self.master_counts[name] += len(rows)
        rules = [rule for rule in rules_of(document.schemas) if rule.path[-1] == name]
        # As in icfpy, a declaration under `masters:` comes before any other.
        rule = min(rules, key=lambda rule: rule.path != ("masters", name), default=None)
        for row in rows:
            data = values.plain(row)
            if rule:
                self._add_problems(self._rule_checker.apply(rule, data, None))
            self._add_master(name, f"{name}:{row.path(next(iter(data))).as_text()}", data)

    def _add_master(self, name: str, reference: str, data: dict[str, Any]) -> None:
        if reference in self.masters:
            message = f'Two master rows are "{reference}". References mean the first.'
            self._add_problems([Problem("DUPLICATE_MASTER_KEY", message)], self.masters[reference])
            return
        self.masters[reference] = number = -len(self.masters) - 1
        texts, label = values.texts(data)[1:], values.label(data)
        self._entries.append((number, reference, None, name, None, None, None, label, False))
        words = one_line(" ".join(dict.fromkeys([label, *texts])), 300)
        self._db.execute("INSERT INTO vocabulary VALUES (?, 0, ?, ?)", (reference, label, words))
        self._contents.append((number, to_json([{}, data]), ""))
        self._mention(number, texts)

    def _mention(self, number: int, texts: list[str]) -> None:
        self._mentions += [(number, text) for text in texts if ":" in text and is_reference(text)]

    def _flush(self) -> None:
        for statement, rows in [
            ("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0)", self._entries),
            ("INSERT INTO contents VALUES (?, ?, ?)", self._contents),
            ("INSERT INTO mentions VALUES (?, ?)", self._mentions),
        ]:
            self._db.executemany(statement, rows)
            rows.clear()

    def _add_problems(self, problems: Iterable[Problem], number: int = 0) -> None:
        kept = []
        for problem in problems:
            if problem.code != "TAB_INDENT":
                kept.append(problem)
            elif not self._saw_tab:  # icfpy warns on every line
                self._saw_tab = True
                once = problem._replace(message=f"{problem.message} Other lines are not listed.")
                add_problems(self._db, [once])
        add_problems(self._db, kept, number)
